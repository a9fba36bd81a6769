import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Clip, Frames } from "../protocol";
import { lastFrame, offset } from "./geometry";
import { seconds, videoFrame } from "./words";

const SECOND_STEPS = [0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600];
const FRAME_STEPS = [1, 2, 4, 5, 10, 20, 50, 100, 200, 500];

/** Multiples of the finest step that leaves `gap` pixels between labels. */
function ticks(end: number, steps: number[], width: number, gap: number): number[] {
  const step = steps.find((candidate) => (candidate / end) * width >= gap) ?? end;
  return Array.from({ length: end > 0 ? Math.floor(end / step + 1e-9) + 1 : 1 }, (_, index) => index * step);
}

function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(400);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry?.contentRect.width) setWidth(entry.contentRect.width);
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return { ref, width };
}

/** Seconds above, video frames below, and a dot for each latent frame. */
export function Ruler({ clip, marked }: { clip: Clip; marked?: Frames }) {
  const { ref, width } = useWidth();
  const isMarked = (frame: number) => marked && marked.first <= frame && frame <= marked.last;
  return (
    <div class="tsg-row tsg-ruler">
      <div class="tsg-head">
        <span>seconds</span>
        <span>frames</span>
      </div>
      <div class="tsg-scale" ref={ref} title="Dots are the latent frames, which the model can steer">
        {ticks(clip.seconds, SECOND_STEPS, width, 48).map((time) => (
          <span
            key={`s${time}`}
            class="tsg-second"
            style={{ left: `${(100 * time) / (clip.seconds || 1)}%` }}
          >
            {seconds(time)}
          </span>
        ))}
        {ticks(lastFrame(clip), FRAME_STEPS, width, 30).map((frame) => (
          <span key={`f${frame}`} class="tsg-frame" style={{ left: offset(frame, clip) }}>
            {videoFrame(frame, clip)}
          </span>
        ))}
        {ticks(lastFrame(clip), FRAME_STEPS, width, 2).map((frame) => (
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
