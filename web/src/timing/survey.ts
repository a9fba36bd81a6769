// Finds the videos that a graph makes, and the nodes that timing must be joined to.
import { hasInput, SPEC, widgetOf } from "../comfy/graph";
import { allPlaces, isActive, outputInto, type Place, sourceOf, upstream } from "../comfy/places";
import { knownInput } from "../comfy/values";
import { FAMILIES, type Family, LENGTHS, MIXES_PROMPTS, OTHER_SAMPLERS, RATES, REFUSED } from "./families";
import { carrying, promptsInto, takesText } from "./prompts";

export interface Socket {
  place: Place;
  name: string;
}

export interface Video {
  family: Family;
  samplers: Place[];
  /** The nodes that encode the positive prompt. */
  encoders: Place[];
  /** The samplers, or their guiders, whose model is not yet steered. */
  unpatched: Place[];
  /** The inputs that hold the length and the rate. The first of each is the one that counts. */
  length: Socket[];
  fps: Socket[];
  /** Why sampling would refuse it. */
  refusal?: string;
  /** Missing for a batch, which TSG Retake does not take. */
  decoder?: Place;
  soundDecoder?: Place;
}

export interface Survey {
  videos: Video[];
  /** Why the others cannot be steered. */
  refusals: string[];
  /** Whether some sampler already has a spec. */
  timed: boolean;
}

/** Each node once, although a subgraph may be used several times. */
const distinct = (places: Place[]) => [...new Map(places.map((place) => [place.node, place])).values()];

const has = (places: Place[], { node }: Place) => places.some((place) => place.node === node);

const named = ({ node }: Place) => `“${node.title}” (#${node.id})`;

const addsFrames = ({ node }: Place) =>
  /VFI|RIFE|Interpol|GIMM/i.test(node.type) ||
  ["multiplier", "interpolation_factor", "target_fps"].some((name) => hasInput(node, name));

/** Frame interpolation changes the rate between the sampler and the file, so the file's is not the spec's. */
function ratesOf(sampler: Place, places: Place[]): Socket[] {
  const before = upstream(sampler);
  return Object.entries(RATES).flatMap(([type, name]) =>
    places
      .filter((place) => place.node.type === type && sourceOf(place, name))
      .filter((place) => {
        const picture = upstream(place, carrying("IMAGE", "LATENT"));
        return (
          has(before, place) ||
          (has(picture, sampler) && !picture.some((each) => addsFrames(each) && !has(before, each)))
        );
      })
      .map((place) => ({ place, name })),
  );
}

function familyOf(...sides: Place[][]): Family | undefined {
  const signs = sides
    .flat()
    .flatMap(({ node }) => [
      node.type,
      ...(/Load/i.test(node.type) ? node.inputs.map(({ name }) => `${widgetOf(node, name)?.value}`) : []),
    ]);
  return FAMILIES.find(({ sign }) => signs.some((each) => sign.test(each)));
}

function refusalOf(before: Place[], positive: Place[]): string | undefined {
  for (const [pattern, why] of REFUSED) {
    const place = before.find(({ node }) => pattern.test(node.type));
    if (place) return `${named(place)} ${why}`;
  }
  const mixer = positive.find(({ node }) => MIXES_PROMPTS.test(node.type));
  return mixer && `${named(mixer)} changes the positive prompt, and TSG steers one whole prompt. Remove it.`;
}

function videoOf(sampler: Place, places: Place[]): Video | undefined {
  const guide = outputInto(sampler, "guider")?.place ?? sampler;
  const [latents, models] = [upstream(sampler, carrying("LATENT")), upstream(guide, carrying("MODEL"))];
  const positive = promptsInto(guide, hasInput(guide.node, "positive") ? "positive" : "conditioning", "pos");
  const encoders = distinct(positive.encoders.map(({ place }) => place));
  const family = familyOf(
    models,
    latents,
    encoders.flatMap((encoder) => upstream(encoder, carrying("CLIP"))),
  );
  const length = LENGTHS.flatMap((name) =>
    latents
      .filter((place) => place.node.inputs.some((input) => input.name === name && input.type === "INT"))
      .map((place) => ({ place, name })),
  );
  const isPicture = length[0]
    ? knownInput(length[0].place, length[0].name)?.value === 1
    : latents.some(({ node }) => /^Empty\w*LatentImage/.test(node.type));
  if (!family || isPicture || !outputInto(guide, "model")) return undefined;

  const negative = promptsInto(guide, "negative", "neg").encoders;
  const both = encoders.find(
    (encoder) =>
      !takesText(encoder) ||
      negative.some(
        ({ place, slot }) =>
          place.node === encoder.node &&
          !positive.encoders.some((own) => own.place.node === place.node && own.slot === slot),
      ),
  );
  const unknown =
    encoders.length === 0
      ? `The prompt of ${named(guide)} could not be found.`
      : both && `${named(both)} encodes in a way that TSG cannot follow.`;
  return {
    family,
    samplers: [sampler],
    encoders,
    unpatched: models.some(({ node }) => /^TSG(ModelPatch|Guider)$/.test(node.type)) ? [] : [guide],
    length,
    fps: ratesOf(sampler, places),
    refusal:
      refusalOf([...latents, ...models, ...positive.between, ...encoders], positive.between) ??
      (unknown && `${unknown} Encode the positive prompt with a CLIP Text Encode of its own.`),
  };
}

/** The node that decodes the last of a video's samplers, and whose output is used. */
function decoderOf({ samplers }: Video, type: string, places: Place[]): Place | undefined {
  const stages = (place: Place) =>
    upstream(place, carrying("LATENT")).filter((each) => has(samplers, each)).length;
  return places
    .filter(({ node }) => node.outputs[0]?.type === type && node.outputs[0].links?.length)
    .filter((place) => place.node.inputs.some((input) => input.type === "LATENT") && stages(place) > 0)
    .sort((a, b) => stages(b) - stages(a))[0];
}

function withDecoders(video: Video, places: Place[]): Video {
  const isBatch = video.length.some(({ place }) => Number(knownInput(place, "batch_size")?.value) > 1);
  const decoder = isBatch ? undefined : decoderOf(video, "IMAGE", places);
  return { ...video, decoder, soundDecoder: decoderOf(video, "AUDIO", places) };
}

const hasSpec = (encoder: Place) =>
  upstream(encoder, ({ name }) => name === "clip" || name === "spec").some(({ node }) => node.type === SPEC);

/** Samplers that share a prompt, as two experts or two stages do, make one video. */
export function survey(): Survey {
  const places = allPlaces().filter(
    (place) => isActive(place) && !place.node.isVirtualNode && !place.node.isSubgraphNode(),
  );
  const found = places.flatMap(
    (place) => (hasInput(place.node, "latent_image") && videoOf(place, places)) || [],
  );
  const videos: Video[] = [];
  for (const video of found.filter(({ encoders }) => !encoders.some(hasSpec))) {
    const same = videos.find(({ encoders }) => video.encoders.some((encoder) => has(encoders, encoder)));
    if (!same) videos.push(video);
    else {
      for (const part of ["samplers", "encoders", "unpatched"] as const)
        same[part] = distinct([...same[part], ...video[part]]);
      same.refusal ??= video.refusal;
    }
  }
  const others = places.filter(({ node }) => OTHER_SAMPLERS.test(node.type));
  return {
    videos: videos.filter(({ refusal }) => !refusal).map((video) => withDecoders(video, places)),
    refusals: [
      ...videos.flatMap(({ refusal }) => refusal ?? []),
      ...others.map(
        (place) => `${named(place)} samples in its own way, which TSG cannot steer. Use ComfyUI's samplers.`,
      ),
    ],
    timed: places.some(({ node }) => node.type === SPEC),
  };
}
