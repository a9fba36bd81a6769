// Gives a new spec the video's length and rate, by wire wherever one can be laid, so that neither goes stale.
import { linkInto, widgetOf } from "../comfy/graph";
import { outputInto, type Place, upstream } from "../comfy/places";
import { knownInput } from "../comfy/values";
import type { Socket, Video } from "./survey";
import { feed, setValue, shareWire, wireAcross } from "./wiring";

/** Whether a wire from there to the spec would run in a circle. */
const followsPrompt = (origin: Place, { encoders }: Video) =>
  upstream(origin).some(({ node }) => encoders.some((encoder) => encoder.node === node));

/** False if no wire can keep them in step. */
function synchronise(spec: Place, name: "length" | "fps", video: Video, sockets: Socket[]): boolean {
  const [first] = sockets;
  if (!first) return false;
  const { place } = first;
  const [value, origin] = [knownInput(place, first.name)?.value, outputInto(place, first.name)?.place];
  setValue(spec.node, name, value);
  if (origin) return !followsPrompt(origin, video) && feed(place, first.name, spec, name);
  if (place.node.graph === spec.node.graph && shareWire(place.node, first.name, spec.node, name)) return true;
  for (const socket of sockets) {
    const isTyped = socket === first || !linkInto(socket.place.node, socket.name);
    if (isTyped && knownInput(socket.place, socket.name)?.value === value)
      wireAcross(spec, spec.node.findOutputSlot(name), socket.place, socket.name);
  }
  return true;
}

function takeLengthFromLatent(spec: Place, video: Video): boolean {
  const isFree = (sampler: Place) => {
    const origin = outputInto(sampler, "latent_image")?.place;
    return origin && !followsPrompt(origin, video);
  };
  const first = video.samplers.find(isFree);
  return first !== undefined && feed(first, "latent_image", spec, "latent");
}

/** Returns what the user must be asked. */
export function giveFacts(spec: Place, video: Video): string[] {
  const { model, fps, fixedRate } = video.family;
  setValue(spec.node, "model", model);
  setValue(spec.node, "fps", fps);
  const rates = video.fps.filter(({ place, name }) => !fixedRate || knownInput(place, name)?.value === fps);
  const questions = [];
  if (!synchronise(spec, "length", video, video.length) && !takeLengthFromLatent(spec, video))
    questions.push("The video's length could not be read: type its frames in Temporal Spec's length.");
  if (!synchronise(spec, "fps", video, rates) && !fixedRate)
    questions.push(
      `The rate before any frame interpolation could not be read, so fps is the model's own, ${widgetOf(spec.node, "fps")?.value}. Change it if the video plays faster or slower.`,
    );
  return questions;
}
