import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Clip, Frames } from "../protocol";
import { clamp, lastFrame, share } from "./geometry";
import { useWidth } from "./width";

/** The space left and right of a track, as in timeline.css. */
const GAP = 12;
const MARGIN = 18;
/** Zooming stops once latent frames are this many pixels apart, and is not offered for less than a quarter more. */
const WIDEST_FRAME = 24;
const MAX_ZOOM = 64;
const NARROW = 420;

/** About the pixels that a lane's name needs, with its buttons. An ideograph is as wide as two letters. */
const nameWidth = (name: string) => 52 + 7 * (name.length + (name.match(/[\u2e80-\uffef]/g)?.length ?? 0));

/** The timeline's horizontal layout: the column of names, and tracks that zoom and scroll beside it. */
export function useZoom(clip: Clip, names: string[], selected: Frames | undefined, initial = 1) {
  const { ref: scroller, width } = useWidth();
  const [wanted, setWanted] = useState(initial);
  const anchor = useRef<{ share: number; x: number }>(undefined);

  const longest = Math.max(96, ...names.map(nameWidth));
  // Where names would be cut off or would crowd the tracks, each stands above its track.
  const stacked = width < NARROW || longest > 0.36 * width;
  const head = stacked ? 0 : longest;
  const shown = Math.max(1, width - head - GAP - MARGIN);
  const room = Math.min(MAX_ZOOM, (lastFrame(clip) * WIDEST_FRAME) / shown);
  const most = room < 1.25 ? 1 : room;
  const zoom = clamp(wanted, 1, most);
  const track = shown * zoom;

  useLayoutEffect(() => {
    if (anchor.current && scroller.current)
      scroller.current.scrollLeft = anchor.current.share * track - anchor.current.x;
    anchor.current = undefined;
  });

  /** Keeps the time that is `x` pixels into the shown part where it is. Without one, it keeps the selected bar. */
  function zoomBy(factor: number, x?: number) {
    const scrolled = scroller.current?.scrollLeft ?? 0;
    const held = x ?? (scrolled ? shown / 2 : 0);
    const middle =
      selected && x === undefined && (share(selected.first, clip) + share(selected.last, clip)) / 2;
    anchor.current = middle ? { share: middle, x: shown / 2 } : { share: (scrolled + held) / track, x: held };
    setWanted((old) => clamp(clamp(old, 1, most) * factor, 1, most));
  }

  /** Takes the wheel only where it has a use. Otherwise it is the canvas's. */
  function onWheel(event: WheelEvent) {
    const lanes = scroller.current;
    if (!lanes?.contains(event.target as Node)) return;
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if ((event.ctrlKey || event.metaKey || event.altKey) && most > 1) {
      const box = lanes.getBoundingClientRect();
      const x = ((event.clientX - box.left) * lanes.offsetWidth) / box.width - head - GAP;
      zoomBy(2 ** (-clamp(event.deltaY, -50, 50) / 100), clamp(x, 0, shown));
    } else if (sideways && zoom > 1) lanes.scrollLeft += event.deltaX || event.deltaY;
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  // Vue nodes hand a sideways or a Ctrl wheel to the canvas before it can reach the timeline.
  useLayoutEffect(() => {
    if (most === 1) return undefined;
    window.addEventListener("wheel", onWheel, { capture: true, passive: false });
    return () => window.removeEventListener("wheel", onWheel, { capture: true });
  });

  /** Scrolls to frames of which none is shown. */
  function reveal({ first, last }: Frames) {
    const lanes = scroller.current;
    const [start, end] = [share(first, clip) * track, share(last, clip) * track];
    if (lanes && (end < lanes.scrollLeft || start > lanes.scrollLeft + shown))
      lanes.scrollLeft = start - shown / 4;
  }

  const style = { "--head": `${head}px`, "--track": `${track}px`, "--shown": `${width}px` };
  return { scroller, style, stacked, track, zoom, most, zoomBy, reveal };
}

export type Zoom = ReturnType<typeof useZoom>;
