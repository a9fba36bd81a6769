// Adds the nodes that come after the picture is decoded: the check, and the long video.
import type { Graph } from "../comfy/graph";
import type { Place } from "../comfy/places";
import type { Video } from "./survey";
import { addNode, setValue, takeOverOutput, wire, wireAcross } from "./wiring";

export const RETAKE = "TSGRetake";

/** Puts a node on the way out of another's first output, which are its images. */
function addAfter(maker: Place, type: string, spec: Place): Place {
  const added = { node: addNode(maker.node.graph as Graph, type, maker.node.pos), host: maker.host };
  takeOverOutput(maker.node, added.node);
  wireAcross(maker, 0, added, "images");
  wireAcross(spec, 0, added, "spec");
  return added;
}

/** It only checks, until a retake is asked for. */
export function addRetake(maker: Place, spec: Place): Place {
  const retaker = addAfter(maker, RETAKE, spec);
  setValue(retaker.node, "tries", 0);
  return retaker;
}

export function addChecking({ decoder, soundDecoder }: Video, spec: Place, mayGoLong: boolean): void {
  if (!decoder) return;
  const retaker = addRetake(decoder, spec);
  const { node } = retaker;
  const load = (type: string, input: string) => {
    const loader = { node: addNode(node.graph as Graph, type, node.pos), host: retaker.host };
    wireAcross(loader, 0, retaker, input);
  };
  load("TSGLoadVLM", "labeller");
  const last = mayGoLong ? addAfter(retaker, "TSGLongVideo", spec).node : node;
  if (!soundDecoder) return;
  load("TSGLoadSpeechModel", "speech_model");
  // From another subgraph, the sound is passed on as the graph is queued.
  if (soundDecoder.node.graph === node.graph) takeOverOutput(soundDecoder.node, last, 1);
  wireAcross(soundDecoder, 0, retaker, "audio");
  if (last !== node) wire(node, "audio", last, "audio");
}
