import type { Bar, Clip, Frames, Seconds } from "../protocol";

const HUES = 7;

/** A concept called red is not drawn in blue. */
export function hueClass(lane: number, name = ""): string {
  const colour = /^(red|orange|yellow|green|cyan|blue|purple|magenta|pink)(?![a-z])/.exec(name.toLowerCase());
  return `tsg-hue-${colour?.[0] ?? lane % HUES}`;
}

export const clamp = (value: number, low: number, high: number) => Math.min(high, Math.max(low, value));

export const lastFrame = (clip: Clip) => clip.frames - 1;

export const secondsAt = (frame: number, clip: Clip) =>
  clip.times?.[frame] ?? (frame * clip.seconds) / Math.max(1, lastFrame(clip));

/** How far into the clip a latent frame falls, from 0 to 1. */
export const share = (frame: number, clip: Clip) => secondsAt(frame, clip) / (clip.seconds || 1);

export const percent = (part: number) => `${100 * part}%`;

/** A latent frame's distance from the start, as a CSS percentage of the track. */
export const offset = (frame: number, clip: Clip) => percent(share(frame, clip));

export const inSeconds = ({ first, last }: Frames, clip: Clip): Seconds => ({
  start: secondsAt(first, clip),
  end: secondsAt(last, clip),
});

/** Where a stretch of time lies on the track. What is past the end of the clip is left off. */
export function stretch({ start, end }: Seconds, clip: Clip) {
  const part = (time: number) => Math.min(1, time / (clip.seconds || 1));
  return { left: percent(part(start)), width: percent(part(end) - part(start)) };
}

export const extent = (frames: Frames, clip: Clip) => stretch(inSeconds(frames, clip), clip);

export const ordered = (a: number, b: number): Frames => ({ first: Math.min(a, b), last: Math.max(a, b) });

export function frameNear(seconds: number, clip: Clip): number {
  const distance = (frame: number) => Math.abs(secondsAt(frame, clip) - seconds);
  let nearest = 0;
  while (nearest < lastFrame(clip) && distance(nearest + 1) <= distance(nearest)) nearest++;
  return nearest;
}

/** The time under the pointer. The rectangle is measured on screen, so any zoom works. */
export function secondsUnder(clientX: number, track: Element, clip: Clip): number {
  const { left, width } = track.getBoundingClientRect();
  return ((clientX - left) / width) * clip.seconds;
}

export const frameAt = (clientX: number, track: Element, clip: Clip) =>
  frameNear(secondsUnder(clientX, track, clip), clip);

export type Grip = "first" | "last" | "both";

/** A bar's frames after one end, or both, has moved by `steps`: inside the clip, and long enough for its run. */
export function shifted(bar: Bar, grip: Grip, steps: number, clip: Clip): Frames {
  const { first, last } = bar;
  // Nothing can change on frame 0, since there is no frame before it.
  const lowest = bar.kind === "change" ? (bar.reach?.first ?? 0) + 1 : 0;
  const least = bar.kind === "hold" ? bar.run - 1 : bar.block ? 1 : 0;
  if (grip === "first") return { first: Math.max(lowest, Math.min(first + steps, last - least)), last };
  if (grip === "last")
    return { first, last: Math.min(lastFrame(clip), Math.max(last + steps, first + least)) };
  const by = clamp(steps, lowest - first, lastFrame(clip) - last);
  return { first: first + by, last: last + by };
}

function overlap(a: Bar, b: Bar): boolean {
  if (a.block && b.block) return a.block.start < b.block.end && b.block.start < a.block.end;
  // The two changes of `appears … and leaves …` share their row.
  if (a.kind === "change" && b.kind === "change") return a.line !== b.line;
  const fillsRow = (bar: Bar) => bar.kind === "change" || bar.only;
  return fillsRow(a) || fillsRow(b) || (a.first <= b.last && b.first <= a.last);
}

/** Gives each bar of a lane the first row in which it overlaps no other. */
export function packRows(bars: Bar[]): number[] {
  const rows: Bar[][] = [];
  return bars.map((bar) => {
    const free = rows.findIndex((row) => !row.some((other) => overlap(bar, other)));
    const row = free < 0 ? rows.push([]) - 1 : free;
    rows[row]?.push(bar);
    return row;
  });
}
