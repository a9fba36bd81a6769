import type { ComfyExtension, DOMWidget, DOMWidgetOptions } from "@comfyorg/comfyui-frontend-types";
import { app } from "comfyui/app";

// The types package neither exports the node class nor declares the `addDOMWidget` that ComfyUI gives it.
export type GraphNode = Parameters<NonNullable<ComfyExtension["nodeCreated"]>>[0];
export interface TakesDOMWidgets {
  addDOMWidget(
    name: string,
    type: string,
    element: HTMLElement,
    options: DOMWidgetOptions<string>,
  ): DOMWidget<HTMLElement, string>;
}

/** Nodes whose output is just their first widget. Any other node's output is known only after a run. */
const CONSTANTS = new Set([
  "PrimitiveNode",
  "PrimitiveInt",
  "PrimitiveFloat",
  "PrimitiveString",
  "PrimitiveStringMultiline",
  "INTConstant",
  "FloatConstant",
  "StringConstant",
]);
const MAX_HOPS = 64;
const ALWAYS = 0;

export const widgetOf = (node: GraphNode, name: string) =>
  node.widgets?.find((widget) => widget.name === name);

const slotOf = (node: GraphNode, name: string) => node.inputs.findIndex((input) => input.name === name);

export const isLinked = (node: GraphNode, name: string) => node.isInputConnected(slotOf(node, name));

export const unlink = (node: GraphNode, name: string) => node.disconnectInput(slotOf(node, name));

/** The node that stands for this node's subgraph, if there is exactly one. */
function subgraphHost(node: GraphNode): GraphNode | undefined {
  const hosts = [app.rootGraph, ...app.rootGraph.subgraphs.values()]
    .flatMap((graph) => graph.nodes)
    .filter((host) => host.isSubgraphNode() && host.subgraph === node.graph);
  return hosts.length === 1 ? hosts[0] : undefined;
}

function slotValue(node: GraphNode, slot: number, hops: number): unknown {
  if (hops > MAX_HOPS) return undefined;
  const link = node.graph && slot >= 0 ? node.getInputLink(slot) : null;
  if (!link) return widgetOf(node, node.inputs[slot]?.name ?? "")?.value;
  if (link.originIsIoNode) {
    const host = subgraphHost(node);
    return host && slotValue(host, link.origin_slot, hops + 1);
  }
  const origin = node.graph?.getNodeById(link.origin_id);
  if (!origin || origin.mode !== ALWAYS) return undefined;
  if (CONSTANTS.has(origin.type)) {
    const constant = origin.widgets?.[0];
    return constant && inputValue(origin, constant.name, hops + 1);
  }
  const output = origin.outputs[link.origin_slot];
  if (origin.type === "TSGTemporalSpec" && output) return inputValue(origin, output.name, hops + 1);
  // Reroutes and Get/Set pairs exist only in the browser, and pass their input on.
  return origin.isVirtualNode && origin.getInputLink(0) ? slotValue(origin, 0, hops + 1) : undefined;
}

/** What an input will be when the graph runs, or undefined if only running it can tell. */
export function inputValue(node: GraphNode, name: string, hops = 0): unknown {
  return isLinked(node, name) ? slotValue(node, slotOf(node, name), hops) : widgetOf(node, name)?.value;
}

/** What the node's last run sent to the browser under `key`. */
export function lastOutput(node: GraphNode, key: string): unknown {
  const locator = node.graph?.isRootGraph ? `${node.id}` : `${node.graph?.id}:${node.id}`;
  const values = app.nodeOutputs[locator]?.[key];
  return Array.isArray(values) ? values.at(-1) : undefined;
}

/** Makes the graph as it stands a step of ComfyUI's undo history, which also saves its draft. */
export function checkpoint(): void {
  app.canvas.emitBeforeChange();
  app.canvas.emitAfterChange();
}
