// Compares the graph that a job ran with the graph on screen.
import { SPEC, widgetOf } from "../comfy/graph";
import { idOf, isActive, outputInto, type Place, placeAt, sourceOf } from "../comfy/places";
import { WILDCARD } from "../comfy/wildcards";
import type { Job } from "./protocol";

const escaped = (text: string) => text.replace(/[^\w\s]/g, "\\$&");

/** Whether a typed text may have been queued as `sent`: without its comments, and with its wildcards chosen. */
function mayBecome(typed: string, sent: string): boolean {
  const bare = (text: string) => text.replace(/\/\*[^]*?\*\/|\/\/.*|\\(?=[{}|])/g, "");
  let depth = 0;
  const pattern = bare(typed).replace(/[^]/g, (character) => {
    if (character === "{") return (depth++, "\\{?(?:");
    if (character === "}" && depth > 0) return (depth--, ")\\}?");
    return character === "|" && depth > 0 ? "|" : escaped(character);
  });
  return new RegExp(`^${pattern}${")".repeat(depth)}$`).test(bare(sent));
}

const linkOf = (value: unknown) => (Array.isArray(value) ? { id: `${value[0]}`, slot: value[1] } : undefined);

/** The ids of a node of the job and of all before it. */
export function lineage({ graph }: Job, start: string): Set<string> {
  const found = new Set([start]);
  for (const id of found) {
    for (const link of Object.values(graph[id]?.inputs ?? {}).map(linkOf)) if (link) found.add(link.id);
  }
  return found;
}

/** Seeds, and whatever else ComfyUI is set to change after each run, leave a result as true as it was. */
function changesByItself({ node }: Place, name: string): boolean {
  const control = widgetOf(node, name)?.linkedWidgets?.[0];
  return name.includes("seed") || (control !== undefined && control.value !== "fixed");
}

function inputChanged(place: Place, name: string, then: unknown): boolean {
  const [link, now] = [linkOf(then), sourceOf(place, name)];
  if (now && "slot" in now) return link?.id !== idOf(now.place) || link.slot !== now.slot;
  if (link) return true;
  const value = now?.widget.value;
  if (typeof value !== typeof then || typeof value === "object" || changesByItself(place, name)) return false;
  if (value === then) return false;
  if (place.node.type === SPEC && name === "text")
    return !(WILDCARD.test(`${value}`) && mayBecome(`${value}`, `${then}`));
  return typeof value !== "string" || !mayBecome(value, `${then}`);
}

function nodeChanged({ graph }: Job, id: string): boolean {
  const [place, then] = [placeAt(id), graph[id]];
  if (!place || !then || !isActive(place) || place.node.comfyClass !== then.class_type) return true;
  return (
    Object.entries(then.inputs).some(([name, value]) => inputChanged(place, name, value)) ||
    place.node.inputs.some(({ name }) => !(name in then.inputs) && outputInto(place, name))
  );
}

export const changedSince = (job: Job, id: string) =>
  [...lineage(job, id)].some((earlier) => nodeChanged(job, earlier));
