// Everything that the server's view adds to the text: colours, underlines and the note under each line.
import { setDiagnostics } from "@codemirror/lint";
import {
  type EditorState,
  type Range,
  StateEffect,
  StateField,
  type TransactionSpec,
} from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import type { Span, View } from "../protocol";
import { hueClass } from "../timeline/geometry";

class Note extends WidgetType {
  constructor(
    readonly kind: "english" | "error" | "warning",
    readonly words: string,
    readonly formula: string | null = null,
  ) {
    super();
  }

  override eq(other: Note): boolean {
    return other.kind === this.kind && other.words === this.words && other.formula === this.formula;
  }

  toDOM(): HTMLElement {
    const note = document.createElement("div");
    note.className = `tsg-note tsg-note-${this.kind}`;
    note.append(this.words);
    if (this.formula)
      note.append(" ", Object.assign(document.createElement("code"), { textContent: this.formula }));
    return note;
  }
}

const setView = StateEffect.define<View | undefined>();
export const setHighlight = StateEffect.define<Span | undefined>();

function mark({ start, end }: Span, className: string): Range<Decoration>[] {
  return start < end ? [Decoration.mark({ class: className }).range(start, end)] : [];
}

function decorate(state: EditorState, view: View): Range<Decoration>[] {
  const under = (span: Span, widget: Note) =>
    Decoration.widget({ widget, block: true, side: 1 }).range(state.doc.lineAt(span.end).to);
  return [
    ...view.tokens.flatMap(({ span, kind, lane }) =>
      mark(span, `tsg-token-${kind}${lane === null ? "" : ` ${hueClass(lane, view.lanes[lane]?.name)}`}`),
    ),
    ...view.lines
      .filter((line) => line.clash)
      .map(({ span }) =>
        Decoration.line({ class: "tsg-line-clash" }).range(state.doc.lineAt(span.start).from),
      ),
    ...view.lines.map(({ span, english, formula }) => under(span, new Note("english", english, formula))),
    ...view.diagnostics.map(({ span, severity, message }) => under(span, new Note(severity, message))),
  ];
}

/** Decorations that an effect replaces, and that follow the text as it is edited until then. */
function decorationField<Value>(
  type: ReturnType<typeof StateEffect.define<Value | undefined>>,
  build: (state: EditorState, value: Value) => Range<Decoration>[],
): StateField<DecorationSet> {
  return StateField.define({
    create: () => Decoration.none,
    update(decorations, { effects, changes, state }) {
      const effect = effects.find((candidate) => candidate.is(type));
      if (!effect) return decorations.map(changes);
      return effect.value === undefined ? Decoration.none : Decoration.set(build(state, effect.value), true);
    },
    provide: (field) => EditorView.decorations.from(field),
  });
}

export const annotations = [
  decorationField(setView, decorate),
  decorationField(setHighlight, (_, span: Span) => mark(span, "tsg-selected-text")),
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
