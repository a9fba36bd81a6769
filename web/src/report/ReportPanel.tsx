import { useState } from "preact/hooks";
import type { Clip, Report, Trace, View } from "../protocol";
import { clamp, hueClass, lastFrame, packRows, share } from "../timeline/geometry";
import { Ruler } from "../timeline/Ruler";
import { Shape } from "../timeline/Shape";
import { describe } from "../timeline/words";

/** Both curves on one scale that starts at zero, so that a small change looks small. */
function Plot({ before, after, clip }: Trace & { clip: Clip }) {
  const peak = Math.max(...before, ...after) || 1;
  const points = (values: number[]) =>
    values.map((value, frame) => `${share(frame, clip)},${1 - (0.92 * value) / peak}`).join(" ");
  return (
    <div class="tsg-plot">
      <svg
        viewBox="0 0 1 1"
        preserveAspectRatio="none"
        role="img"
        aria-label="Attention before and after steering"
      >
        <polygon class="tsg-area" points={`0,1 ${points(after)} 1,1`} />
        <polyline class="tsg-before" points={points(before)} />
        <polyline class="tsg-after" points={points(after)} />
      </svg>
    </div>
  );
}

interface Plan {
  words: string;
  runs: { present: boolean; first: number; last: number }[];
}

/** What planned mode did with this concept, on the plot's own axis. */
function PlanRow({ plan, clip }: { plan: Plan; clip: Clip }) {
  const at = (frame: number) => share(clamp(frame, 0, lastFrame(clip)), clip);
  const halfwayTo = (frame: number) => 50 * (at(frame - 1) + at(frame));
  return (
    <>
      <div class="tsg-plan-words" title={plan.words}>
        {plan.runs.length ? "Plan for" : "The plan leaves free"} {plan.words}
      </div>
      <div class="tsg-plan">
        {plan.runs.map(({ present, first, last }) => (
          <span
            key={first}
            class={present ? "tsg-shown" : "tsg-withheld"}
            style={{ left: `${halfwayTo(first)}%`, right: `${100 - halfwayTo(last + 1)}%` }}
          >
            {present ? "shown" : "hidden"}
          </span>
        ))}
      </div>
    </>
  );
}

function Concept({ view, trace }: { view: View; trace: Trace & { plan?: Plan | null } }) {
  const { lane } = trace;
  const name = view.lanes[lane]?.name ?? "";
  const bars = view.bars.filter((bar) => bar.lane === lane);
  const rows = packRows(bars);
  return (
    <div class={`tsg-row tsg-trace ${hueClass(lane, name)}`}>
      <div class="tsg-head">
        <b title={name}>{name}</b>
        {trace.effects.map((effect) => (
          <span key={effect}>{effect}</span>
        ))}
        <span>peak {Number((100 * Math.max(...trace.before, ...trace.after)).toPrecision(2))}%</span>
      </div>
      <div class="tsg-chart" style={{ "--steps": Math.max(1, view.clip.frames - 1) }}>
        {trace.plan && <PlanRow plan={trace.plan} clip={view.clip} />}
        <Plot {...trace} clip={view.clip} />
        <div class="tsg-track" style={{ "--rows": Math.max(0, ...rows) + 1 }}>
          {bars.map((bar, place) => (
            <span
              key={bar.id}
              class="tsg-bar"
              style={{ "--row": rows[place] }}
              title={describe(bar, name, view.clip)}
            >
              <Shape
                bar={{ ...bar, locked: false }}
                clip={view.clip}
                words={view.lanes[lane]?.sentence ? name : undefined}
              />
            </span>
          ))}
        </div>
      </div>
    </div>
  );
}

export function ReportPanel({ report, outdated }: { report?: Report; outdated: boolean }) {
  const [chosen, choose] = useState(0);
  if (!report?.view) {
    const waiting = "Run the graph to see each concept's attention before and after steering.";
    return <div class="tsg-frame-box tsg-waiting">{report?.summary ?? waiting}</div>;
  }
  const { view, traces, summary } = report;
  const clip = Math.min(chosen, traces.length - 1);
  return (
    <div class="tsg-frame-box tsg-report">
      {outdated && <div class="tsg-outdated">From an earlier run</div>}
      <div class="tsg-toolbar">
        <output class="tsg-status" title={summary}>
          {report.headline}
        </output>
        {traces.length > 1 && (
          <select
            aria-label="Clip"
            value={clip}
            onChange={(event) => choose(Number(event.currentTarget.value))}
          >
            {traces.map((_, index) => (
              <option key={index} value={index}>
                clip {index + 1}
              </option>
            ))}
          </select>
        )}
      </div>
      <div class="tsg-lanes">
        <Ruler clip={view.clip} />
        {traces[clip]?.map((trace) => (
          <Concept key={trace.lane} view={view} trace={trace} />
        ))}
      </div>
      <div class="tsg-strip tsg-legend">
        <span>
          <i class="tsg-key tsg-key-before" /> before
        </span>
        <span>
          <i class="tsg-key" /> after steering
        </span>
        <span class="tsg-spacer" />
        <span>Attention only: Spec Checker tests the video.</span>
      </div>
    </div>
  );
}
