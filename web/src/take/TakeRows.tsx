// The take under the beats: where each was seen, its frames, its sound, and the playhead.
import type { Bar, Clip, View } from "../protocol";
import { mediaURL } from "../results/frames";
import type { Stretch, Take, Verdict } from "../results/protocol";
import { arrowSteps } from "../timeline/drag";
import { hueClass, secondsUnder, stretch } from "../timeline/geometry";
import type { Player } from "./player";

const FILM_HEIGHT = 40;
const MOST_TILES = 200;

export const isOf = (verdict: Verdict, bar: Bar) =>
  bar.beat ? verdict.beat === bar.beat : !verdict.beat && verdict.line === bar.line;

const at = ([start, end]: Stretch, clip: Clip) => stretch({ start, end }, clip);

function Film({ take, width }: { take: Take; width: number }) {
  const count = Math.min(MOST_TILES, Math.ceil(width / (FILM_HEIGHT * take.aspect)));
  const tile = (place: number) => Math.round(((place + 0.5) / count) * (take.tiles - 1));
  return Array.from({ length: count }, (_, place) => (
    <i
      key={place}
      style={{
        backgroundImage: `url("${mediaURL(take.strip)}")`,
        backgroundSize: `100% ${100 * take.tiles}%`,
        backgroundPositionY: `${(100 * tile(place)) / (take.tiles - 1)}%`,
      }}
    />
  ));
}

function Wave({ peaks }: Take) {
  const side = (sign: number) => peaks.map((peak, place) => `${place},${sign * Math.max(peak, 2)}`);
  return (
    <svg
      viewBox={`0 -100 ${peaks.length} 200`}
      preserveAspectRatio="none"
      role="img"
      aria-label="The take's sound"
    >
      <polygon points={[...side(-1), ...side(1).reverse()].join(" ")} />
    </svg>
  );
}

interface Props {
  take: Take;
  earlier: boolean;
  view: View;
  /** Of a track, in pixels. */
  width: number;
  player: Player;
}

export function TakeRows({ take, earlier, view, width, player }: Props) {
  const { clip } = view;
  const whole = { width: `${(100 * take.seconds) / clip.seconds}%` };
  const verdicts = earlier ? [] : take.verdicts;

  function onPointerDown(event: PointerEvent) {
    const track = event.currentTarget as HTMLElement;
    if (event.button !== 0) return;
    event.stopPropagation();
    track.setPointerCapture(event.pointerId);
    player.seek(secondsUnder(event.clientX, track, clip));
  }

  function onPointerMove(event: PointerEvent) {
    const track = event.currentTarget as HTMLElement;
    if (track.hasPointerCapture(event.pointerId)) player.seek(secondsUnder(event.clientX, track, clip));
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = arrowSteps(event) * (event.shiftKey ? 1 : clip.seconds / (clip.length - 1));
    if (step) player.seek((player.seconds ?? 0) + step);
    else if (event.key === " ") player.toggle();
    else return;
    event.preventDefault();
  }

  return (
    <>
      <div class="tsg-row tsg-take" data-earlier={earlier}>
        <span class="tsg-head">{earlier ? "earlier take" : "take"}</span>
        <div
          class="tsg-take-track"
          tabIndex={0}
          role="group"
          aria-label="The take: arrows move the playhead, Space plays"
          {...{ onPointerDown, onPointerMove, onKeyDown }}
        >
          <div class="tsg-scale tsg-take-seen">
            {view.bars.flatMap(
              (bar) =>
                (bar.block &&
                  verdicts
                    .find((verdict) => isOf(verdict, bar))
                    ?.seen.map((run) => (
                      <i
                        key={`${bar.id} ${run}`}
                        class={hueClass(bar.lane, view.lanes[bar.lane]?.name)}
                        style={at(run, clip)}
                        title={`Seen here: ${view.lanes[bar.lane]?.name}`}
                      />
                    ))) ||
                [],
            )}
          </div>
          <div class="tsg-scale tsg-take-film">
            <div style={whole}>
              <Film take={take} width={(width * take.seconds) / clip.seconds} />
            </div>
            {verdicts.flatMap(({ failing, outcome, line }) =>
              failing.map((run) => <b key={`${line} ${run}`} data-outcome={outcome} style={at(run, clip)} />),
            )}
          </div>
          {take.peaks.length > 0 && (
            <div class="tsg-scale tsg-take-sound">
              <div style={whole}>
                <Wave {...take} />
              </div>
              {take.heard.map((word) => (
                <span
                  key={word.start}
                  style={{ left: stretch(word, clip).left, maxWidth: stretch(word, clip).width }}
                  title={word.text}
                >
                  {word.text}
                </span>
              ))}
            </div>
          )}
        </div>
      </div>
      <div class="tsg-joins tsg-playhead" ref={player.holdHead} style={{ "--seconds": clip.seconds }}>
        <i />
      </div>
    </>
  );
}
