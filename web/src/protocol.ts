// The JSON of tsg_core/editor. Offsets count UTF-16 units; `first` and `last` are latent frames, inclusive.

export interface Source {
  text: string;
  length: number;
  fps: number;
  /** The seconds of a video of several clips, each of at most `length` frames. */
  duration?: number;
  /** The model family, whose clock the timeline follows. */
  model?: string;
  /** The spec's own prompt, whose beats are bars too. */
  prompt?: string;
  /** The prompts that the spec will be bound to, if they are known. */
  prompts?: string[];
  /** How the video is split, if it is made of chained clips. */
  chain?: { clip_length: number; overlap: number };
}

export interface Span {
  start: number;
  end: number;
}

export interface Change {
  span: Span;
  insert: string;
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
  /** The second at which each latent frame falls. Sent only if they are unevenly spaced. */
  times?: number[];
}

/** A stretch of the clip, in seconds. */
export interface Seconds {
  start: number;
  end: number;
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
  /** The concept must be absent outside the bar. */
  only: boolean;
  /** The bar belongs to a line of phases, such as `a then b`. */
  phase: boolean;
  /** What a line with no time, such as `bus twice`, asks of the concept. */
  label: string | null;
  /** For a change, the frames that it speaks of: less than the clip if its line has another change. */
  reach: Frames | null;
  /** For a timed sentence, its times as they were written. */
  block: Seconds | null;
  line: number;
  /** Its place among the prompt's beats, from 1, and then its span lies in the prompt. Else 0. */
  beat: number;
  span: Span;
  locked: boolean;
  clash: boolean;
}

export interface Lane {
  name: string;
  /** The name as it is written in a spec, with quotes where it needs them. */
  written: string;
  description: string;
  /** A timed sentence. These share one row of the timeline. */
  sentence: boolean;
  /** None of the prompts has the concept's words. */
  missing: boolean;
}

export interface Line {
  line: number;
  span: Span;
  english: string;
  /** What a plain-word line expands to. */
  formula: string | null;
  /** Which kind of order a line of phases asks for. */
  order: string | null;
  locked: boolean;
  clash: boolean;
}

export interface Token {
  span: Span;
  kind: string;
  lane: number | null;
}

export interface Fix {
  title: string;
  changes: Change[];
  /** The prompt as the fix leaves it, if it changes that. */
  prompt?: string;
}

export interface Diagnostic {
  span: Span;
  severity: "error" | "warning";
  message: string;
  fixes: Fix[];
}

export interface Status {
  kind: "empty" | "ok" | "error" | "clash";
  message: string;
}

export interface View {
  clip: Clip;
  /** The second of the last frame of each chained clip that another follows. */
  joins: number[];
  status: Status;
  tokens: Token[];
  diagnostics: Diagnostic[];
  /** The same for the prompt. What no token covers is shared by the whole clip. */
  prompt: Pick<View, "tokens" | "diagnostics">;
  lines: Line[];
  lanes: Lane[];
  bars: Bar[];
  /** Per lane, the runs in which the concept is present in one clip that meets the spec. */
  example: Frames[][] | null;
  /** The prompt has something that could be timed, and the fix writes it into the spec. */
  offer: { message: string; fix: Fix } | null;
}

export type Gesture =
  | ({ action: "create"; concept: string; kind: BarKind; present: boolean; only?: boolean } & Frames)
  | ({ action: "sentence"; words: string } & Frames)
  // With `joined`, a sentence that meets the moved end follows it.
  | ({ action: "move"; bar: number; joined?: boolean } & Frames)
  | { action: "switch"; bar: number; kind: BarKind; present: boolean }
  | { action: "delete" | "delete_phase" | "merge" | "swap"; bar: number }
  | { action: "split"; bar: number; frame: number }
  | { action: "delete_lane"; concept: string }
  | { action: "reword"; bar: number; words: string }
  | { action: "alternative"; bar: number; concept: string }
  | { action: "rename"; concept: string; name: string }
  | { action: "template"; template: string; names: string[]; replace: boolean };

export interface Edit {
  changes: Change[];
  promptChanges: Change[];
  /** The bar to select afterwards. */
  bar: number | null;
  /** What the gesture did besides what was asked. */
  notice: string | null;
  view: View;
}

export interface Template {
  id: string;
  title: string;
  roles: string[];
  weak: boolean;
  view: View;
}

/** A row of the language's table of forms. */
export interface Form {
  topic: string;
  example: string;
  meaning: string;
}

export interface Vocabulary {
  keywords: { word: string; meaning: string }[];
  forms: Form[];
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
