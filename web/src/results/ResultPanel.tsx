import { Attempts } from "./Attempts";
import type { Clips, Message } from "./protocol";
import type { Result } from "./store";

const ORDER = ["error", "warning", "clips", "info"];
const MARKS = { error: "✕", warning: "⚠", info: "" };

export function Paragraph({ kind, text, from }: Message & { from?: string }) {
  return (
    <p class="tsg-message" data-kind={kind} role={kind === "error" ? "alert" : undefined}>
      {MARKS[kind] && <i aria-hidden="true">{MARKS[kind]}</i>}
      <span>
        {from && <b>{from}: </b>}
        {text}
      </span>
    </p>
  );
}

/** Equal messages are shown once, and clips that one node checked one by one are shown together. */
function merged(results: Result[]): Map<string, Result> {
  const shown = new Map<string, Result>();
  const sorted = [...results].sort((a, b) => ORDER.indexOf(a.notice.kind) - ORDER.indexOf(b.notice.kind));
  for (const [place, result] of sorted.entries()) {
    const { notice } = result;
    const key = notice.kind === "clips" ? `${notice.node} ${"kept" in notice ? place : ""}` : notice.text;
    const earlier = shown.get(key)?.notice as Clips | undefined;
    if (!earlier) shown.set(key, result);
    else if (notice.kind === "clips")
      shown.set(key, { ...result, notice: { ...notice, clips: [...earlier.clips, ...notice.clips] } });
  }
  return shown;
}

function Results({ results }: { results: Result[] }) {
  return [...merged(results)].map(([key, { notice, from, live }]) =>
    notice.kind === "clips" ? (
      <Attempts key={key} {...notice} live={live} />
    ) : (
      <Paragraph key={key} kind={notice.kind} text={notice.text} from={from} />
    ),
  );
}

/** Where room is short, what is no longer true goes, but for a refusal: the user may be acting on it. */
export const worthRoom = ({ outdated, notice }: Result) => !outdated || notice.kind === "error";

interface Props {
  results: Result[];
  /** Given where the panel has room of its own, which it fills with these words until there is a result. */
  waiting?: string;
}

/** What nodes have to say: messages, refusals and checked clips. */
export function ResultPanel({ results, waiting }: Props) {
  const shown = waiting ? results : results.filter(worthRoom);
  if (shown.length === 0) return waiting ? <div class="tsg-frame-box tsg-waiting">{waiting}</div> : null;
  const earlier = shown.filter(({ outdated }) => outdated);
  return (
    <div class="tsg-results" tabIndex={0} role="region" aria-label="Results">
      <Results results={shown.filter(({ outdated }) => !outdated)} />
      {earlier.length > 0 && (
        <details class="tsg-earlier" open={waiting !== undefined}>
          <summary>From an earlier run</summary>
          <Results results={earlier} />
        </details>
      )}
    </div>
  );
}
