// Everything that the server's view adds to the text: colours, underlines and the note under each line.
import { setDiagnostics } from "@codemirror/lint";
import {
  type EditorState,
  type Extension,
  Facet,
  type Range,
  StateEffect,
  StateField,
  type Text,
  type TransactionSpec,
} from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, WidgetType } from "@codemirror/view";
import type { Diagnostic, Fix, Line, Span, View } from "../protocol";
import { hueClass } from "../timeline/geometry";

export interface Fixer {
  canTake(fix: Fix): boolean;
  take(fix: Fix): void;
}

const fixer = Facet.define<Fixer, Fixer | undefined>({ combine: (values) => values[0] });

const element = (tag: string, className: string, textContent = "") =>
  Object.assign(document.createElement(tag), { className, textContent });

/** The server's messages put spec text between backticks. */
const withCode = (text: string) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("samp", "", part) : part));

/** What a line means: in English, and as a formula. */
class ReadBack extends WidgetType {
  constructor(readonly line: Line) {
    super();
  }

  override eq({ line }: ReadBack): boolean {
    return (["english", "formula", "order"] as const).every((key) => line[key] === this.line[key]);
  }

  toDOM(): HTMLElement {
    const { english, formula, order } = this.line;
    const note = element("div", "tsg-note tsg-note-english");
    if (order) note.append(element("b", "tsg-order", order), " ");
    note.append(english);
    if (formula) note.append(" ", element("code", "", formula));
    return note;
  }
}

/** An error or a warning, with a button for each of its fixes. */
class Problem extends WidgetType {
  readonly fixes: Fix[];

  constructor(
    readonly diagnostic: Diagnostic,
    state: EditorState,
  ) {
    super();
    this.fixes = diagnostic.fixes.filter((fix) => state.facet(fixer)?.canTake(fix));
  }

  override eq(other: Problem): boolean {
    const shown = ({ diagnostic, fixes }: Problem) =>
      JSON.stringify([diagnostic.severity, diagnostic.message, fixes]);
    return shown(other) === shown(this);
  }

  toDOM({ state }: EditorView): HTMLElement {
    const note = element("div", `tsg-note tsg-note-${this.diagnostic.severity}`);
    note.append(...withCode(this.diagnostic.message));
    for (const fix of this.fixes) {
      const button = element("button", "tsg-fix");
      button.append(...withCode(fix.title));
      // The cursor stays in the text, where Ctrl+Z takes the fix back.
      button.onmousedown = (event) => event.preventDefault();
      button.onclick = () => state.facet(fixer)?.take(fix);
      note.append(" ", button);
    }
    return note;
  }
}

const setView = StateEffect.define<View | undefined>();
export const setHighlight = StateEffect.define<Span | undefined>();

function mark({ start, end }: Span, className: string): Range<Decoration>[] {
  return start < end ? [Decoration.mark({ class: className }).range(start, end)] : [];
}

function colours(state: EditorState, view: View): Range<Decoration>[] {
  return [
    ...view.tokens.flatMap(({ span, kind, lane }) =>
      mark(span, `tsg-token-${kind}${lane === null ? "" : ` ${hueClass(lane, view.lanes[lane]?.name)}`}`),
    ),
    ...view.lines
      .filter((line) => line.clash)
      .map(({ span }) =>
        Decoration.line({ class: "tsg-line-clash" }).range(state.doc.lineAt(span.start).from),
      ),
  ];
}

/** Each note, at the end of its line. Edits may move it into a line, so it is drawn by `betweenLines`. */
function anchoredNotes(state: EditorState, view: View): Range<Decoration>[] {
  const on = (span: Span, widget: WidgetType) =>
    Decoration.widget({ widget, side: -1 }).range(state.doc.lineAt(span.end).to);
  return [
    ...view.lines.map((line) => on(line.span, new ReadBack(line))),
    ...view.diagnostics.map((diagnostic) => on(diagnostic.span, new Problem(diagnostic, state))),
  ];
}

/**
 * Draws each note after its line's break, never before it. CodeMirror reads typing back from the page, and
 * there it misses a line break that follows a block widget, so it would join the two lines.
 */
function betweenLines(doc: Text, anchored: DecorationSet): DecorationSet {
  const blocks: Range<Decoration>[] = [];
  for (const note = anchored.iter(); note.value; note.next()) {
    const { to } = doc.lineAt(note.from);
    const [offset, side] = to < doc.length ? [to + 1, -1] : [to, 1];
    blocks.push(Decoration.widget({ widget: note.value.spec.widget, block: true, side }).range(offset));
  }
  return Decoration.set(blocks, true);
}

/** Decorations that an effect replaces, and that follow the text as it is edited until then. */
function decorationField<Value>(
  type: ReturnType<typeof StateEffect.define<Value | undefined>>,
  build: (state: EditorState, value: Value) => Range<Decoration>[],
  draw = (_: Text, decorations: DecorationSet) => decorations,
): StateField<DecorationSet> {
  return StateField.define({
    create: () => Decoration.none,
    update(decorations, { effects, changes, state }) {
      const effect = effects.find((candidate) => candidate.is(type));
      if (!effect) return decorations.map(changes);
      return effect.value === undefined ? Decoration.none : Decoration.set(build(state, effect.value), true);
    },
    provide: (field) =>
      EditorView.decorations.compute([field, "doc"], (state) => draw(state.doc, state.field(field))),
  });
}

const notes = decorationField(setView, anchoredNotes, betweenLines);

/** Takes the first fix that is offered under the cursor's line. */
function fixLine({ state }: EditorView): boolean {
  const { from, to } = state.doc.lineAt(state.selection.main.head);
  const offered: Fix[] = [];
  state.field(notes).between(from, to, (_from, _to, { spec }) => {
    if (spec.widget instanceof Problem) offered.push(...spec.widget.fixes);
  });
  if (offered[0]) state.facet(fixer)?.take(offered[0]);
  return true;
}

/** Left to join lines that have notes, the browser leaves an empty line behind, which is read as typed. */
const typeOverLines = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    const { from, to } = state.selection.main;
    if (inputType !== "insertText" || !data || state.readOnly || to <= state.doc.lineAt(from).to)
      return false;
    const typed = () =>
      state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    // A handler may do otherwise: a quotation mark goes around the selection.
    if (!state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, typed)))
      view.dispatch(typed());
    return true;
  },
});

export const annotations = (fixes: Fixer): Extension => [
  fixer.of(fixes),
  decorationField(setView, colours),
  notes,
  typeOverLines,
  decorationField(setHighlight, (_, span: Span) => mark(span, "tsg-selected-text")),
  keymap.of([{ key: "Mod-.", run: fixLine }]),
];

export function setAnnotations(state: EditorState, view: View | undefined): TransactionSpec {
  const underlines = (view?.diagnostics ?? []).map(({ span, severity, message }) => ({
    from: span.start,
    to: span.end,
    severity,
    message,
  }));
  return { effects: [setView.of(view), setDiagnostics(state, underlines).effects ?? []].flat() };
}
