import type { Bar, Clip, View } from "../protocol";
import { frameNear, share } from "./geometry";

const REACH_PX = 6;

/** The frames that a dragged edge is drawn to: other bars' edges, joins, the playhead and whole seconds. */
export function magnets({ bars, clip, joins }: View, held: Bar, playhead: number | undefined): number[] {
  const wholeSeconds = Array.from({ length: Math.floor(clip.seconds) + 1 }, (_, second) => second);
  const edges = bars.filter(({ id }) => id !== held.id).flatMap(({ first, last }) => [first, last]);
  const times = [...(playhead === undefined ? [] : [playhead]), ...joins, ...wholeSeconds];
  // An edge that the bar shares moves with it, and would hold it back.
  return [
    ...edges.filter((frame) => frame !== held.first && frame !== held.last),
    ...times.map((time) => frameNear(time, clip)),
  ];
}

/** The steps of a drag, changed so that one of the moved `edges` lands on a magnet that is near on screen. */
export function snapped(steps: number, edges: number[], frames: number[], clip: Clip, width: number): number {
  const pulls = edges.flatMap((edge) =>
    frames.map((frame) => ({
      steps: frame - edge,
      pixels: Math.abs(share(frame, clip) - share(edge + steps, clip)) * width,
    })),
  );
  const [nearest] = pulls.filter(({ pixels }) => pixels <= REACH_PX).sort((a, b) => a.pixels - b.pixels);
  return steps && nearest ? nearest.steps : steps;
}
