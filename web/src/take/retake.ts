// Retakes a span from the timeline. It is all done on the graph, where it can be seen, saved and undone.
import { app } from "comfyui/app";
import { asOneStep, checkpoint, toast, type Widget, widgetOf } from "../comfy/graph";
import { allPlaces, isActive, outputInto, type Place, placeAt, sourceOf, upstream } from "../comfy/places";
import { usersOf } from "../comfy/spec-inputs";
import { lineage } from "../results/changes";
import type { Job } from "../results/protocol";
import { takeOf } from "../results/store";
import { addRetake, RETAKE } from "../timing/checking";
import { feed, setValue } from "../timing/wiring";

const TRIES = 2;
/** The property of TSG Retake that holds what "New take" puts back. */
const BEFORE = "tsg_before_retaking";
const CHECKING = ["frames", "unclear", "tolerance", "questions"];

/** An input that changes at each run, and that has been set to the take's value. */
interface Pinned {
  id: string;
  name: string;
  was: unknown;
  pinned: unknown;
  control?: unknown;
}

interface Before {
  tries: unknown;
  inputs: Pinned[];
}

function retakerOf(spec: Place): Place | undefined {
  const retakers = allPlaces().filter((place) => place.node.type === RETAKE && isActive(place));
  return usersOf(spec, retakers).at(-1);
}

export function retaking(spec: Place): string {
  const retaker = retakerOf(spec);
  return String((retaker && widgetOf(retaker.node, "span")?.value) ?? "").trim();
}

/** The widget in which an input is typed, and the one that changes it after each run. */
function widgetsOf(id: string, name: string): { typed?: Widget; control?: Widget } {
  const place = placeAt(id);
  const source = place && sourceOf(place, name);
  if (!place || !source || !("widget" in source)) return {};
  const widgets = [source.widget, widgetOf(place.node, name)];
  const controls = widgets.flatMap((widget) => widget?.linkedWidgets?.slice(0, 1) ?? []);
  return { typed: source.widget, control: controls.find(({ value }) => value !== "fixed") ?? controls[0] };
}

/** The take is not outdated, so all that differs from its job is a seed or a wildcard. */
function pin(job: Job, source: string): Pinned[] {
  return [...lineage(job, source)].flatMap((id) =>
    Object.entries(job.graph[id]?.inputs ?? {}).flatMap(([name, pinned]) => {
      const { typed, control } = typeof pinned === "object" ? {} : widgetsOf(id, name);
      const changes = control && control.value !== "fixed";
      if (!typed || (typed.value === pinned && !changes)) return [];
      const before = { id, name, was: typed.value, pinned, control: control?.value };
      typed.value = pinned as Widget["value"];
      if (control) control.value = "fixed";
      return [before];
    }),
  );
}

/** For a graph whose take was checked by another node. The new one checks in the same way. */
function addRetaker(spec: Place, checker: Place): Place | undefined {
  const pictures = upstream(checker, ({ type }) => type === "IMAGE" || type === "VIDEO");
  const judge = pictures.find((place) => outputInto(place, "labeller"));
  const maker = pictures.find(
    ({ node }) => node.outputs[0]?.type === "IMAGE" && node.type !== "TSGLongVideo",
  );
  if (!judge || !maker || !upstream(maker).some(({ node }) => node === spec.node)) return undefined;
  const retaker = addRetake(maker, spec);
  for (const name of ["labeller", "speech_model", "profile"]) feed(judge, name, retaker, name);
  for (const name of CHECKING) setValue(retaker.node, name, widgetOf(judge.node, name)?.value);
  return retaker;
}

export function retake(spec: Place, span: string): void {
  const { notice, job, outdated } = takeOf(spec) ?? {};
  const checker = notice && placeAt(notice.source);
  if (!checker || !job || outdated) return;
  checkpoint();
  const isSet = asOneStep(() => {
    const inputs = pin(job, notice.source);
    const { node } = retakerOf(spec) ?? addRetaker(spec, checker) ?? {};
    if (!node) return false;
    const tries = widgetOf(node, "tries")?.value;
    const before = (node.properties[BEFORE] as Before | undefined) ?? { tries, inputs: [] };
    node.properties[BEFORE] = { ...before, inputs: [...before.inputs, ...inputs] };
    // The steps that made the take that is shown come first.
    const steps = tries ? retaking(spec) || "failing" : "";
    setValue(node, "span", steps ? `${steps}; ${span}` : span);
    setValue(node, "tries", tries || TRIES);
    return true;
  });
  if (isSet) void app.queuePrompt(0, 1);
  else
    toast(
      "warn",
      "Nothing here can retake it",
      "Put TSG Retake after VAE Decode, and give it this take as its video.",
    );
}

export function endRetaking(spec: Place): void {
  const node = retakerOf(spec)?.node;
  if (!node) return;
  checkpoint();
  asOneStep(() => {
    const before = node.properties[BEFORE] as Before | undefined;
    for (const { id, name, was, pinned, control } of before?.inputs ?? []) {
      const widgets = widgetsOf(id, name);
      if (widgets.typed && widgets.typed.value === pinned) widgets.typed.value = was as Widget["value"];
      if (widgets.control && control) widgets.control.value = control as Widget["value"];
    }
    setValue(node, "span", "");
    setValue(node, "tries", before?.tries);
    node.properties[BEFORE] = undefined;
  });
}
