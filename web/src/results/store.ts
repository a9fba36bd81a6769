// The open workflow's results. The server keeps them, so they outlast a reload; the workflow stores none.
import { app } from "comfyui/app";
import { toast } from "../comfy/graph";
import { allPlaces, idOf, isWithin, type Place, placeAt } from "../comfy/places";
import { changedSince, lineage } from "./changes";
import type { Clips, Job, Jobs, Message, Notice, Take } from "./protocol";

export interface Result<Kind = Message | Clips> {
  notice: Notice<Kind>;
  job?: Job;
  /** The graph has changed since, or a newer job has yet to get this far. */
  outdated: boolean;
  /** Its job is still running. */
  live: boolean;
  /** The title of its node, where it is shown on another. */
  from?: string;
}

const NO_JOBS: Jobs = { running: null, finished: null, earlier: [] };
const TIMEOUT_MS = 15_000;

let fetched = { workflow: "", jobs: NO_JOBS };
let wanted = true;
let asking = false;
type AnyResult = Result<Message | Clips | Take>;
const isTake = (result: AnyResult): result is Result<Take> => result.notice.kind === "take";
const isVerdict = ({ notice }: AnyResult) => notice.kind === "clips" || notice.kind === "take";
let current: Result[] = [];
let takes: Result<Take>[] = [];

const jobs = () => (fetched.workflow === app.rootGraph.id ? fetched.jobs : NO_JOBS);

async function ask(): Promise<void> {
  const workflow = app.rootGraph.id;
  [asking, wanted] = [true, false];
  const reply = await app.api
    .fetchApi(`/tsg/results?${new URLSearchParams({ workflow })}`, {
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
    .then((response): Promise<Jobs> | undefined => (response.ok ? response.json() : undefined))
    .catch(() => undefined); // The server announces itself when it is back.
  fetched = { workflow, jobs: reply ?? jobs() };
  asking = false;
}

function resultsOf(job: Job | null, live: boolean): AnyResult[] {
  if (!job) return [];
  const sources = new Set(job.notices.map(({ source }) => source));
  const changed = new Set([...sources].filter((source) => changedSince(job, source)));
  return job.notices
    .filter(({ node }) => placeAt(node)?.node.comfyClass === job.graph[node]?.class_type)
    .map((notice) => ({ notice, job, outdated: changed.has(notice.source), live }));
}

/** Why our nodes kept the graph from being queued. ComfyUI repeats the reason for each input. */
function rejections(): Result[] {
  return Object.entries(app.lastNodeErrors ?? {})
    .filter(([node, { class_type }]) => class_type.startsWith("TSG") && placeAt(node))
    .flatMap(([node, { errors }]) =>
      errors.map(({ type, message, details }) => {
        const reason =
          type === "custom_validation_failed" ? details.replace(/^\S+ - /, "") : `${message}: ${details}`;
        const notice: Notice = { kind: "error", text: reason, node, source: node };
        return { notice, outdated: false, live: false };
      }),
    );
}

/** Brings the results up to date with the server and the graph. Called once in every poll. */
export function updateResults(): void {
  const behind = wanted || fetched.workflow !== app.rootGraph.id;
  if (behind && !asking && allPlaces().some(({ node }) => node.type.startsWith("TSG"))) void ask();
  const { running, finished, earlier } = jobs();
  const now = resultsOf(running, true);
  const before = [finished, ...earlier].flatMap((job) => resultsOf(job, false));
  // In a queue of several jobs, a verdict would otherwise go the moment that it came.
  const meanwhile = before
    .filter(isVerdict)
    .filter(
      ({ notice }) =>
        !now.some((other) => other.notice.node === notice.node && other.notice.kind === notice.kind),
    )
    .map((result) => ({ ...result, outdated: true }));
  const all = [...rejections(), ...(running ? [...now, ...meanwhile] : before)];
  takes = all.filter(isTake);
  current = all.filter((result): result is Result => !isTake(result));
}

/** Save As gives a workflow a new id. Its results go with it. */
export function followSaveAs(opening: { id?: string; nodes: unknown }): void {
  const { workflow: workflows } = app.extensionManager as {
    workflow?: { activeWorkflow?: { activeState?: typeof opening } };
  };
  const left = workflows?.activeWorkflow?.activeState;
  const [workflow, copy] = [left?.id, opening.id];
  if (
    !workflow ||
    !copy ||
    workflow === copy ||
    JSON.stringify(left?.nodes) !== JSON.stringify(opening.nodes)
  )
    return;
  void app.api
    .fetchApi(`/tsg/results/copy?${new URLSearchParams({ workflow, copy })}`, { method: "POST" })
    .finally(() => (wanted = true));
}

/** The take to show on a spec's timeline: that of the last checker on the way, if several have one. */
export function takeOf(spec: Place): Result<Take> | undefined {
  const rank = ({ notice, job, outdated }: Result<Take>) =>
    (outdated ? 0 : 1e6) + (job ? lineage(job, notice.source).size : 0);
  return takes.filter(({ notice }) => notice.node === idOf(spec)).sort((a, b) => rank(b) - rank(a))[0];
}

export function listenForResults(): void {
  const events = app.api as EventTarget; // Its type lists only ComfyUI's own events.
  for (const event of ["tsg.results", "status", "reconnected"])
    events.addEventListener(event, () => (wanted = true));
  app.api.addEventListener("execution_error", ({ detail }) => {
    if (detail.exception_type.includes("tsg_core."))
      toast("error", "TSG stopped the job", detail.exception_message);
  });
}

const seenFrom = (id: string) => (result: Result) =>
  result.notice.node === id ? result : { ...result, from: placeAt(result.notice.node)?.node.title };

/** What a node has to say or, for a subgraph node, all the nodes in it. */
export function resultsOn(place: Place): Result[] {
  const id = idOf(place);
  return current.filter(({ notice }) => isWithin(notice.node, id)).map(seenFrom(id));
}

/** A spec's own results, and the warnings and refusals of the nodes that use it, which may be out of sight. */
export function alarmsFrom(spec: Place): Result[] {
  const [id, job] = [idOf(spec), jobs().running ?? jobs().finished];
  const concerns = ({ kind, node, source }: Notice) =>
    node === id || ((kind === "warning" || kind === "error") && job && lineage(job, source).has(id));
  return current.filter(({ notice }) => concerns(notice)).map(seenFrom(id));
}

export function isOutdated(place: Place): boolean {
  const { finished } = jobs();
  return finished !== null && idOf(place) in finished.outputs && changedSince(finished, idOf(place));
}

/** What the node's last run sent to the browser under `key`. */
export function lastOutput(place: Place, key: string): unknown {
  const { node } = place;
  const sent = app.nodeOutputs[place.host ? `${node.graph?.id}:${node.id}` : `${node.id}`]?.[key];
  const kept = jobs().finished?.outputs[idOf(place)]?.[key];
  const values = jobs().running ? (sent ?? kept) : (kept ?? sent);
  return Array.isArray(values) ? values.at(-1) : undefined;
}
