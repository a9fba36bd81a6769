import {
  acceptCompletion,
  autocompletion,
  type CompletionContext,
  type CompletionResult,
  completionStatus,
  moveCompletionSelection,
} from "@codemirror/autocomplete";
import type { Extension } from "@codemirror/state";
import { type EditorView, keymap } from "@codemirror/view";
import type { Lane } from "../protocol";
import { fetchVocabulary } from "../server";

/** The names that can be completed. */
export interface Known {
  lanes: Lane[];
  promptWords: string[];
}

const WORD = /[\p{L}_][\p{L}\p{N}\p{M}_]*/u;
const IN_COMMENT_OR_QUOTES = /^(?:[^"#]|"[^"]*")*(?:#|"[^"]*$)/;

async function complete(
  context: CompletionContext,
  { lanes, promptWords }: Known,
): Promise<CompletionResult | null> {
  const line = context.state.doc.lineAt(context.pos);
  const before = line.text.slice(0, context.pos - line.from);
  const word = context.matchBefore(WORD);
  const isUnit = word && /\d$/.test(before.slice(0, word.from - line.from));
  if (IN_COMMENT_OR_QUOTES.test(before) || isUnit || !(word || context.explicit)) return null;
  const keywords = await fetchVocabulary().then(
    (vocabulary) => vocabulary.keywords,
    () => [],
  );
  const concepts = lanes.filter((lane) => !lane.sentence && !lane.missing);
  const taken = new Set([
    ...concepts.map(({ name }) => name.toLowerCase()),
    ...keywords.map(({ word }) => word),
  ]);
  const options = [
    ...concepts.map(({ name, written }) => ({ label: name, apply: written, detail: "concept", boost: 2 })),
    ...promptWords
      .filter((label) => !taken.has(label))
      .map((label) => ({ label, detail: "in the prompt", boost: before.trim() === word?.text ? 1 : -1 })),
    ...keywords.map(({ word, meaning }) => ({ label: word, detail: meaning })),
  ];
  const typed = word?.text.toLowerCase() ?? "";
  const longer = options.filter(({ label }) => label.toLowerCase().startsWith(typed) && label !== word?.text);
  return { from: word?.from ?? context.pos, options: longer };
}

function completeFirst(view: EditorView): boolean {
  if (!acceptCompletion(view) && moveCompletionSelection(true)(view)) acceptCompletion(view);
  return true;
}

/** Completes concepts, the prompt's words and the language's. Tab takes the first offer; Enter takes one only after an arrow key. */
export function completion(known: () => Known): Extension {
  return [
    autocompletion({
      override: [(context) => complete(context, known())],
      icons: false,
      selectOnOpen: false,
      activateOnTypingDelay: 20,
      interactionDelay: 0,
    }),
    keymap.of([{ key: "Tab", run: (view) => completionStatus(view.state) !== null && completeFirst(view) }]),
  ];
}
