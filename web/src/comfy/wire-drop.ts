import { app } from "comfyui/app";
import { checkpoint, type GraphNode } from "./graph";

/** A hidden widget has no socket, so a wire dropped on the prompt, or elsewhere on a Vue node, is connected here. */
export function acceptTextWires(node: GraphNode, panel: HTMLElement, signal: AbortSignal): void {
  function onPointerUp({ clientX, clientY }: PointerEvent): void {
    const { state, renderLinks, events } = app.canvas.linkConnector;
    const [wire] = renderLinks;
    if (state.connectingTo !== "input" || wire?.fromSlot.type !== "STRING") return;
    const target = document.elementFromPoint(clientX, clientY);
    const isForPrompt = panel.contains(target) && target?.closest("[data-takes-prompt]");
    const input = node.inputs.find(({ name }) => name === (isForPrompt ? "prompt" : "text"));
    if (!input || !(isForPrompt || panel.closest("[data-node-id]")?.contains(target))) return;
    wire.connectToInput(node, input, events);
    // Or the canvas would connect it to the first text input too.
    if (isForPrompt) renderLinks.length = 0;
    checkpoint();
  }
  window.addEventListener("pointerup", onPointerUp, { capture: true, signal });
}
