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

const WORD = /[\p{L}_][\p{L}\p{N}\p{M}_]*/u;
const IN_COMMENT_OR_QUOTES = /^(?:[^"#]|"[^"]*")*(?:#|"[^"]*$)/;

async function complete(context: CompletionContext, lanes: Lane[]): Promise<CompletionResult | null> {
  const line = context.state.doc.lineAt(context.pos);
  const before = line.text.slice(0, context.pos - line.from);
  const word = context.matchBefore(WORD);
  const isUnit = word && /\d$/.test(before.slice(0, word.from - line.from));
  if (IN_COMMENT_OR_QUOTES.test(before) || isUnit || !(word || context.explicit)) return null;
  const keywords = await fetchVocabulary().then(
    (vocabulary) => vocabulary.keywords,
    () => [],
  );
  const options = [
    ...lanes.map(({ name, written }) => ({ label: name, apply: written, detail: "concept", boost: 1 })),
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

/** Completes concepts and operators. Tab takes the first offer; Enter takes one only after an arrow key. */
export function completion(lanes: () => Lane[]): Extension {
  return [
    autocompletion({
      override: [(context) => complete(context, lanes())],
      icons: false,
      selectOnOpen: false,
      activateOnTypingDelay: 20,
      interactionDelay: 0,
    }),
    keymap.of([{ key: "Tab", run: (view) => completionStatus(view.state) !== null && completeFirst(view) }]),
  ];
}
