import { useState } from "preact/hooks";
import { Check } from "./Check";
import { fails, pictureOf } from "./frames";
import type { CheckedClip, Clips } from "./protocol";

/** The first frame that fails or, if none does, the middle one. */
function tellingFrame(clip: CheckedClip): number {
  const failing = clip.times.findIndex((_, frame) => fails(clip, frame));
  return failing < 0 ? clip.times.length >> 1 : failing;
}

/** The clips of a batch share their seed, so they are also counted. */
function nameOf(clip: CheckedClip, clips: CheckedClip[]): string {
  if (!clip.seed && clips.some(({ seed }) => seed)) return "The take";
  if (!clip.seed) return `Clip ${clips.indexOf(clip) + 1}`;
  const batch = clips.filter(({ seed }) => seed === clip.seed);
  return `Seed ${clip.seed}${batch.length > 1 ? `, clip ${batch.indexOf(clip) + 1}` : ""}`;
}

/** A list of checked clips, and the whole check of the one that is chosen. */
export function Attempts({ clips, kept, budget, live }: Clips & { live: boolean }) {
  const [clicked, choose] = useState<string>();
  const keyOf = (clip: CheckedClip, place: number) => `${place} ${clip.pictures[0]}`;
  const firstFailure = clips.findIndex(({ satisfied }) => !satisfied);
  const usual = kept ?? (budget ? clips.length - 1 : Math.max(0, firstFailure));
  const chosen = clips.find((clip, place) => keyOf(clip, place) === clicked) ?? clips[usual];
  if (!chosen) return null;
  if (clips.length === 1 && !budget) return <Check clip={chosen} />;
  return (
    <>
      <div class="tsg-attempts">
        {clips.map((clip, place) => (
          <button
            key={keyOf(clip, place)}
            type="button"
            class="tsg-attempt"
            data-holds={clip.satisfied}
            data-outcome={clip.outcome}
            aria-pressed={clip === chosen}
            onClick={() => choose(keyOf(clip, place))}
          >
            <img src={pictureOf(clip, tellingFrame(clip))} alt="" draggable={false} />
            <span>
              <b>{nameOf(clip, clips)}</b>{" "}
              <em>{clip.dropped ? "Dropped at the early check" : clip.headline}</em>{" "}
              {place === kept && <mark>kept</mark>}
              <small>{clip.findings.find(([outcome]) => outcome !== "satisfied")?.[1]}</small>
            </span>
          </button>
        ))}
        {budget && typeof kept !== "number" && (
          <p class="tsg-pending">
            {live ? `Sampling again, with up to ${budget} seeds in all…` : "The job ended here."}
          </p>
        )}
      </div>
      <Check clip={chosen} name={`${nameOf(chosen, clips)}${chosen.dropped ? ", preview" : ""}`} />
    </>
  );
}
