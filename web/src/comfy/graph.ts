import type { ComfyExtension, DOMWidget, DOMWidgetOptions } from "@comfyorg/comfyui-frontend-types";
import { app } from "comfyui/app";

// The types package neither exports the node class nor declares the `addDOMWidget` that ComfyUI gives it.
export type GraphNode = Parameters<NonNullable<ComfyExtension["nodeCreated"]>>[0];
export type Graph = NonNullable<GraphNode["graph"]>;
export type Widget = NonNullable<GraphNode["widgets"]>[number];
export type Subgraph = NonNullable<typeof app.canvas.subgraph>;
export interface TakesDOMWidgets {
  addDOMWidget(
    name: string,
    type: string,
    element: HTMLElement,
    options: DOMWidgetOptions<string>,
  ): DOMWidget<HTMLElement, string>;
}

export interface Bindable {
  setNodeId?(id: GraphNode["id"]): void;
}

export const SPEC = "TSGTemporalSpec";

export const widgetOf = (node: GraphNode, name: string) =>
  node.widgets?.find((widget) => widget.name === name);

export const slotOf = (node: GraphNode, name: string) =>
  node.inputs.findIndex((input) => input.name === name);

export const hasInput = (node: GraphNode, name: string) => slotOf(node, name) >= 0;

/** The wire into an input. A subgraph node's own `getInputLink` answers for its outputs instead. */
export function linkInto(node: GraphNode, name: string) {
  const id = node.inputs[slotOf(node, name)]?.link;
  return id === null || id === undefined ? undefined : node.graph?.getLink(id);
}

/** Makes all that `change` does one step of ComfyUI's undo history, which also saves its draft. */
export function asOneStep<Result>(change: () => Result): Result {
  app.canvas.emitBeforeChange();
  try {
    return change();
  } finally {
    // The next run would renumber the nodes, and that would become a step of its own.
    for (const graph of [app.rootGraph, ...app.rootGraph.subgraphs.values()]) graph.updateExecutionOrder();
    app.canvas.emitAfterChange();
  }
}

export const checkpoint = () => asOneStep(() => undefined);

export function toast(
  severity: "success" | "info" | "warn" | "error",
  summary: string,
  detail: string,
): void {
  app.extensionManager.toast.add({ severity, summary, detail, life: 5000 + 50 * detail.length });
}
