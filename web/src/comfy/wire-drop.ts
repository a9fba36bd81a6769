import { app } from "comfyui/app";
import { checkpoint, type GraphNode } from "./graph";

/** A Vue node has no socket for a hidden widget, so a text wire dropped on the node is connected here. */
export function acceptTextWires(node: GraphNode, panel: HTMLElement, signal: AbortSignal): void {
  function onPointerUp({ clientX, clientY }: PointerEvent): void {
    const { state, renderLinks, events } = app.canvas.linkConnector;
    const [wire] = renderLinks;
    if (state.connectingTo !== "input" || wire?.fromSlot.type !== "STRING") return;
    const input = node.inputs.find(({ name }) => name === "text");
    const isOverNode = panel.closest("[data-node-id]")?.contains(document.elementFromPoint(clientX, clientY));
    if (!input || !isOverNode) return;
    wire.connectToInput(node, input, events);
    checkpoint();
  }
  window.addEventListener("pointerup", onPointerUp, { capture: true, signal });
}
