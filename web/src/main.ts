import { app } from "comfyui/app";
import { replaceStalePanel } from "./comfy/panel";
import { addReportPanel } from "./comfy/report-node";
import { addSpecPanel } from "./comfy/spec-node";

app.registerExtension({
  name: "TSG.Editor",
  nodeCreated(node) {
    if (node.comfyClass === "TSGTemporalSpec") addSpecPanel(node);
    if (node.comfyClass === "TSGSteeringReport") addReportPanel(node);
  },
  loadedGraphNode: replaceStalePanel,
});
