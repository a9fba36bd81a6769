// The graph as it will run: wires are followed through subgraphs, reroutes and bypassed nodes.
import { app } from "comfyui/app";
import { type Graph, type GraphNode, linkInto, slotOf, type Widget, widgetOf } from "./graph";

/** A node in one use of its subgraph. The same node runs once for each subgraph node that holds it. */
export interface Place {
  node: GraphNode;
  /** The subgraph node around it. */
  host?: Place;
}

export interface Output {
  place: Place;
  slot: number;
}

/** A value that is typed in: on the node itself, on a subgraph node around it, or on a Primitive node. */
export interface Typed {
  place: Place;
  widget: Widget;
}

const MUTED = 2;
const BYPASSED = 4;
/** Wires can be made to run in a circle. */
export const MAX_HOPS = 100;

/** The id under which the server knows the node. */
export const idOf = ({ node, host }: Place): string => (host ? `${idOf(host)}:${node.id}` : `${node.id}`);

export const isActive = ({ node, host }: Place): boolean =>
  node.mode !== MUTED && node.mode !== BYPASSED && (!host || isActive(host));

/** Every node of the workflow, or of one subgraph node, however deep. */
export function allPlaces(host?: Place): Place[] {
  const graph: Graph = host?.node.isSubgraphNode() ? host.node.subgraph : app.rootGraph;
  return graph.nodes.flatMap((node) => {
    const place = { node, host };
    return node.isSubgraphNode() ? [place, ...allPlaces(place)] : [place];
  });
}

export function placeAt(id: string): Place | undefined {
  let place: Place | undefined;
  for (const step of id.split(":")) {
    const graph = place ? place.node.isSubgraphNode() && place.node.subgraph : app.rootGraph;
    const node = graph && graph.getNodeById(step);
    if (!node) return undefined;
    place = { node, host: place };
  }
  return place;
}

/** For each subgraph, the id of the node through which the user last went into it. */
const doors = new Map<string, string>();

export function followNavigation(): void {
  app.canvas.canvas.addEventListener("subgraph-opening", (event) => {
    const { subgraph, fromNode } = (event as CustomEvent<{ subgraph: Graph; fromNode?: GraphNode }>).detail;
    if (fromNode) doors.set(subgraph.id, `${fromNode.id}`);
  });
}

/** The use of a node that the user is looking at. */
export function placeOf(node: GraphNode): Place {
  const { graph } = node;
  if (!graph || graph.isRootGraph) return { node };
  const hosts = allPlaces()
    .map((place) => place.node)
    .filter((host) => host.isSubgraphNode() && host.subgraph === graph);
  const host = hosts.find(({ id }) => `${id}` === doors.get(graph.id)) ?? hosts[0];
  return { node, host: host && placeOf(host) };
}

/** Where an input comes from. Undefined if nothing feeds it. */
export function sourceOf(place: Place, name: string, hops = 0): Output | Typed | undefined {
  const link = linkInto(place.node, name);
  const source = link && hops < MAX_HOPS ? originOf(place.node.graph, place.host, link, hops + 1) : undefined;
  const widget = widgetOf(place.node, name);
  return source ?? (widget ? { place, widget } : link ? undefined : broadcastTo(place, name, hops));
}

const BROADCAST = ["MODEL", "CLIP", "VAE", "CONDITIONING"];

/** Use Everywhere's nodes feed the unconnected inputs of a type as the graph is queued. */
function broadcastTo({ node, host }: Place, name: string, hops: number): Output | undefined {
  const type = `${node.inputs[slotOf(node, name)]?.type}`;
  if (!BROADCAST.includes(type) || /Everywhere/.test(node.type) || hops >= MAX_HOPS) return undefined;
  const senders = (node.graph?.nodes ?? []).filter((each) => /Everywhere/.test(each.type));
  const offers = senders
    .map((sender) => ({ node: sender, host }))
    .filter(isActive)
    .flatMap((sender) => sender.node.inputs.map((input) => sourceOf(sender, input.name, hops + 1)))
    .filter(
      (offer): offer is Output =>
        !!offer && "slot" in offer && offer.place.node.outputs[offer.slot]?.type === type,
    );
  // Prompts Everywhere takes the positive, and then the negative.
  const isPair =
    type === "CONDITIONING" && offers.length === 2 && senders.some((each) => /Prompts/.test(each.type));
  return isPair ? offers[Number(/neg/i.test(name))] : offers.length === 1 ? offers[0] : undefined;
}

export function outputInto(place: Place, name: string): Output | undefined {
  const source = sourceOf(place, name);
  return source && "slot" in source ? source : undefined;
}

type Link = NonNullable<ReturnType<typeof linkInto>>;

function originOf(graph: Graph | null, host: Place | undefined, link: Link, hops: number) {
  if (link.originIsIoNode)
    return host && sourceOf(host, host.node.inputs[link.origin_slot]?.name ?? "", hops);
  const node = graph?.getNodeById(link.origin_id);
  return node ? realOutput({ node, host }, link.origin_slot, hops) : undefined;
}

function realOutput(place: Place, slot: number, hops: number): Output | Typed | undefined {
  const { node, host } = place;
  if (node.mode === MUTED || hops >= MAX_HOPS) return undefined;
  if (node.mode === BYPASSED) {
    const input = [node.inputs[slot], ...node.inputs].find(
      (input) => input?.type === node.outputs[slot]?.type,
    );
    return input && linkInto(node, input.name) && sourceOf(place, input.name, hops);
  }
  if (node.isSubgraphNode()) {
    const [link] = node.subgraph.outputs[slot]?.getLinks() ?? [];
    return link && originOf(node.subgraph, place, link, hops + 1);
  }
  if (!node.isVirtualNode) return { place, slot };
  // Primitive nodes, reroutes and Get/Set pairs exist only in the browser.
  if (node.type === "PrimitiveNode") return node.widgets?.[0] && { place, widget: node.widgets[0] };
  const link = node.getInputLink(0);
  return link ? originOf(node.graph, host, link, hops + 1) : undefined;
}

/** A place and those that feed it, the nearest first, through the inputs that `follow` picks. */
export function upstream(
  start: Place,
  follow: (input: GraphNode["inputs"][number], place: Place) => boolean = () => true,
): Place[] {
  const found = new Map([[idOf(start), start]]);
  for (const place of found.values()) {
    for (const input of place.node.inputs) {
      const origin = follow(input, place) ? outputInto(place, input.name)?.place : undefined;
      if (origin && !found.has(idOf(origin))) found.set(idOf(origin), origin);
    }
  }
  return [...found.values()];
}

/** Cuts the wire that brings an input from another node, at whichever level of subgraphs it is. */
export function unlink(place: Place, name: string): void {
  const link = linkInto(place.node, name);
  const outer = link?.originIsIoNode && place.host?.node.inputs[link.origin_slot];
  if (outer && place.host) unlink(place.host, outer.name);
  else place.node.disconnectInput(slotOf(place.node, name));
}

/** Whether a place is the other, or lies somewhere inside it. */
export const isWithin = (inner: string, outer: string) => inner === outer || inner.startsWith(`${outer}:`);
