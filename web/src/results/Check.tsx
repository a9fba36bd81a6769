import { hueClass } from "../timeline/geometry";
import { MARKS } from "../timeline/words";
import { enlarge } from "./Enlarged";
import { fails, pictureOf, timeOf } from "./frames";
import type { CheckedClip, Window } from "./protocol";

const TICKS = 5;
const LOOKS = {
  "not satisfied": { rank: 0, kind: "fails" },
  "cannot tell": { rank: 1, kind: "warning" },
  satisfied: { rank: 2, kind: "holds" },
};

function wish({ present, kind, branch }: Window): string {
  const side = branch === null ? "" : branch === 0 ? "either " : "or ";
  return `${side}${present ? "present" : "absent"}${{ throughout: "", sometime: " sometime", hold: " for a while" }[kind]}`;
}

/** A concept's required windows, over what was seen in each frame. */
function Lane({ clip, name, place }: { clip: CheckedClip; name: string; place: number }) {
  const windows = (clip.windows ?? []).filter(({ concept }) => concept === name);
  const blamed = Object.entries(clip.blamed ?? {}).find(([concept]) => concept === name)?.[1] ?? [];
  return (
    <div class={`tsg-check-lane ${hueClass(place, name)}`}>
      <b title={name}>{name}</b>
      <span class="tsg-caption">required</span>
      <div class="tsg-cells tsg-required">
        {windows.map((window, index) => (
          <span
            key={index}
            data-kind={window.kind}
            data-present={window.present}
            style={{ gridColumn: `${window.first + 1} / ${window.last + 2}` }}
            title={`Line ${window.line}: ${wish(window)}, ${timeOf(clip, window.first)} to ${timeOf(clip, window.last)}`}
          >
            {wish(window)}
          </span>
        ))}
        {windows.length === 0 && <em>no fixed time</em>}
      </div>
      <span class="tsg-caption">seen</span>
      <div class="tsg-cells tsg-seen">
        {clip.labels[name]?.map((label, frame) => (
          <span
            key={frame}
            data-label={label}
            data-fails={blamed.includes(frame)}
            title={`${timeOf(clip, frame)}: ${label}`}
            onClick={() => enlarge(clip, frame)}
          >
            {blamed.includes(frame) ? "✕" : label === "unclear" && "?"}
          </span>
        ))}
      </div>
    </div>
  );
}

function Times({ clip }: { clip: CheckedClip }) {
  const count = clip.times.length;
  const frames = new Set(
    Array.from({ length: TICKS }, (_, tick) => Math.round((tick * (count - 1)) / (TICKS - 1))),
  );
  return (
    <div class="tsg-times" aria-hidden="true">
      {[...frames].map((frame) => (
        <span key={frame} style={{ left: `${(100 * (frame + 0.5)) / count}%` }}>
          {timeOf(clip, frame)}
        </span>
      ))}
    </div>
  );
}

/** One clip's verdict: why, what was required over what was seen, and the frames. */
export function Check({ clip, name }: { clip: CheckedClip; name?: string }) {
  const findings = [...clip.findings].sort(([a], [b]) => LOOKS[a].rank - LOOKS[b].rank);
  return (
    <section class="tsg-check" style={{ "--frames": clip.times.length }}>
      <h3 data-holds={clip.satisfied} data-outcome={clip.outcome}>
        {name && `${name}: `}
        {clip.headline}
      </h3>
      {findings.map(([outcome, words]) => (
        <p key={words} class="tsg-message" data-kind={LOOKS[outcome].kind}>
          <i aria-hidden="true">{MARKS[outcome]}</i>
          <span>{words}</span>
        </p>
      ))}
      {clip.cautions.map((words) => (
        <p key={words} class="tsg-message" data-kind="warning">
          <i aria-hidden="true">⚠</i>
          <span>{words}</span>
        </p>
      ))}
      <Times clip={clip} />
      {Object.keys(clip.labels).map((concept, place) => (
        <Lane key={concept} clip={clip} name={concept} place={place} />
      ))}
      <div class="tsg-film">
        {clip.times.map((_, frame) => (
          <button
            key={frame}
            type="button"
            data-fails={fails(clip, frame)}
            title="Show this frame large"
            onClick={() => enlarge(clip, frame)}
          >
            <img src={pictureOf(clip, frame)} alt="" draggable={false} />
            <span>
              {fails(clip, frame) && "✕ "}
              {timeOf(clip, frame)}
            </span>
          </button>
        ))}
      </div>
      <p class="tsg-caption">
        {clip.times.length} of {clip.clip.length} frames, labelled by {clip.labeller}
      </p>
    </section>
  );
}
