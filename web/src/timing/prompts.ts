// Follows a sampler's conditioning back to the nodes that encode its prompt.
import { hasInput } from "../comfy/graph";
import { idOf, type Output, outputInto, type Place } from "../comfy/places";

type Input = { name: string; type: unknown };
type Role = "pos" | "neg";

/** A wire of a switch or a reroute may hold anything, and so may a bundle, such as a context or a pipe. */
const mayHoldAnything = ({ name, type }: Input) =>
  type === "*" || /^on_(true|false)$/.test(name) || /MATCHTYPE|CONTEXT|PIPE|BUS/i.test(`${type}`);

export const carrying =
  (...types: string[]) =>
  (input: Input) =>
    types.includes(`${input.type}`) || mayHoldAnything(input);

const roleOf = (name = "") => /pos(?=itive|$|_)|neg/i.exec(name)?.[0].toLowerCase() as Role | undefined;

const isEncoder = ({ node }: Place) =>
  node.inputs.some(({ type }) => type === "CLIP") &&
  node.outputs.some(({ type }) => type === "CONDITIONING") &&
  !node.inputs.some(({ type }) => type === "CONDITIONING");

export const takesText = ({ node }: Place) => hasInput(node, "text") || hasInput(node, "prompt");

export interface Prompts {
  encoders: Output[];
  /** The nodes on the way. */
  between: Place[];
}

/** A node that passes on both prompts keeps them apart by name, and a bundle carries the name on. */
export function promptsInto(
  place: Place,
  name: string,
  role: Role,
  found: Prompts = { encoders: [], between: [] },
): Prompts {
  const output = outputInto(place, name);
  if (!output || found.between.some((other) => idOf(other) === idOf(output.place))) return found;
  const { node } = output.place;
  if (isEncoder(output.place)) return { ...found, encoders: [...found.encoders, output] };
  if (node.type === "ConditioningZeroOut") return found;
  const wanted = roleOf(node.outputs[output.slot]?.name) ?? role;
  const inputs = node.inputs.filter(
    (input) => carrying("CONDITIONING")(input) && outputInto(output.place, input.name),
  );
  const named = inputs.filter((input) => roleOf(input.name) === wanted);
  return (named.length > 0 ? named : inputs.filter((input) => !roleOf(input.name))).reduce(
    (so, input) => promptsInto(output.place, input.name, wanted, so),
    { ...found, between: [...found.between, output.place] },
  );
}
