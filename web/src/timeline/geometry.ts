import type { Bar, Clip, Frames } from "../protocol";

const HUES = 7;

/** A concept called red is not drawn in blue. */
export function hueClass(lane: number, name = ""): string {
  const colour = /^(red|orange|yellow|green|cyan|blue|purple|magenta|pink)(?![a-z])/.exec(name.toLowerCase());
  return `tsg-hue-${colour?.[0] ?? lane % HUES}`;
}

export const clamp = (value: number, low: number, high: number) => Math.min(high, Math.max(low, value));

export const lastFrame = (clip: Clip) => clip.frames - 1;

/** A latent frame's distance from the start, as a CSS percentage of the track. */
export const offset = (frame: number, clip: Clip) => `${(100 * frame) / Math.max(1, lastFrame(clip))}%`;

export const extent = ({ first, last }: Frames, clip: Clip) => ({
  left: offset(first, clip),
  width: offset(last - first, clip),
});

export const ordered = (a: number, b: number): Frames => ({ first: Math.min(a, b), last: Math.max(a, b) });

/** The latent frame nearest to the pointer. The rectangle is measured on screen, so any zoom works. */
export function frameAt(event: PointerEvent, track: Element, clip: Clip): number {
  const { left, width } = track.getBoundingClientRect();
  return clamp(Math.round(((event.clientX - left) / width) * lastFrame(clip)), 0, lastFrame(clip));
}

export type Grip = "first" | "last" | "both";

/** A bar's frames after one end, or both, has moved by `steps`: inside the clip, and long enough for its run. */
export function shifted(bar: Bar, grip: Grip, steps: number, clip: Clip): Frames {
  const { first, last } = bar;
  // Nothing can change on frame 0, since there is no frame before it.
  const lowest = bar.kind === "change" ? 1 : 0;
  const least = bar.kind === "hold" ? bar.run - 1 : 0;
  if (grip === "first") return { first: Math.max(lowest, Math.min(first + steps, last - least)), last };
  if (grip === "last")
    return { first, last: Math.min(lastFrame(clip), Math.max(last + steps, first + least)) };
  const by = clamp(steps, lowest - first, lastFrame(clip) - last);
  return { first: first + by, last: last + by };
}

/** Gives each bar of a lane the first row in which it overlaps no other. A change takes a whole row. */
export function packRows(bars: Bar[]): number[] {
  const rows: Bar[][] = [];
  const overlap = (a: Bar, b: Bar) =>
    a.kind === "change" || b.kind === "change" || (a.first <= b.last && b.first <= a.last);
  return bars.map((bar) => {
    const free = rows.findIndex((row) => !row.some((other) => overlap(bar, other)));
    const row = free < 0 ? rows.push([]) - 1 : free;
    rows[row]?.push(bar);
    return row;
  });
}
