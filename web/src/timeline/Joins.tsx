import type { Clip } from "../protocol";
import { percent, stretch } from "./geometry";
import { secondsSpan } from "./words";

/** A row that names the clips of a chain, and a line down the lanes at each join. */
export function Joins({ times, clip }: { times: number[]; clip: Clip }) {
  if (times.length === 0) return null;
  const parts = [0, ...times].map((start, index) => ({ start, end: times[index] ?? clip.seconds }));
  return (
    <>
      <div class="tsg-row tsg-parts">
        <span class="tsg-head">clips</span>
        <div class="tsg-scale">
          {parts.map((part, index) => (
            <span
              key={part.start}
              style={stretch(part, clip)}
              title={`clip ${index + 1}: ${secondsSpan(part)}`}
            >
              <span>clip {index + 1}</span>
            </span>
          ))}
        </div>
      </div>
      <div class="tsg-joins">
        {times.map((time) => (
          <i key={time} style={{ left: percent(time / clip.seconds) }} />
        ))}
      </div>
    </>
  );
}
