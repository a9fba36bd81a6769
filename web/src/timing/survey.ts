// Finds the videos that a graph makes, and the nodes that timing must be joined to.
import { hasInput, SPEC } from "../comfy/graph";
import { allPlaces, idOf, isActive, outputInto, type Place, sourceOf, upstream } from "../comfy/places";
import { FAMILIES, type Family, FOLLOWERS } from "./families";

export interface Socket {
  place: Place;
  name: string;
}

export interface Video {
  family: Family;
  /** The nodes that encode the positive prompt. */
  encoders: Place[];
  /** The samplers, or their guiders, whose model is not yet steered. */
  unpatched: Place[];
  /** The inputs that hold the length and the rate. The first of each is the one that counts. */
  length: Socket[];
  fps: Socket[];
}

export interface Survey {
  videos: Video[];
  /** Whether some sampler already has a spec. */
  timed: boolean;
}

/** Wires that hold something else than their type says, as a switch's do, are followed too. */
const carrying =
  (type: string) =>
  ({ name, type: own }: { name: string; type: unknown }) =>
    own === type || name === "on_true" || name === "on_false";

const isEncoder = ({ node }: Place) =>
  hasInput(node, "clip") && (hasInput(node, "text") || hasInput(node, "prompt"));

/** The encoders behind an input. A node that passes on a positive and a negative keeps them apart by name. */
function encodersInto(place: Place, name: string, seen = new Set<string>()): Place[] {
  const output = outputInto(place, name);
  const key = output && `${idOf(output.place)} ${output.slot}`;
  if (!output || !key || seen.has(key)) return [];
  seen.add(key);
  if (isEncoder(output.place)) return [output.place];
  const { node } = output.place;
  const inputs = node.inputs.filter(carrying("CONDITIONING")).map((input) => input.name);
  const same = inputs.filter((input) => input === node.outputs[output.slot]?.name);
  return (same.length > 0 ? same : inputs).flatMap((input) => encodersInto(output.place, input, seen));
}

/** Each node once, although a subgraph may be used several times. */
const distinct = (places: Place[]) => [...new Map(places.map((place) => [place.node, place])).values()];

function followers(output: "length" | "fps", places: Place[]): Socket[] {
  return Object.entries(FOLLOWERS[output]).flatMap(([type, name]) =>
    places
      .filter((place) => place.node.type === type && sourceOf(place, name))
      .map((place) => ({ place, name })),
  );
}

/** Frame interpolation changes the rate between the sampler and the file, so the file's is not the spec's. */
const keepsRate = ({ node }: Place) => !/VFI|RIFE|Interpol/i.test(node.type);

function videoOf(sampler: Place, places: Place[]): Video | undefined {
  const guide = outputInto(sampler, "guider")?.place ?? sampler;
  const latents = upstream(sampler, carrying("LATENT"));
  const latent = latents.find(({ node }) => hasInput(node, "length"));
  const family = FAMILIES.find(
    ({ latent: pattern, needs }) =>
      latent && pattern.test(latent.node.type) && (!needs || latents.some(({ node }) => node.type === needs)),
  );
  const encoders = encodersInto(guide, hasInput(guide.node, "positive") ? "positive" : "conditioning");
  if (!latent || !family || encoders.length === 0 || !outputInto(guide, "model")) return undefined;

  const steered = upstream(guide, carrying("MODEL")).some(({ node }) =>
    /^TSG(ModelPatch|Guider)$/.test(node.type),
  );
  const savers = followers("fps", places)
    .map(({ place }) => place)
    .filter((saver) =>
      upstream(saver, (_, place) => keepsRate(place)).some(({ node }) => node === sampler.node),
    );
  const around = distinct([...upstream(sampler), ...savers]);
  return {
    family,
    encoders,
    unpatched: steered ? [] : [guide],
    length: [{ place: latent, name: "length" }, ...followers("length", latents)],
    fps: followers("fps", around),
  };
}

const hasSpec = (encoder: Place) =>
  upstream(encoder, ({ name }) => name === "clip" || name === "spec").some(({ node }) => node.type === SPEC);

/** Samplers that share a prompt, as two experts or two stages do, make one video. */
export function survey(): Survey {
  const places = allPlaces().filter((place) => isActive(place) && !place.node.isVirtualNode);
  const found = places.flatMap(
    (place) => (hasInput(place.node, "latent_image") && videoOf(place, places)) || [],
  );
  const videos: Video[] = [];
  for (const video of found.filter(({ encoders }) => !encoders.some(hasSpec))) {
    const same = videos.find(({ encoders }) =>
      encoders.some(({ node }) => video.encoders.some((other) => other.node === node)),
    );
    if (!same) videos.push(video);
    else {
      same.encoders = distinct([...same.encoders, ...video.encoders]);
      same.unpatched = distinct([...same.unpatched, ...video.unpatched]);
    }
  }
  return { videos, timed: places.some(({ node }) => node.type === SPEC) };
}
