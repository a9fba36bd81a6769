// What the editor needs from the graph around it. web/src/comfy provides it.
import type { Source } from "../protocol";
import type { Take } from "../results/protocol";

export interface Prompt {
  text: string;
  /** Rewrites the prompt at its source. Missing if that cannot be done. */
  write?(text: string): void;
}

export interface Inputs extends Omit<Source, "prompt" | "prompts"> {
  /** The spec's own prompt. One that another node computes is the last run's, and cannot be rewritten. */
  prompt: Prompt & { wired: boolean };
  /** The text comes from another node. */
  linked: boolean;
  /** What the user should know about linked inputs. */
  note: string;
  /** The prompt of each encoder that the spec reaches. Missing unless all of them are known. */
  prompts?: Prompt[];
}

export interface Review {
  take?: Take;
  /** The graph has changed since the take was made. */
  earlier: boolean;
  /** What TSG Retake has been told to redraw, from this timeline or by hand. */
  retaking: string;
}

export interface SpecHost {
  /** The same for this spec after an undo, which replaces its node. */
  key: string;
  review(): Review;
  /** Queues a retake of this span of the take that is shown. */
  retake(span: string): void;
  /** Goes back to making new takes. */
  endRetaking(): void;
  read(): Inputs;
  write(text: string): void;
  /** Removes the text's link. A given text replaces the node's own. */
  unlink(text?: string): void;
  checkpoint(): void;
}
