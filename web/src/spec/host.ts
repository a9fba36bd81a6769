// What the editor needs from the graph around it. web/src/comfy provides it.
import type { Source } from "../protocol";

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

export interface SpecHost {
  read(): Inputs;
  write(text: string): void;
  /** Removes the text's link. A given text replaces the node's own. */
  unlink(text?: string): void;
  checkpoint(): void;
}
