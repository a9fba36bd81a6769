// The take's player, beside what is wrong with it and the way to mend that.
import { useState } from "preact/hooks";
import type { Bar, View } from "../protocol";
import { mediaURL } from "../results/frames";
import type { Stretch, Take, Verdict } from "../results/protocol";
import { inSeconds } from "../timeline/geometry";
import { MARKS } from "../timeline/words";
import type { Player } from "./player";
import { isOf } from "./TakeRows";

const titleOf = ({ beat, line }: Verdict) => (beat ? `Beat ${beat}` : line ? `Line ${line}` : "The prompt");

const written = ([start, end]: Stretch) => `${Number(start.toFixed(2))}-${Number(end.toFixed(2))}s`;

/** As TSG Retake reads it. A beat that shows at the wrong time must be redrawn there too. */
function spanOf(verdict: Verdict, { bars, clip }: View): string {
  const bar = bars.find((each) => isOf(verdict, each));
  if (!bar?.block) {
    const own = bar && bar.first < bar.last && inSeconds(bar, clip);
    return verdict.failing.map(written).join(", ") || written(own ? [own.start, own.end] : [0, clip.seconds]);
  }
  const { start, end } = bar.block;
  const beside = verdict.failing.filter(([from, to]) => from < start || to > end);
  return [titleOf(verdict).toLowerCase(), ...beside.map(written)].join(", ");
}

interface Props {
  take: Take;
  earlier: boolean;
  view: View;
  selected?: Bar;
  player: Player;
  onRetake(span: string): void;
}

export function Review({ take, earlier, view, selected, player, onRetake }: Props) {
  const [playing, setPlaying] = useState(false);
  const own = take.verdicts.filter((verdict) => selected && isOf(verdict, selected));
  const shown = [...new Set([...own, ...take.verdicts.filter(({ outcome }) => outcome !== "satisfied")])];
  const moved = (event: Event) => {
    setPlaying(!(event.currentTarget as HTMLVideoElement).paused);
    player.follow();
  };
  const summary = take.outcome
    ? `${take.outcome === "satisfied" ? "The take passed." : "The take did not pass: see its checker."} Select a bar to retake its span.`
    : "This take was not checked.";
  return (
    <div class="tsg-review">
      <button
        type="button"
        class="tsg-monitor"
        aria-label={playing ? "Pause" : "Play"}
        onClick={() => player.toggle()}
      >
        <video
          ref={player.holdVideo}
          src={mediaURL(take.video)}
          preload="auto"
          loop
          playsInline
          onPlay={moved}
          onPause={moved}
          onEmptied={moved}
        />
        <b aria-hidden="true">{playing ? "❚❚" : "▶"}</b>
      </button>
      <div class="tsg-verdicts">
        {earlier && <p>This is an earlier take. Run the graph to see it as it stands now.</p>}
        {!earlier && shown.length === 0 && <p data-outcome={take.outcome}>{summary}</p>}
        {!earlier &&
          shown.map((verdict) => (
            <p key={titleOf(verdict)} data-outcome={verdict.outcome}>
              <b>{MARKS[verdict.outcome]}</b>
              <span>
                <b>{titleOf(verdict)}:</b> {verdict.words.join(" ")}
              </span>
              <button
                type="button"
                aria-label={`Retake ${titleOf(verdict).toLowerCase()}`}
                onClick={() => onRetake(spanOf(verdict, view))}
              >
                Retake
              </button>
            </p>
          ))}
      </div>
    </div>
  );
}
