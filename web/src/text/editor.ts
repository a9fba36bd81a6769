import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, invertedEffects, isolateHistory } from "@codemirror/commands";
import { Compartment, EditorState, Prec, StateEffect } from "@codemirror/state";
import { drawSelection, EditorView, keymap, lineNumbers, placeholder, tooltips } from "@codemirror/view";
import type { Change, Span, View } from "../protocol";
import { annotations, type Fixer, setAnnotations, setHighlight } from "./annotations";
import { completion, type Known } from "./completion";

interface Options {
  text: string;
  /** What to complete in a spec. Without it, the text is a prompt. */
  known?(): Known;
  fixer: Fixer;
  onFocus(): void;
  onChange(text: string): void;
}

const PLACEHOLDER = "Drag on the timeline above, or type:\n0-2s: a baker kneads dough\ncat appears at 3s";
const PROMPT_PLACEHOLDER = "Paste your prompt. Its shots and times become bars:\n0-2s: a boy runs";
const LANGUAGE = { commentTokens: { line: "#" }, closeBrackets: { brackets: ['"'] } };

/** Browsers send Ctrl+Z to the last text typed in even from elsewhere, where ComfyUI undoes a step as well. */
const ignoreUndoFromElsewhere = Prec.highest(
  EditorView.domEventHandlers({
    beforeinput: ({ inputType }, view) =>
      inputType.startsWith("history") && document.activeElement !== view.contentDOM,
  }),
);

/** A change outside the text that belongs to one step of its history. */
interface Beside {
  redo(): void;
  undo(): void;
}

const beside = StateEffect.define<Beside>();
const undoBeside = invertedEffects.of(({ effects }) =>
  effects
    .filter((effect) => effect.is(beside))
    .map(({ value }) => beside.of({ redo: value.undo, undo: value.redo })),
);

let tooltipLayer: HTMLElement | undefined;

/** Tooltips live outside the node, which would clip and scale them. */
function tooltipParent(): HTMLElement {
  tooltipLayer ??= document.body.appendChild(
    Object.assign(document.createElement("div"), { className: "tsg" }),
  );
  return tooltipLayer;
}

export class TextEditor {
  private readonly view: EditorView;
  private readonly readOnly = new Compartment();

  constructor(private readonly options: Options) {
    this.view = new EditorView({ state: this.newState(options.text) });
    // Older front ends undo the whole graph on Ctrl+Z unless the focused element has this type.
    Object.assign(this.view.contentDOM, { type: "textarea" });
  }

  get dom(): HTMLElement {
    return this.view.dom;
  }

  get hasFocus(): boolean {
    return this.view.hasFocus;
  }

  /** An input method is part of the way through a word. */
  get composing(): boolean {
    return this.view.composing;
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** Shows another text without reporting it. The history goes too: undo must not bring the old one back. */
  reset(text: string): void {
    this.view.setState(this.newState(text));
  }

  setReadOnly(readOnly: boolean): void {
    this.view.dispatch({ effects: this.readOnly.reconfigure(EditorState.readOnly.of(readOnly)) });
  }

  apply(changes: Change[], also?: Beside): void {
    this.view.dispatch({
      effects: also && beside.of(also),
      changes: changes.map(({ span, insert }) => ({ from: span.start, to: span.end, insert })),
      annotations: isolateHistory.of("full"),
    });
  }

  annotate(view: View | undefined): void {
    this.view.dispatch(setAnnotations(this.view.state, view));
  }

  /** Marks the text of the selected bar. */
  highlight(span: Span | undefined): void {
    this.view.dispatch({ effects: setHighlight.of(span) });
    if (span) this.reveal(span.start);
  }

  /** Puts the cursor at an offset. */
  goTo(offset: number): void {
    this.view.dispatch({ selection: { anchor: offset } });
    this.view.focus();
    this.reveal(offset);
  }

  /** Adds a line at the end, and puts the cursor after it. */
  addLine(line: string): void {
    const end = this.text.trimEnd().length;
    const insert = end ? `\n${line}` : line;
    this.apply([{ span: { start: end, end }, insert }]);
    this.goTo(end + insert.length);
  }

  /** For when the notes have changed their size. */
  measure(): void {
    this.view.requestMeasure();
  }

  destroy(): void {
    this.view.destroy();
  }

  /** CodeMirror's own scrollIntoView would also scroll the graph's container. */
  private reveal(offset: number): void {
    const { scrollDOM, scaleY } = this.view;
    const top = this.view.lineBlockAt(offset).top / scaleY;
    const hidden = top < scrollDOM.scrollTop || top > scrollDOM.scrollTop + scrollDOM.clientHeight - 40;
    if (hidden) scrollDOM.scrollTop = top - scrollDOM.clientHeight / 3;
  }

  private newState(text: string): EditorState {
    const { known } = this.options;
    const forSpec = known && [lineNumbers(), closeBrackets(), completion(known)];
    return EditorState.create({
      doc: text,
      extensions: [
        this.readOnly.of([]),
        forSpec ?? [],
        history(),
        undoBeside,
        ignoreUndoFromElsewhere,
        drawSelection(),
        placeholder(known ? PLACEHOLDER : PROMPT_PLACEHOLDER),
        tooltips({ parent: tooltipParent() }),
        annotations(this.options.fixer),
        // Ctrl+Enter queues the graph, so it must not also insert a line.
        Prec.highest(keymap.of([{ key: "Mod-Enter", run: () => true }])),
        keymap.of([...closeBracketsKeymap, ...historyKeymap, ...defaultKeymap]),
        EditorState.languageData.of(() => [LANGUAGE]),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": known ? "Spec text" : "Prompt" }),
        EditorView.domEventObservers({ focus: () => queueMicrotask(this.options.onFocus) }),
        EditorView.updateListener.of((update) => {
          if (update.docChanged) this.options.onChange(update.state.doc.toString());
          for (const effect of update.transactions.flatMap(({ effects }) => effects))
            if (effect.is(beside)) effect.value.redo();
        }),
      ],
    });
  }
}
