import { app } from "comfyui/app";
import { drawDocks } from "./comfy/docks";
import { SPEC } from "./comfy/graph";
import { noteSizes, showOpeningView } from "./comfy/opening";
import { POLL_MS, replaceStalePanel } from "./comfy/panel";
import { awaitPendingEdits } from "./comfy/pending";
import { followNavigation } from "./comfy/places";
import { addResultPanel } from "./comfy/result-nodes";
import { addSpecPanel } from "./comfy/spec-node";
import { resolveWildcards } from "./comfy/wildcards";
import { followSaveAs, listenForResults, updateResults } from "./results/store";
import { addTiming } from "./timing/command";

const ADD_TIMING = {
  id: "TSG.AddTiming",
  label: "Add timing (TSG)",
  icon: "pi pi-clock",
  function: addTiming,
};

app.registerExtension({
  name: "TSG.Editor",
  commands: [ADD_TIMING],
  menuCommands: [{ path: ["Edit"], commands: [ADD_TIMING.id] }],
  getCanvasMenuItems: () => [null, { content: ADD_TIMING.label, callback: addTiming }],
  setup() {
    awaitPendingEdits();
    resolveWildcards();
    followNavigation();
    listenForResults();
    window.setInterval(() => {
      updateResults();
      drawDocks();
    }, POLL_MS);
  },
  nodeCreated(node) {
    if (node.comfyClass === SPEC) addSpecPanel(node);
    else addResultPanel(node);
  },
  loadedGraphNode: replaceStalePanel,
  beforeConfigureGraph(workflow) {
    noteSizes(workflow);
    followSaveAs(workflow);
  },
  afterConfigureGraph: showOpeningView,
});
