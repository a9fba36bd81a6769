// What the graph around a Temporal Spec tells its editor.
import { lastOutput } from "../results/store";
import type { Inputs, Prompt } from "../spec/host";
import { hasInput, linkInto, type Widget, widgetOf } from "./graph";
import { allPlaces, idOf, isActive, isWithin, outputInto, type Place, sourceOf, upstream } from "./places";
import { knownInput } from "./values";

/** The widget that stores the spec: the node's own or, if that is promoted, a subgraph node's. */
export function textWidget(spec: Place): Widget | undefined {
  const source = sourceOf(spec, "text");
  return source && "widget" in source && isWithin(idOf(spec), idOf(source.place)) ? source.widget : undefined;
}

/** The nodes that take this spec, straight from it or through nodes that pass a spec on. */
export function usersOf(spec: Place, places: Place[]): Place[] {
  const id = idOf(spec);
  return places
    .filter((place) => hasInput(place.node, "spec"))
    .filter((place) => upstream(place, ({ name }) => name === "spec").some((other) => idOf(other) === id));
}

/** The input that holds a node's prompt. */
export const promptInput = ({ node }: Place) =>
  hasInput(node, "prompt") || widgetOf(node, "prompt") ? "prompt" : "text";

export function promptOf(place: Place): Prompt | undefined {
  const known = knownInput(place, promptInput(place));
  if (typeof known?.value !== "string") return undefined;
  const { value, widget } = known;
  return { text: value, write: widget && ((text) => (widget.value = text)) };
}

function ownPrompt(spec: Place, lastRun: unknown): Inputs["prompt"] {
  const passesOn = spec.node.outputs.some(({ name, links }) => name === "prompt" && links?.length);
  const wired = passesOn || linkInto(spec.node, "prompt") !== undefined;
  return { ...(promptOf(spec) ?? { text: String(lastRun ?? "") }), wired };
}

function promptsOf(users: Place[], places: Place[]): Prompt[] | undefined {
  const attached = new Set(users.filter(({ node }) => node.type === "TSGAttachSpec").map(idOf));
  const encoders = users.filter(({ node }) => node.type === "TSGTextEncode");
  for (const place of attached.size ? places : []) {
    const clip = outputInto(place, "clip");
    if (clip && attached.has(idOf(clip.place))) encoders.push(place);
  }
  const prompts = encoders.map(promptOf);
  return prompts.length > 0 && prompts.every((prompt) => prompt !== undefined) ? prompts : undefined;
}

function chainOf(users: Place[]): Inputs["chain"] {
  const chain = users.find(({ node }) => node.type === "TSGChain");
  if (!chain) return undefined;
  const ran = lastOutput(chain, "tsg_chain") as Record<string, number> | undefined;
  const read = (name: string) => Number(knownInput(chain, name)?.value ?? ran?.[name]);
  const [clip_length, overlap] = [read("clip_length"), read("overlap")];
  return Number.isInteger(clip_length + overlap) ? { clip_length, overlap } : undefined;
}

export function readInputs(spec: Place): Inputs {
  const lastRun = lastOutput(spec, "tsg_spec") as Record<string, unknown> | undefined;
  const notes: string[] = [];

  const read = (name: string) => {
    const known = name === "length" && linkInto(spec.node, "latent") ? undefined : knownInput(spec, name);
    if (known) return known.value;
    const shown = lastRun?.[name] ?? widgetOf(spec.node, name)?.value;
    notes.push(
      `${name} is computed upstream: drawn as ${shown}, ${lastRun ? "from the last run" : "until a run"}.`,
    );
    return shown;
  };

  const linked = !textWidget(spec);
  const text = knownInput(spec, "text")?.value;
  if (linked && text !== undefined) notes.push("The text is linked: edit it at its source.");
  else if (linked)
    notes.push(
      lastRun ? "The text is linked: this is the last run's." : "The text is linked: run to see it.",
    );
  const prompt = ownPrompt(spec, lastRun?.prompt);
  if (!prompt.write)
    notes.push(
      `The prompt is made as the graph runs: ${lastRun ? "this is the last run's" : "run to see it"}.`,
    );
  const places = allPlaces().filter((place) => isActive(place) && !place.node.isVirtualNode);
  const users = usersOf(spec, places);
  const length = Number(read("length"));
  return {
    text: String(text ?? lastRun?.text ?? ""),
    length,
    fps: Number(read("fps")),
    duration: Number(read("duration")) || undefined,
    model: String(read("model")),
    prompt,
    prompts: promptsOf(users, places),
    chain: chainOf(users),
    linked,
    note: notes.join(" "),
  };
}
