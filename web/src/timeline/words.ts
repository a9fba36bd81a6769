// Labels for the timeline's shapes. What a line means is worded by the server.
import type { Bar, BarKind, Clip, Frames } from "../protocol";
import { lastFrame } from "./geometry";

export interface Style {
  kind: BarKind;
  present: boolean;
}

export const seconds = (value: number) => `${Number(value.toFixed(2))} s`;

export const timeOf = (frame: number, clip: Clip) =>
  seconds((frame * clip.seconds) / Math.max(1, lastFrame(clip)));

export const videoFrame = (frame: number, clip: Clip) =>
  Math.round((frame * (clip.length - 1)) / Math.max(1, lastFrame(clip)));

export function timeSpan({ first, last }: Frames, clip: Clip): string {
  return first === last ? timeOf(first, clip) : `${timeOf(first, clip).slice(0, -2)}–${timeOf(last, clip)}`;
}

export function styleName({ kind, present }: Style): string {
  if (kind === "change") return present ? "appears" : "leaves";
  if (kind === "throughout") return present ? "present" : "absent";
  return present ? kind : `absent, ${kind}`;
}

export const branchName = (branch: number) => (branch === 0 ? "either" : "or");

export function describe(bar: Bar, concept: string, clip: Clip): string {
  const branch = bar.branch === null ? "" : `${branchName(bar.branch)} `;
  const flags = `${bar.locked ? ", read-only" : ""}${bar.clash ? ", clashes" : ""}`;
  return `${branch}${concept} ${styleName(bar)} ${timeSpan(bar, clip)} (line ${bar.line}${flags})`;
}
