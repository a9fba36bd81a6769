import type { Prompt } from "./host";

// Firefox has had the segmenter only since version 125.
const segmenter = Intl.Segmenter && new Intl.Segmenter(undefined, { granularity: "word" });
/** Two letters of an alphabet are seldom a thing in a video, but one ideograph may be. */
const MAY_NAME = /^\p{L}[\p{L}\p{N}\p{M}]{2,}$|^\p{Script=Han}+$/u;
const FILLERS = new Set("the and with into onto from that this its are was then while over under".split(" "));

/** The prompts' words, each once and in their order. The segmenter also parts Chinese, which has no spaces. */
export function promptWords(prompts: Prompt[] = []): string[] {
  const text = prompts.map((prompt) => prompt.text.toLowerCase()).join("\n");
  const words = segmenter
    ? Array.from(segmenter.segment(text), ({ segment }) => segment)
    : text.split(/\P{L}+/u);
  return [...new Set(words)].filter((word) => MAY_NAME.test(word) && !FILLERS.has(word));
}
