import type { Clip, Frames } from "../protocol";
import { lastFrame, offset } from "./geometry";
import { useWidth } from "./width";
import { seconds, videoFrame } from "./words";

const SECOND_STEPS = [0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600];
const FRAME_STEPS = [1, 2, 4, 5, 10, 20, 50, 100, 200, 500];

/** The finest of `steps` that leaves `gap` pixels between labels. */
const finest = (end: number, steps: number[], width: number, gap: number) =>
  steps.find((candidate) => (candidate / end) * width >= gap) ?? end;

const secondStep = (clip: Clip, width: number) => finest(clip.seconds, SECOND_STEPS, width, 48);

/** How many columns a track is ruled in: its latent frames or, if those are crowded or uneven, the ruler's seconds. */
export function columns(clip: Clip, width: number): number {
  return clip.times || width / lastFrame(clip) < 8 ? clip.seconds / secondStep(clip, width) : lastFrame(clip);
}

function ticks(end: number, step: number): number[] {
  return Array.from({ length: end > 0 ? Math.floor(end / step + 1e-9) + 1 : 1 }, (_, index) => index * step);
}

/** Seconds above, video frames below, and a dot for each latent frame. */
export function Ruler({ clip, marked }: { clip: Clip; marked?: Frames }) {
  const { ref, width } = useWidth();
  const frames = (gap: number) => ticks(lastFrame(clip), finest(lastFrame(clip), FRAME_STEPS, width, gap));
  const isMarked = (frame: number) => marked && marked.first <= frame && frame <= marked.last;
  return (
    <div class="tsg-row tsg-ruler">
      <div class="tsg-head">
        <span>seconds</span>
        <span>frames</span>
      </div>
      <div class="tsg-scale" ref={ref} title="Dots are the moments at which the model can make a change">
        {ticks(clip.seconds, secondStep(clip, width)).map((time) => (
          <span
            key={`s${time}`}
            class="tsg-second"
            style={{ left: `${(100 * time) / (clip.seconds || 1)}%` }}
          >
            {seconds(time)}
          </span>
        ))}
        {frames(clip.times ? 90 : 30).map((frame) => (
          <span key={`f${frame}`} class="tsg-frame" style={{ left: offset(frame, clip) }}>
            {videoFrame(frame, clip)}
          </span>
        ))}
        {frames(5).map((frame) => (
          <i
            key={frame}
            class="tsg-latent"
            data-marked={isMarked(frame)}
            style={{ left: offset(frame, clip) }}
          />
        ))}
      </div>
    </div>
  );
}
