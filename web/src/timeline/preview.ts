import type { Bar, Clip, Frames } from "../protocol";
import { secondsAt } from "./geometry";

/** A bar that is being dragged, and the frames that it has reached. */
export interface Preview extends Frames {
  bar: Bar;
  /** A sentence that meets the dragged end follows it. */
  joined: boolean;
}

/** Where a bar is drawn while it, or one tied to it, is dragged. */
export function previewed(bar: Bar, preview: Preview | undefined, clip: Clip): Bar {
  if (!preview) return bar;
  const { bar: held, first, last } = preview;
  if (bar.block && held.block) {
    const start = first === held.first ? held.block.start : secondsAt(first, clip);
    const end = last === held.last ? held.block.end : secondsAt(last, clip);
    if (bar.id === held.id) return { ...bar, block: { start, end } };
    if (!preview.joined) return bar;
    if (bar.block.start === held.block.end && end < bar.block.end)
      return { ...bar, block: { ...bar.block, start: end } };
    if (bar.block.end === held.block.start && start > bar.block.start)
      return { ...bar, block: { ...bar.block, end: start } };
  }
  if (bar.group === held.group) return { ...bar, first, last };
  // The first change of a line is drawn up to the second.
  if (bar.reach && bar.line === held.line && bar.id < held.id)
    return { ...bar, reach: { ...bar.reach, last: first } };
  return bar;
}
