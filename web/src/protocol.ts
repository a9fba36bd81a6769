// The JSON of tsg_core/editor. Offsets count UTF-16 units; `first` and `last` are latent frames, inclusive.

export interface Source {
  text: string;
  length: number;
  fps: number;
}

export interface Span {
  start: number;
  end: number;
}

export interface Frames {
  first: number;
  last: number;
}

export interface Clip {
  length: number;
  seconds: number;
  /** The number of latent frames. */
  frames: number;
}

export type BarKind = "throughout" | "sometime" | "hold" | "change";

export interface Bar extends Frames {
  /** The bar's place in the order of the text. */
  id: number;
  /** Bars of one operator or time phrase share their bounds, and move together. */
  group: number;
  lane: number;
  kind: BarKind;
  /** For a change, the state that it ends in: true appears, false leaves. */
  present: boolean;
  /** For a hold, the number of frames in its run. */
  run: number;
  /** The place among the alternatives of an either/or, from 0. */
  branch: number | null;
  line: number;
  span: Span;
  locked: boolean;
  clash: boolean;
}

export interface Lane {
  name: string;
  /** The name as it is written in a spec, with quotes where it needs them. */
  written: string;
  description: string;
}

export interface Line {
  line: number;
  span: Span;
  english: string;
  /** What a plain-word line expands to. */
  formula: string | null;
  locked: boolean;
  clash: boolean;
}

export interface Token {
  span: Span;
  kind: string;
  lane: number | null;
}

export interface Diagnostic {
  span: Span;
  severity: "error" | "warning";
  message: string;
}

export interface Status {
  kind: "empty" | "ok" | "error" | "clash";
  message: string;
}

export interface View {
  clip: Clip;
  status: Status;
  tokens: Token[];
  diagnostics: Diagnostic[];
  lines: Line[];
  lanes: Lane[];
  bars: Bar[];
  /** Per lane, the runs in which the concept is present in one clip that meets the spec. */
  example: Frames[][] | null;
}

export type Gesture =
  | ({ action: "create"; concept: string; kind: BarKind; present: boolean } & Frames)
  | ({ action: "move"; bar: number } & Frames)
  | { action: "switch"; bar: number; kind: BarKind; present: boolean }
  | { action: "delete"; bar: number }
  | { action: "alternative"; bar: number; concept: string }
  | { action: "rename"; concept: string; name: string }
  | { action: "template"; template: string; names: string[]; replace: boolean };

export interface Edit {
  changes: { span: Span; insert: string }[];
  /** The bar to select afterwards. */
  bar: number | null;
  view: View;
}

export interface Template {
  id: string;
  title: string;
  roles: string[];
  weak: boolean;
  view: View;
}

export interface Vocabulary {
  keywords: { word: string; meaning: string }[];
  templates: Template[];
}

export interface Trace {
  lane: number;
  before: number[];
  after: number[];
  effects: string[];
}

export interface Report {
  /** Null if nothing was steered. */
  view: View | null;
  headline?: string;
  summary: string;
  /** Per clip of the batch, then per concept. */
  traces: Trace[][];
}
