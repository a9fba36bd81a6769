// The command that adds timing to a stock graph, as one step of the undo history.
import { app } from "comfyui/app";
import { EDITOR_SIZE, openTimeline } from "../comfy/docks";
import {
  asOneStep,
  checkpoint,
  type Graph,
  type GraphNode,
  linkInto,
  SPEC,
  toast,
  widgetOf,
} from "../comfy/graph";
import { showArea } from "../comfy/opening";
import { allPlaces, outputInto, type Place, sourceOf, upstream } from "../comfy/places";
import { promptInput, promptOf, readInputs } from "../comfy/spec-inputs";
import { fetchView } from "../server";
import { addChecking } from "./checking";
import { giveFacts } from "./facts";
import { survey, type Video } from "./survey";
import { addNode, feed, promote, setValue, shareWire, takeOverOutput, wire, wireAcross } from "./wiring";

const RESULT_ROOM = 140;
const NODE_IN_VIEW = 260;

const graphOf = ({ node }: Place) => node.graph as Graph;

/** Puts TSG Text Encode in the place of a stock text encoder, and returns it. */
function replaceEncoder(encoder: Place): GraphNode {
  const old = encoder.node;
  const node = addNode(graphOf(encoder), "TSGTextEncode", old.pos);
  setValue(node, "prompt", widgetOf(old, "text")?.value);
  feed(encoder, "clip", { node, host: encoder.host }, "clip");
  shareWire(old, "text", node, "prompt");
  takeOverOutput(old, node);
  Object.assign(node, { pos: [...old.pos], color: old.color, bgcolor: old.bgcolor });
  node.setSize([...old.size]);
  graphOf(encoder).remove(old);
  return node;
}

/** A node that does more than encode stays, and gets the spec through its text encoder. */
function attachToEncoder(encoder: Place): GraphNode {
  const node = addNode(graphOf(encoder), "TSGAttachSpec", encoder.node.pos);
  feed(encoder, "clip", { node, host: encoder.host }, "clip");
  wireAcross({ node }, 0, encoder, "clip");
  return node;
}

/** Passes an encoder's prompt through the spec, which reads its beats. False if that cannot be wired. */
function passPrompt(spec: Place, encoder: Place): boolean {
  const name = promptInput(encoder);
  if (encoder.node.graph !== spec.node.graph) return false;
  const origin = outputInto(encoder, name)?.place;
  if (origin && upstream(origin).some(({ node }) => node === spec.node)) return false;
  if (!shareWire(encoder.node, name, spec.node, "prompt"))
    setValue(spec.node, "prompt", widgetOf(encoder.node, name)?.value);
  return Boolean(wire(spec.node, "prompt", encoder.node, name));
}

/** Whether two encoders are fed by one and the same prompt. */
function sharePrompt(a: Place, b: Place): boolean {
  const [one, other] = [a, b].map((place) => sourceOf(place, promptInput(place)));
  if (!one || !other) return false;
  if ("slot" in one) return "slot" in other && one.place.node === other.place.node && one.slot === other.slot;
  return "widget" in other && one.widget === other.widget;
}

/** One patch for each model: two experts get two, and two stages of one model share one. */
function patchModels(guides: Place[]): void {
  const patches = new Map<string, GraphNode>();
  for (const guide of guides) {
    const link = linkInto(guide.node, "model");
    const key = `${graphOf(guide).id} ${link?.origin_id} ${link?.origin_slot}`;
    let patch = patches.get(key);
    if (!patch) {
      patch = addNode(graphOf(guide), "TSGModelPatch", guide.node.pos, RESULT_ROOM);
      setValue(patch, "mode", "planned");
      feed(guide, "model", { node: patch, host: guide.host }, "model");
      patches.set(key, patch);
    }
    wireAcross({ node: patch }, 0, guide, "model");
  }
}

interface Added {
  spec: Place;
  cautions: string[];
}

function addTo(video: Video, _: number, all: Video[]): Added {
  const encoder = video.encoders[0] as Place;
  const { nodes } = graphOf(encoder);
  const left = Math.min(...nodes.map(({ pos }) => pos[0])) - EDITOR_SIZE.width - 80;
  const point = encoder.host ? encoder.node.pos : [left, encoder.node.pos[1]];
  const spec = { node: addNode(graphOf(encoder), SPEC, point), host: encoder.host };
  setValue(spec.node, "text", "");
  const cautions = giveFacts(spec, video);
  if (!video.encoders.every(promptOf))
    cautions.push("The prompt is made as the graph runs, and is read then.");
  const isOnePrompt = video.encoders.every((other) => sharePrompt(encoder, other));
  const passed = video.encoders.map((place) => {
    const isStock = place.node.type === "CLIPTextEncode";
    const taker = { node: isStock ? replaceEncoder(place) : attachToEncoder(place), host: place.host };
    wireAcross(spec, 0, taker, "spec");
    return isStock ? taker : place;
  });
  const [first, ...others] = passed as [Place, ...Place[]];
  if (isOnePrompt && passPrompt(spec, first)) {
    for (const other of others.filter(({ node }) => node.graph === spec.node.graph))
      wire(spec.node, "prompt", other.node, promptInput(other));
  } else {
    cautions.push("The prompt could not be wired through the spec, so its own shots and times are not read.");
  }
  patchModels(video.unpatched);
  addChecking(video, spec, all.length === 1);
  if (!video.decoder)
    cautions.push("No checker was added. Put Spec Checker, or TSG Pick Best for a batch, after VAE Decode.");
  promote(spec, "text", "timing");
  return { spec, cautions };
}

function addToAll(videos: Video[]): Added[] {
  // ComfyUI may reset a promoted value when the wire behind it is moved.
  const promoted = allPlaces()
    .filter(({ node }) => node.isSubgraphNode())
    .flatMap(({ node }) => (node.widgets ?? []).map(({ name, value }) => ({ node, name, value })));
  const added = videos.map(addTo);
  for (const { node, name, value } of promoted)
    if (widgetOf(node, name)?.value !== value) setValue(node, name, value);
  return added;
}

/** Shows the new timeline: on its node or, from outside a subgraph, under the node that holds it. */
function reveal(spec: Place): void {
  let shown = spec;
  while (shown.host && shown.node.graph !== app.canvas.graph) shown = shown.host;
  if (shown.node.graph !== app.canvas.graph) return;
  const [[x, y], [width, height]] = [shown.node.pos, shown.node.size];
  if (shown === spec) return showArea([x, y - 40, 2 * width, height + 60]);
  openTimeline(spec);
  showArea([
    x,
    y + height - NODE_IN_VIEW,
    EDITOR_SIZE.width,
    NODE_IN_VIEW + EDITOR_SIZE.height + RESULT_ROOM,
  ]);
}

/** What is left to do before the graph can run. */
async function stepsLeft(spec: Place): Promise<string[]> {
  const { text, prompt, length, fps, model, note } = readInputs(spec);
  const view = await fetchView({ text, prompt: prompt.text, length, fps, model }).catch(() => undefined);
  if (view?.status.kind === "ok" || (view?.bars.length && note)) return [];
  if (view?.bars.length) return [`${view.status.message}: the timeline says how to mend it.`];
  return [
    "Say when things happen: start each beat with its time, as in “2-4s: a cat walks in”, or drag on the timeline.",
  ];
}

export async function addTiming(): Promise<void> {
  const { videos, refusals, timed } = survey();
  if (videos.length === 0) {
    if (refusals.length > 0)
      return toast("warn", "This graph cannot be timed", `${refusals[0]} Nothing was changed.`);
    if (timed) return toast("info", "This graph already has timing", "Edit it on its Temporal Spec node.");
    const wanted = "a sampler that is not bypassed, with a Wan, LTX-2 or MiniMax H3 model";
    return toast("warn", "No video to add timing to", `TSG looks for ${wanted}. Nothing was changed.`);
  }
  checkpoint();
  try {
    const added = asOneStep(() => addToAll(videos));
    if (added[0]) reveal(added[0].spec);
    const left = (await Promise.all(added.map(({ spec }) => stepsLeft(spec)))).flat();
    const cautions = new Set([...left, ...added.flatMap((result) => result.cautions), ...refusals]);
    const next = "The first run downloads the checker's model, about 9 GB. One undo takes all this out.";
    const summary = left.length > 0 || refusals.length > 0 ? "Almost ready to run" : "Timing added";
    toast(cautions.size > 0 ? "warn" : "success", summary, [...cautions, next].join(" "));
  } catch (error) {
    toast("error", "Timing could not be added", `${error} Undo takes out whatever was changed.`);
  }
}
