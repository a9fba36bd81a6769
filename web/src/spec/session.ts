import type { Gesture, Source, View } from "../protocol";
import { fetchEdit, fetchView, Refusal } from "../server";
import { TextEditor } from "../text/editor";
import type { Inputs, SpecHost } from "./host";

const TYPING_PAUSE_MS = 90;
const CHECKPOINT_PAUSE_MS = 700;
const RETRY_MS = 2000;

export type { Inputs, Prompt, SpecHost } from "./host";

/** The gestures of every editor that are still with the server. */
const pending = new Set<Promise<unknown>>();

/** A name that is typed but not yet committed. Leaving its field commits it. */
const halfTypedName = () => document.querySelector<HTMLElement>(".tsg-name[data-typed]:focus");

export const hasPendingEdits = () => pending.size > 0 || halfTypedName() !== null;

/** Resolves once every node's stored text holds all that the user has done. */
export async function flushEdits(): Promise<void> {
  halfTypedName()?.blur();
  while (pending.size > 0) await Promise.allSettled(pending);
}

const sameSource = (a: Source | undefined, b: Source) =>
  a?.text === b.text && Object.is(a.length, b.length) && Object.is(a.fps, b.fps);

/**
 * Keeps the editor, the node's stored text and the server's view in step.
 *
 * Typing reaches the node at once and never waits for the server. A reply is used only if the text that it
 * was computed for is still the text on screen.
 */
export class Session {
  readonly editor: TextEditor;
  inputs: Inputs;
  view?: View;
  /** Why there is no view of the current text. */
  failure?: string;
  /** Why the last gesture changed nothing. */
  notice?: string;

  private viewed?: Source;
  private asking = false;
  private stopped = false;
  private gestures: Promise<unknown> = Promise.resolve();
  private refreshTimer?: number;
  private checkpointTimer?: number;

  constructor(
    readonly host: SpecHost,
    private readonly redraw: () => void,
  ) {
    this.inputs = host.read();
    this.editor = new TextEditor({
      text: this.inputs.text,
      lanes: () => this.view?.lanes ?? [],
      onFocus: () => this.sync(),
      onChange: (text) => this.store(text),
    });
    this.editor.setReadOnly(this.inputs.linked);
  }

  get source(): Source {
    return { text: this.editor.text, length: this.inputs.length, fps: this.inputs.fps };
  }

  /** The view describes what is on screen. */
  get fresh(): boolean {
    return sameSource(this.viewed, this.source);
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
  }

  /** Follows changes made outside the editor: undo, a loaded workflow, a link, another extension. */
  sync(): void {
    const [old, now] = [this.inputs, this.host.read()];
    if (sameSource(old, now) && old.linked === now.linked && old.note === now.note) return;
    this.inputs = now;
    if (now.text !== old.text) this.editor.reset(now.text);
    this.editor.setReadOnly(now.linked);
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
    pending.add(done);
    done.finally(() => pending.delete(done));
    return done;
  }

  private async apply(gesture: Gesture): Promise<number | null | undefined> {
    this.sync();
    if (this.stopped || this.inputs.linked) return undefined;
    const source = this.source;
    try {
      if ("bar" in gesture && !this.fresh) throw new Refusal("The timeline is behind the text. Try again.");
      const edit = await fetchEdit(source, gesture);
      if (this.stopped) return undefined;
      this.sync();
      if (this.inputs.linked || !sameSource(source, this.source)) {
        throw new Refusal("The text changed meanwhile, so the timeline's edit was dropped.");
      }
      this.checkpoint();
      this.editor.apply(edit.changes);
      this.checkpoint();
      this.show(this.source, edit.view);
      return edit.bar;
    } catch (error) {
      this.notice =
        error instanceof Refusal ? error.message : "The server did not answer. Nothing was changed.";
      if (!this.stopped) this.redraw();
      return undefined;
    }
  }

  private store(text: string): void {
    this.host.write(text);
    this.inputs = { ...this.inputs, text };
    this.notice = undefined;
    window.clearTimeout(this.checkpointTimer);
    this.checkpointTimer = window.setTimeout(() => this.checkpoint(), CHECKPOINT_PAUSE_MS);
    this.redraw();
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
    const source = this.source;
    if (this.view && this.fresh) return this.show(source, this.view);
    this.asking = true;
    const reply = await fetchView(source).catch((error: unknown) => ({ error }));
    this.asking = false;
    if (this.stopped) return;
    if (!sameSource(source, this.source)) return this.refreshIn(0);
    if (!("error" in reply)) return this.show(source, reply);
    if (reply.error instanceof Refusal) {
      this.failure = reply.error.message;
    } else {
      this.failure = "The server is not answering. Your text is kept; retrying.";
      this.refreshIn(RETRY_MS);
    }
    this.editor.annotate(undefined);
    this.redraw();
  }

  private show(source: Source, view: View): void {
    this.viewed = source;
    this.view = view;
    this.failure = this.notice = undefined;
    this.editor.annotate(view);
    this.redraw();
  }
}
