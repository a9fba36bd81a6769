// Labels for the timeline's shapes. What a line means is worded by the server.
import type { Bar, BarKind, Clip, Frames, Seconds } from "../protocol";
import type { Outcome } from "../results/protocol";
import { inSeconds, secondsAt, share } from "./geometry";

export interface Style {
  kind: BarKind;
  present: boolean;
  only?: boolean;
}

export const MARKS: Record<Outcome, string> = { satisfied: "✓", "not satisfied": "✕", "cannot tell": "?" };

export const seconds = (value: number) => `${Number(value.toFixed(2))} s`;

export const timeOf = (frame: number, clip: Clip) => seconds(secondsAt(frame, clip));

export const videoFrame = (frame: number, clip: Clip) => Math.round(share(frame, clip) * (clip.length - 1));

export const secondsSpan = ({ start, end }: Seconds) =>
  start === end ? seconds(start) : `${seconds(start).slice(0, -2)}–${seconds(end)}`;

export const timeSpan = (frames: Frames, clip: Clip) => secondsSpan(inSeconds(frames, clip));

export function styleName({ kind, present }: Style): string {
  if (kind === "change") return present ? "appears" : "leaves";
  if (kind === "throughout") return present ? "present" : "absent";
  return present ? kind : `absent, ${kind}`;
}

export function barName(bar: Bar): string {
  if (bar.label) return bar.label;
  if (!bar.only) return styleName(bar);
  return bar.kind === "throughout" ? "only" : `only, ${styleName(bar)}`;
}

export const branchName = (branch: number) => (branch === 0 ? "either" : "or");

export function describe(bar: Bar, concept: string, clip: Clip): string {
  const branch = bar.branch === null ? "" : `${branchName(bar.branch)} `;
  const flags = `${bar.locked ? ", read-only" : ""}${bar.clash ? ", clashes" : ""}`;
  const what = bar.block
    ? `${secondsSpan(bar.block)}: ${concept}`
    : `${branch}${concept} ${barName(bar)} ${timeSpan(bar, clip)}`;
  return `${what} (${bar.beat ? `beat ${bar.beat}` : `line ${bar.line}`}${flags})`;
}
