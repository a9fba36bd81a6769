import { render } from "preact";
import type { Report } from "../protocol";
import { ReportPanel } from "../report/ReportPanel";
import { type GraphNode, lastOutput } from "./graph";
import { addPanel } from "./panel";

export function addReportPanel(node: GraphNode): void {
  let root: HTMLElement;
  let drawn: unknown;
  const draw = () => {
    drawn = lastOutput(node, "tsg_steering");
    render(<ReportPanel report={drawn as Report | undefined} />, root);
  };
  const content = {
    mount(element: HTMLElement) {
      root = element;
      draw();
    },
    sync() {
      if (lastOutput(node, "tsg_steering") !== drawn) draw();
    },
    unmount: () => render(null, root),
  };
  addPanel(node, content, { minHeight: 220, initial: [560, 480] });
}
