// Small edits to a graph.
import { type Graph, type GraphNode, linkInto, slotOf, type Subgraph, widgetOf } from "../comfy/graph";
import { outputInto, type Place } from "../comfy/places";

declare const LiteGraph: { createNode(type: string): GraphNode | null; NODE_TITLE_HEIGHT: number };

const GAP = 40;

export function setValue(node: GraphNode, name: string, value: unknown): void {
  const widget = widgetOf(node, name);
  if (widget && value !== undefined) widget.value = value as typeof widget.value;
}

/** Adds a node at a point or, if that is taken, at the nearest free one above. `under` is room for its dock. */
export function addNode(graph: Graph, type: string, [x, start]: Iterable<number>, under = 0): GraphNode {
  const node = LiteGraph.createNode(type);
  if (!node || x === undefined || start === undefined) throw new Error(`ComfyUI has no node ${type}.`);
  const [width, height] = [node.size[0] + GAP, node.size[1] + under + GAP + LiteGraph.NODE_TITLE_HEIGHT];
  let y = start;
  const inTheWay = ({ pos, size }: GraphNode) =>
    pos[0] < x + width && x < pos[0] + size[0] + GAP && pos[1] < y + height && y < pos[1] + size[1] + 2 * GAP;
  for (let other; (other = graph.nodes.find(inTheWay)); ) y = other.pos[1] - height - 1;
  node.pos = [x, y];
  graph.add(node);
  return node;
}

export const wire = (from: GraphNode, output: string, to: GraphNode, input: string) =>
  from.connect(from.findOutputSlot(output), to, slotOf(to, input));

/** Feeds an input from whatever feeds another input of the same graph. False if that has no wire. */
export function shareWire(from: GraphNode, name: string, to: GraphNode, input: string): boolean {
  const [link, socket] = [linkInto(from, name), to.inputs[slotOf(to, input)]];
  if (!link || !socket) return false;
  if (link.originIsIoNode)
    return Boolean((from.graph as Subgraph).inputs[link.origin_slot]?.connect(socket, to));
  return Boolean(from.graph?.getNodeById(link.origin_id)?.connect(link.origin_slot, to, slotOf(to, input)));
}

/** The same from anywhere: through subgraphs, and for an input that is fed with no wire. */
export function feed(from: Place, name: string, to: Place, input: string): boolean {
  if (from.node.graph === to.node.graph && shareWire(from.node, name, to.node, input)) return true;
  const origin = outputInto(from, name);
  if (origin) wireAcross(origin.place, origin.slot, to, input);
  return origin !== undefined;
}

/** Makes an output of one node feed all that the first output of another does. */
export function takeOverOutput(from: GraphNode, to: GraphNode, slot = 0): void {
  const [graph, output] = [from.graph, to.outputs[slot]];
  for (const link of [...(from.outputs[0]?.links ?? [])].map((id) => graph?.getLink(id))) {
    if (!link || !output) continue;
    const target = graph?.getNodeById(link.target_id);
    if (link.targetIsIoNode) (graph as Subgraph).outputs[link.target_slot]?.connect(output, to);
    else if (target) to.connect(slot, target, link.target_slot, link.parentId);
  }
}

/** Promotes a widget through every subgraph around its node. */
export function promote({ node, host }: Place, name: string, label: string): void {
  const socket = node.inputs[slotOf(node, name)];
  if (!host?.node.isSubgraphNode() || !socket) return;
  const { subgraph } = host.node;
  let unique = label;
  for (let number = 1; subgraph.inputs.some((input) => input.name === unique); number++)
    unique = `${label}_${number}`;
  subgraph.addInput(unique, `${socket.type}`).connect(socket, node);
  promote(host, unique, label);
}

/** Brings an output to an input that lies deeper in subgraphs, or further out, through new sockets. */
export function wireAcross(from: Place, output: number, to: Place, input: string): void {
  const depth = ({ host }: Place): number => (host ? depth(host) + 1 : 0);
  const [source, socket] = [from.node.outputs[output], to.node.inputs[slotOf(to.node, input)]];
  if (!source || !socket) return;
  if (from.node.graph === to.node.graph) {
    from.node.connect(output, to.node, slotOf(to.node, input));
  } else if (to.host && depth(to) >= depth(from)) {
    promote({ node: to.node, host: { node: to.host.node } }, input, input);
    wireAcross(from, output, to.host, to.host.node.inputs.at(-1)?.name ?? "");
  } else if (from.host?.node.isSubgraphNode()) {
    from.host.node.subgraph.addOutput(source.name, `${source.type}`).connect(source, from.node);
    wireAcross(from.host, from.host.node.outputs.length - 1, to, input);
  }
}
