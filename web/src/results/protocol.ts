// The JSON of nodes/results.py. Node ids are the server's: `12:7` is node 7 inside subgraph node 12.

export interface Window {
  concept: string;
  present: boolean;
  kind: "throughout" | "sometime" | "hold";
  /** Among the sampled frames, inclusive. */
  first: number;
  last: number;
  line: number;
  branch: number | null;
}

export type Outcome = "satisfied" | "not satisfied" | "cannot tell";

/** A checker's report, with its words and its frames. */
export interface CheckedClip {
  satisfied: boolean;
  headline: string;
  outcome: Outcome;
  findings: [outcome: Outcome, words: string][];
  cautions: string[];
  lines: { line: number; source: string; failing: number[] }[];
  labeller: string;
  clip: { name: string; length: number; seconds: number };
  /** For each sampled frame, its number in the clip, and its time. */
  frames: number[];
  times: number[];
  labels: Record<string, ("present" | "absent" | "unclear")[]>;
  windows?: Window[];
  /** For each concept, the sampled frames at which it breaks the spec. */
  blamed?: Record<string, number[]>;
  pictures: string[];
  /** Text, since a seed may be too large for a number. */
  seed?: string | null;
  /** Its sampling was stopped early, so the frames are a preview's. */
  dropped?: boolean;
}

export interface Message {
  kind: "info" | "warning" | "error";
  text: string;
}

export interface Clips {
  kind: "clips";
  clips: CheckedClip[];
  kept?: number | null;
  budget?: number | null;
}

export type Stretch = [start: number, end: number];

/** What was found of one beat, or of one line of the spec. Both numbers are 0 for the shared text. */
export interface Verdict {
  beat: number;
  line: number;
  outcome: Outcome;
  words: string[];
  failing: Stretch[];
  /** Where what the line asks for was seen. */
  seen: Stretch[];
}

/** The take that a checker has kept, for the timeline of its spec. */
export interface Take {
  kind: "take";
  video: string;
  /** One picture of `tiles` frames, each under the one before. */
  strip: string;
  tiles: number;
  aspect: number;
  seconds: number;
  /** The sound's loudness, from 0 to 100. Empty if there is none. */
  peaks: number[];
  outcome: Outcome | null;
  verdicts: Verdict[];
  heard: { text: string; start: number; end: number }[];
}

export type Notice<Kind = Message | Clips> = Kind & {
  /** The node to show it on. */
  node: string;
  /** It holds as long as this node, and all before it, stay as they were. */
  source: string;
};

export interface Job {
  id: string;
  graph: Record<string, { class_type: string; inputs: Record<string, unknown> }>;
  notices: Notice<Message | Clips | Take>[];
  outputs: Record<string, Record<string, unknown>>;
}

export interface Jobs {
  running: Job | null;
  finished: Job | null;
  /** For the nodes that the last job had no verdict from, the jobs that had one. */
  earlier: Job[];
}
