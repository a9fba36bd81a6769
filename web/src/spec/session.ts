import type { Change, Edit, Fix, Gesture, Source, View } from "../protocol";
import { fetchEdit, fetchView, Refusal } from "../server";
import { TextEditor } from "../text/editor";
import type { Inputs, Prompt, Review, SpecHost } from "./host";
import { trackEdit } from "./pending";
import { promptWords } from "./prompt-words";

export type { Inputs, Prompt, SpecHost } from "./host";
export { flushEdits, hasPendingEdits } from "./pending";

const TYPING_PAUSE_MS = 90;
const CHECKPOINT_PAUSE_MS = 700;
const RETRY_MS = 2000;
/** As on the server. Longer prompts count as unknown. */
const MAX_PROMPT_CHARACTERS = 20_000;

const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** The two have the same bars, whatever their prompts. */
const sameTimeline = (a: Source | undefined, b: Source) =>
  a !== undefined && same({ ...a, prompts: null }, { ...b, prompts: null });

const applied = (text: string, changes: Change[]) =>
  changes.reduceRight(
    (old, { span, insert }) => old.slice(0, span.start) + insert + old.slice(span.end),
    text,
  );

/**
 * Keeps the editor, the node's stored text and the server's view in step.
 *
 * Typing reaches the node at once and never waits for the server. A reply is used only if the text that it
 * was computed for is still the text on screen.
 */
export class Session {
  readonly editor: TextEditor;
  readonly promptEditor: TextEditor;
  inputs: Inputs;
  review: Review;
  view?: View;
  /** Why there is no view of the current text. */
  failure?: string;
  /** Why the last gesture changed nothing, or what else it changed. */
  notice?: { kind: "error" | "warning"; message: string };
  /** Counts the times that the whole text was replaced. What was half made for the old one is dropped. */
  generation = 0;

  private viewed?: Source;
  private asking = false;
  private typing = false;
  private stopped = false;
  private gestures: Promise<unknown> = Promise.resolve();
  private refreshTimer?: number;
  private checkpointTimer?: number;

  constructor(
    readonly host: SpecHost,
    private readonly redraw: () => void,
  ) {
    this.inputs = host.read();
    this.review = host.review();
    const shared = {
      fixer: { canTake: (fix: Fix) => this.canFix(fix), take: (fix: Fix) => this.fix(fix) },
      onFocus: () => this.sync(),
    };
    this.editor = new TextEditor({
      ...shared,
      text: this.inputs.text,
      known: () => ({ lanes: this.view?.lanes ?? [], promptWords: promptWords(this.prompts) }),
      onChange: (text) => this.store(text),
    });
    this.promptEditor = new TextEditor({
      ...shared,
      text: this.inputs.prompt.text,
      onChange: (text) => this.storePrompt(text),
    });
    this.lockLinked();
  }

  /** The spec's own prompt or, without one, those of its encoders. */
  get prompts(): Prompt[] | undefined {
    const { prompt, prompts } = this.inputs;
    return prompt.text.trim() ? [prompt] : prompts;
  }

  get source(): Source {
    const { length, fps, duration, model, chain, prompts } = this.inputs;
    const [text, prompt] = [this.editor.text, this.promptEditor.text];
    const texts = prompt.trim() ? undefined : prompts?.map((each) => each.text);
    const fit = texts && texts.join("").length <= MAX_PROMPT_CHARACTERS;
    return { text, prompt, length, fps, duration, model, chain, prompts: fit ? texts : undefined };
  }

  /** The view describes what is on screen. */
  get fresh(): boolean {
    return sameTimeline(this.viewed, this.source);
  }

  start(): void {
    this.redraw();
    this.refreshIn(0);
  }

  stop(): void {
    this.stopped = true;
    window.clearTimeout(this.refreshTimer);
    window.clearTimeout(this.checkpointTimer);
    this.editor.destroy();
    this.promptEditor.destroy();
  }

  /** Follows changes made outside the editor: undo, a loaded workflow, a link, the prompt, another extension. */
  sync(): void {
    const facts = ({ take, earlier, retaking }: Review) => [take?.video, earlier, retaking];
    const review = this.host.review();
    if (!same(facts(review), facts(this.review))) {
      this.review = review;
      this.redraw();
    }
    const [old, now] = [this.inputs, this.host.read()];
    this.inputs = now;
    if (same(old, now) && !old.prompt.write === !now.prompt.write) return;
    if (now.prompt.text !== old.prompt.text) this.promptEditor.reset(now.prompt.text);
    if (now.text !== old.text) {
      this.editor.reset(now.text);
      this.generation++;
      this.notice = undefined;
    }
    this.lockLinked();
    this.redraw();
    this.refreshIn(0);
  }

  /**
   * Has the server rewrite the text. Gestures run in turn, each made from the view that the one before left.
   * Resolves to the bar to select, or undefined if nothing was changed.
   */
  perform(make: (view: View) => Gesture | undefined): Promise<number | null | undefined> {
    const done = this.gestures.then(() => {
      const gesture = this.view && make(this.view);
      return gesture && this.apply(gesture);
    });
    this.gestures = done;
    trackEdit(done);
    return done;
  }

  canFix(fix: Fix): boolean {
    const writesPrompt = fix.prompt === undefined || !!this.prompts?.[0]?.write;
    return writesPrompt && !(this.inputs.linked && fix.changes.length > 0);
  }

  /** Applies a fix of the current view, as one step of the undo history. */
  fix(fix: Fix): void {
    this.sync();
    if (!same(this.viewed, this.source) || !this.canFix(fix)) return;
    this.checkpoint();
    const [before, after] = [this.prompts?.[0]?.text ?? "", fix.prompt];
    const write = (text: string) => this.prompts?.[0]?.write?.(text);
    // Undo in the text takes back the prompt's half of the fix too, unless the prompt has changed since.
    const swap = (from: string, to: string) => () => this.prompts?.[0]?.text === from && write(to);
    const beside = after === undefined ? undefined : { redo: swap(before, after), undo: swap(after, before) };
    if (fix.changes.length > 0) this.editor.apply(fix.changes, beside);
    else beside?.redo();
    this.checkpoint();
    this.sync();
  }

  private async apply(gesture: Gesture): Promise<number | null | undefined> {
    if (!this.stopped) this.sync();
    const [source, stored] = [this.source, this.inputs];
    try {
      if ("bar" in gesture && !this.fresh) throw new Refusal("The timeline is behind the text. Try again.");
      const edit = await fetchEdit(source, gesture);
      if (this.stopped) return this.storeLate(stored, source, edit);
      this.sync();
      if (!this.canTake(edit, this.inputs)) return undefined;
      if (!sameTimeline(source, this.source)) {
        throw new Refusal("The text changed meanwhile, so the timeline's edit was dropped.");
      }
      this.checkpoint();
      if (edit.changes.length > 0) this.editor.apply(edit.changes);
      if (edit.promptChanges.length > 0) this.promptEditor.apply(edit.promptChanges);
      this.checkpoint();
      if (gesture.action === "template") this.generation++;
      this.notice = edit.notice ? { kind: "warning", message: edit.notice } : undefined;
      this.show({ ...source, text: this.editor.text, prompt: this.promptEditor.text }, edit.view);
      return edit.bar;
    } catch (error) {
      const message =
        error instanceof Refusal ? error.message : "The server did not answer. Nothing was changed.";
      this.notice = { kind: "error", message };
      if (!this.stopped) this.redraw();
      return undefined;
    }
  }

  /** The editor has left the page, as when its node is collapsed, but the node still takes the edit. */
  private storeLate(before: Inputs, source: Source, edit: Edit): undefined {
    const now = this.host.read();
    if (!this.canTake(edit, now) || now.text !== before.text || now.prompt.text !== before.prompt.text)
      return;
    if (edit.changes.length > 0) this.host.write(applied(source.text, edit.changes));
    if (edit.promptChanges.length > 0) now.prompt.write?.(applied(source.prompt ?? "", edit.promptChanges));
    this.host.checkpoint();
  }

  private canTake({ changes, promptChanges }: Edit, { linked, prompt }: Inputs): boolean {
    return !(linked && changes.length > 0) && (promptChanges.length === 0 || !!prompt.write);
  }

  private lockLinked(): void {
    this.editor.setReadOnly(this.inputs.linked);
    this.promptEditor.setReadOnly(!this.inputs.prompt.write);
  }

  private store(text: string): void {
    this.host.write(text);
    this.inputs = { ...this.inputs, text };
    this.afterTyping();
  }

  private storePrompt(text: string): void {
    this.inputs.prompt.write?.(text);
    this.inputs = { ...this.inputs, prompt: { ...this.inputs.prompt, text } };
    this.afterTyping();
  }

  private afterTyping(): void {
    // A timeline of many beats is slow to draw, and stays as it is until the server answers.
    const looksTheSame = !this.notice && this.typing;
    [this.notice, this.typing] = [undefined, true];
    window.clearTimeout(this.checkpointTimer);
    this.checkpointTimer = window.setTimeout(() => this.checkpoint(), CHECKPOINT_PAUSE_MS);
    if (!looksTheSame) this.redraw();
    this.refreshIn(TYPING_PAUSE_MS);
  }

  private checkpoint(): void {
    window.clearTimeout(this.checkpointTimer);
    this.host.checkpoint();
  }

  private refreshIn(delay: number): void {
    window.clearTimeout(this.refreshTimer);
    if (!this.stopped) this.refreshTimer = window.setTimeout(() => this.refresh(), delay);
  }

  /** One request at a time, so that a busy server is not buried under every keystroke. */
  private async refresh(): Promise<void> {
    if (this.asking) return;
    // An input method's half-spelt word is no error, and redrawing its line could end the composition.
    if (this.editor.composing || this.promptEditor.composing) return this.refreshIn(TYPING_PAUSE_MS);
    const source = this.source;
    if (this.view && same(this.viewed, source)) return this.show(source, this.view);
    this.asking = true;
    const reply = await fetchView(source).catch((error: unknown) => ({ error }));
    this.asking = false;
    if (this.stopped) return;
    if (!same(source, this.source)) return this.refreshIn(0);
    if (!("error" in reply)) return this.show(source, reply);
    if (reply.error instanceof Refusal) {
      this.failure = reply.error.message;
    } else {
      this.failure = "The server is not answering. Your text is kept; retrying.";
      this.refreshIn(RETRY_MS);
    }
    this.editor.annotate(undefined);
    this.promptEditor.annotate(undefined);
    this.redraw();
  }

  private show(source: Source, view: View): void {
    this.viewed = source;
    this.typing = false;
    this.view = view;
    this.failure = undefined;
    this.editor.annotate(view);
    this.promptEditor.annotate({ ...view, ...view.prompt, lines: [] });
    this.redraw();
  }
}
