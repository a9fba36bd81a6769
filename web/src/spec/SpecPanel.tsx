import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Status } from "../protocol";
import { isComposing } from "../timeline/NameField";
import { Timeline } from "../timeline/Timeline";
import { seconds } from "../timeline/words";
import { Help } from "./Help";
import { promptWords } from "./prompt-words";
import type { Session } from "./session";
import { TemplatePicker } from "./TemplatePicker";

type Kind = Status["kind"] | "warning";
type OverlayName = "Templates" | "Help";

const MARKS: Record<Kind, string> = { empty: "", ok: "✓", warning: "▲", error: "✕", clash: "✕" };
let panels = 0;

function statusOf({ notice, failure, view }: Session): { kind: Kind; message: string } {
  if (failure) return { kind: "error", message: failure };
  if (notice) return notice;
  if (!view) return { kind: "empty", message: "Reading the spec…" };
  if (view.status.kind !== "ok") return view.status;
  const missing = view.lanes.filter((lane) => lane.missing).map((lane) => lane.name);
  if (missing.length > 0) return { kind: "warning", message: `Not in the prompt: ${missing.join(", ")}` };
  const length = view.diagnostics.length + view.prompt.diagnostics.length;
  if (length === 0) return view.status;
  return {
    kind: "warning",
    message: `${view.status.message}, with ${length > 1 ? `${length} warnings` : "a warning"}`,
  };
}

function Banners({ session }: { session: Session }) {
  const { inputs } = session;
  const offer = session.view?.offer;
  // A prompt that cannot be rewritten keeps its timed lines, and the spec takes a copy.
  const fix = offer && (session.canFix(offer.fix) ? offer.fix : { ...offer.fix, prompt: undefined });
  return (
    <>
      {inputs.note !== "" && (
        <div class="tsg-banner">
          <span class="tsg-spacer">{inputs.note}</span>
          {inputs.linked && inputs.text !== "" && (
            <button
              type="button"
              title="Unlink, and keep this text"
              onClick={() => session.host.unlink(inputs.text)}
            >
              Edit a copy
            </button>
          )}
          {inputs.linked && (
            <button
              type="button"
              title="Go back to the node's own text"
              onClick={() => session.host.unlink()}
            >
              Unlink
            </button>
          )}
        </div>
      )}
      {session.review.retaking && (
        <div class="tsg-banner">
          <span class="tsg-spacer">Each run keeps this take, and retakes: {session.review.retaking}</span>
          <button
            type="button"
            title="Stop retaking, and let the seed change again"
            onClick={() => session.host.endRetaking()}
          >
            New take
          </button>
        </div>
      )}
      {fix && session.canFix(fix) && (
        <div class="tsg-banner tsg-offer">
          <span class="tsg-spacer">{offer.message}</span>
          <button type="button" class="tsg-primary" onClick={() => session.fix(fix)}>
            {fix.title}
          </button>
        </div>
      )}
    </>
  );
}

/** The prompt, with each beat in the colour of its bar. */
function PromptPane({ session, onFocus }: { session: Session; onFocus(): void }) {
  const { promptEditor, view } = session;
  const hold = useCallback((holder: HTMLElement | null) => holder?.append(promptEditor.dom), [promptEditor]);
  return (
    <>
      <div class="tsg-pane-title">
        <b>Prompt</b>
        {!!view?.prompt.tokens.length && "Coloured words are timed. The rest is shared by the whole clip."}
      </div>
      <div class="tsg-text tsg-prompt" data-takes-prompt ref={hold} onFocusIn={onFocus} />
      <div class="tsg-pane-title">
        <b>Rules</b> Lines that you add here hold as well.
      </div>
    </>
  );
}

export function SpecPanel({ session }: { session: Session }) {
  const { view, inputs, editor } = session;
  const status = statusOf(session);
  const [overlay, setOverlay] = useState<OverlayName>();
  const toolbar = useRef<HTMLDivElement>(null);
  const holdEditor = useCallback((holder: HTMLElement | null) => holder?.append(editor.dom), [editor]);
  const wordList = useMemo(() => `tsg-words-${panels++}`, []);
  const words = useMemo(() => promptWords(session.prompts), [JSON.stringify(session.prompts)]);
  const [formulas, showFormulas] = useState(false);
  useLayoutEffect(() => editor.measure(), [editor, formulas]);
  const [asked, askForPrompt] = useState(false);
  const hasPrompt = asked || inputs.prompt.wired || inputs.prompt.text !== "";

  function close() {
    toolbar.current?.querySelector<HTMLElement>("[aria-expanded=true]")?.focus({ preventScroll: true });
    setOverlay(undefined);
  }

  function addExample(line: string) {
    setOverlay(undefined);
    // The text can take the focus only once the help no longer covers it.
    window.setTimeout(() => editor.addLine(line));
  }

  const shown = overlay === "Templates" && inputs.linked ? undefined : overlay;
  const opener = (name: OverlayName, disabled = false) => (
    <button
      type="button"
      disabled={disabled}
      aria-expanded={shown === name}
      onClick={() => setOverlay(shown === name ? undefined : name)}
    >
      {name}
    </button>
  );

  return (
    <div
      class="tsg-frame-box"
      data-fresh={session.fresh}
      data-formulas={formulas}
      data-failed={session.failure !== undefined}
      onKeyDown={(event) => shown && event.key === "Escape" && !isComposing(event) && close()}
    >
      <div ref={toolbar} class="tsg-toolbar">
        <output class="tsg-status" data-kind={status.kind} title={status.message}>
          <b>{MARKS[status.kind]}</b> {status.message}
        </output>
        {view && (
          <span class="tsg-clip tsg-wide">
            {view.clip.length !== inputs.length &&
              !inputs.duration &&
              session.fresh &&
              `rounded to ${view.clip.length} frames · `}
            {seconds(view.clip.seconds)}
            {formulas && ` · ${view.clip.frames} latent frames`}
          </span>
        )}
        {!hasPrompt && (
          <button
            type="button"
            title="Steer the shots and times of your prompt. Click to type it, or drop its wire here."
            data-takes-prompt
            onClick={() => askForPrompt(true)}
          >
            Prompt
          </button>
        )}
        {view?.lines.some(({ formula }) => formula) && (
          <button
            type="button"
            title="Show each line's formula"
            aria-pressed={formulas}
            onClick={() => showFormulas(!formulas)}
          >
            Formulas
          </button>
        )}
        {opener("Templates", inputs.linked)}
        {opener("Help")}
      </div>
      <Banners session={session} />
      <div key="body" class="tsg-body">
        <div class="tsg-body" inert={shown !== undefined}>
          {view && <Timeline session={session} view={view} wordList={wordList} />}
          {hasPrompt && <PromptPane key="prompt" session={session} onFocus={() => askForPrompt(true)} />}
          <div key="text" class="tsg-text" ref={holdEditor} />
        </div>
        {shown === "Templates" && <TemplatePicker session={session} wordList={wordList} onClose={close} />}
        {shown === "Help" && <Help onExample={inputs.linked ? undefined : addExample} />}
      </div>
      <datalist id={wordList}>
        {words.map((word) => (
          <option key={word} value={word} />
        ))}
      </datalist>
    </div>
  );
}
