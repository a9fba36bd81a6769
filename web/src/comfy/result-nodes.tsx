// The nodes that exist to show a result, and have room for it inside.
import type { Report } from "../protocol";
import { ReportPanel } from "../report/ReportPanel";
import { ResultPanel } from "../results/ResultPanel";
import { isOutdated, lastOutput, resultsOn } from "../results/store";
import type { GraphNode } from "./graph";
import { addPanel } from "./panel";
import { placeOf } from "./places";

const STEERING_REPORT = "TSGSteeringReport";
/** A text box would otherwise take half of the room. */
const TEXT_BOX_HEIGHT = 80;

const ROOMY = new Map<string, { waiting: string; minHeight: number; initial: [number, number] }>([
  ["TSGSpecChecker", { waiting: "the verdict, frame by frame", minHeight: 300, initial: [560, 820] }],
  ["TSGRetry", { waiting: "each attempt and its verdict", minHeight: 300, initial: [560, 820] }],
  ["TSGRetake", { waiting: "the verdict, and each retake", minHeight: 200, initial: [520, 760] }],
  ["TSGTakes", { waiting: "how many takes have passed", minHeight: 90, initial: [460, 520] }],
  ["TSGLongVideo", { waiting: "the clips of a long video", minHeight: 60, initial: [340, 260] }],
  ["TSGPickBest", { waiting: "each clip and its verdict", minHeight: 300, initial: [560, 820] }],
  ["TSGVideoQuestion", { waiting: "the answer", minHeight: 120, initial: [440, 480] }],
]);

export const showsOwnResults = ({ type }: GraphNode) => ROOMY.has(type) || type === STEERING_REPORT;

function drawReport(node: GraphNode) {
  const place = placeOf(node);
  const report = lastOutput(place, "tsg_steering") as Report | undefined;
  return (
    <>
      <ResultPanel results={resultsOn(place)} />
      <div class="tsg-fill">
        <ReportPanel report={report} outdated={isOutdated(place)} />
      </div>
    </>
  );
}

export function addResultPanel(node: GraphNode): void {
  if (node.comfyClass === STEERING_REPORT) {
    addPanel(node, () => drawReport(node), { label: "report", minHeight: 220, initial: [560, 480] });
  }
  const looks = ROOMY.get(node.comfyClass ?? "");
  if (!looks) return;
  const draw = () => (
    <div class="tsg-fill">
      <ResultPanel results={resultsOn(placeOf(node))} waiting={`Run the graph to see ${looks.waiting}.`} />
    </div>
  );
  addPanel(node, draw, { label: "result", ...looks });
  for (const { options } of node.widgets?.filter(({ type }) => type === "customtext") ?? []) {
    Object.assign(options, { getMaxHeight: () => TEXT_BOX_HEIGHT });
  }
  // The picture that API clients get would repeat the panel. Vue nodes heed the flag, the canvas the hook.
  Object.assign(node, { hideOutputImages: true, onDrawBackground() {} });
}
