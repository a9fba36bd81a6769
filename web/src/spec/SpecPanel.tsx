import { useCallback, useState } from "preact/hooks";
import type { Status } from "../protocol";
import { Timeline } from "../timeline/Timeline";
import { seconds } from "../timeline/words";
import type { Session } from "./session";
import { TemplatePicker } from "./TemplatePicker";

const MARKS: Record<Status["kind"], string> = { empty: "", ok: "✓", error: "✕", clash: "✕" };

function statusOf({ notice, failure, view }: Session): Status {
  const problem = notice ?? failure;
  if (problem) return { kind: "error", message: problem };
  return view?.status ?? { kind: "empty", message: "Reading the spec…" };
}

export function SpecPanel({ session }: { session: Session }) {
  const { view, inputs, editor } = session;
  const status = statusOf(session);
  const [picking, setPicking] = useState(false);
  const holdEditor = useCallback((holder: HTMLElement | null) => holder?.append(editor.dom), [editor]);

  return (
    <div class="tsg-frame-box" data-fresh={session.fresh} data-failed={session.failure !== undefined}>
      <div class="tsg-toolbar">
        <output class="tsg-status" data-kind={status.kind} title={status.message}>
          <b>{MARKS[status.kind]}</b> {status.message}
        </output>
        {view && (
          <span class="tsg-clip tsg-wide">
            {seconds(view.clip.seconds)} · {view.clip.frames} latent frames
          </span>
        )}
        <button
          type="button"
          disabled={inputs.linked}
          aria-expanded={picking}
          onClick={() => setPicking(!picking)}
        >
          Templates
        </button>
      </div>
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
      <div key="body" class="tsg-body">
        {view && <Timeline session={session} view={view} />}
        <div key="text" class="tsg-text" ref={holdEditor} />
        {picking && !inputs.linked && <TemplatePicker session={session} onClose={() => setPicking(false)} />}
      </div>
    </div>
  );
}
