import type { Bar, Frames, Gesture, View } from "../protocol";
import type { Session } from "../spec/session";
import { frameNear, type Grip, shifted } from "./geometry";
import type { Preview } from "./preview";
import { magnets } from "./snapping";
import type { Style } from "./words";

/** In `a then b`, the bars of absence only follow from the one of presence, so they go with it. */
export const isWholePhase = (bar: Bar) => bar.phase && bar.present;

interface Hooks {
  select(bar: number | undefined): void;
  preview(preview: Preview | undefined): void;
  /** Puts the cursor in the selected sentence's words. */
  editWords(): void;
  /** In seconds, if there is a take. */
  playhead(): number | undefined;
  /** Called once the text is rewritten, with the bar that the gesture left, if any. */
  done(bar: number | null): void;
}

/** What the timeline's controls can ask for. Each edit becomes one gesture for the server. */
export function timelineActions(session: Session, { select, preview, editWords, playhead, done }: Hooks) {
  async function perform(make: (view: View) => Gesture | undefined): Promise<boolean> {
    const bar = await session.perform(make);
    if (bar !== undefined) done(bar);
    return bar !== undefined;
  }

  /** Keys repeat faster than the server answers, so the bar is looked up when the gesture's turn comes. */
  const onBar = (id: number, make: (bar: Bar, view: View) => Gesture | undefined) =>
    perform((view) => {
      const bar = view.bars.find((candidate) => candidate.id === id);
      return bar && make(bar, view);
    });

  const moveTo = (bar: Bar, { first, last }: Frames, joined = false): Gesture | undefined =>
    first === bar.first && last === bar.last
      ? undefined
      : { action: "move", bar: bar.id, first, last, joined };

  const texts = () => `${session.editor.text}\0${session.promptEditor.text}`;
  const drawn = texts();
  /** Ids are places in the text. Once it has changed, the same id may name another bar. */
  const unlessChanged = (gesture: Gesture | undefined) =>
    perform(() => (texts() === drawn ? gesture : undefined));

  return {
    select,
    preview,
    editWords,
    addSentence: (words: string, { first, last }: Frames) =>
      perform(() => ({ action: "sentence", words, first, last })),
    reword: (id: number, words: string) => unlessChanged({ action: "reword", bar: id, words }),
    create: (concept: string, choice: Style & Frames) =>
      perform(() => ({ action: "create", concept, ...choice })),
    move: (to: Preview) => unlessChanged(moveTo(to.bar, to, to.joined)).finally(() => preview(undefined)),
    nudge: (id: number, grip: Grip, steps: number, alone: boolean) =>
      onBar(id, (bar, view) => moveTo(bar, shifted(bar, grip, steps, view.clip), grip !== "both" && !alone)),
    magnets: (bar: Bar) => (session.view ? magnets(session.view, bar, playhead()) : []),
    /** At the playhead if that lies in the bar, and else in its middle. */
    split: ({ id }: Bar) =>
      onBar(id, ({ first, last }, { clip }) => {
        const at = frameNear(playhead() ?? 0, clip);
        return { action: "split", bar: id, frame: first < at && at < last ? at : (first + last) >> 1 };
      }),
    withNext: ({ id }: Bar, action: "merge" | "swap") => onBar(id, () => ({ action, bar: id })),
    restyle: (id: number, style: (bar: Bar) => Style) =>
      onBar(id, (bar) => ({ action: "switch", bar: id, ...style(bar) })),
    remove: (bar: Bar, phase = false) =>
      unlessChanged({ action: phase || isWholePhase(bar) ? "delete_phase" : "delete", bar: bar.id }),
    removeLane: (concept: string) => perform(() => ({ action: "delete_lane", concept })),
    addAlternative: (id: number, concept: string) =>
      unlessChanged({ action: "alternative", bar: id, concept }),
    rename: (concept: string, name: string) => perform(() => ({ action: "rename", concept, name })),
  };
}

export type Actions = ReturnType<typeof timelineActions>;
