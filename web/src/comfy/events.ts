import { app } from "comfyui/app";
import type { GraphNode } from "./graph";

const MIDDLE = 1;
const MIDDLE_HELD = 4;

function scrolls(event: WheelEvent, root: HTMLElement): boolean {
  if (event.ctrlKey || event.metaKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return false;
  const path = event.composedPath();
  return path
    .slice(0, path.indexOf(root))
    .some(
      (target) =>
        target instanceof HTMLElement &&
        target.scrollHeight > target.clientHeight + 1 &&
        getComputedStyle(target).overflowY === "auto",
    );
}

/** Keeps zooming and panning working over a panel, as they do over a stock text box. */
export function forwardCanvasGestures(panel: HTMLElement): void {
  // Vue nodes give the wheel to the canvas unless a focused element claims it.
  panel.dataset.captureWheel = "true";
  panel.addEventListener("wheel", (event) => {
    event.stopPropagation();
    if (scrolls(event, panel)) return;
    event.preventDefault();
    const { clientX, clientY, deltaX, deltaY, ctrlKey, metaKey, shiftKey } = event;
    const copy = new WheelEvent("wheel", { clientX, clientY, deltaX, deltaY, ctrlKey, metaKey, shiftKey });
    app.canvas.canvas.dispatchEvent(copy);
  });
  panel.addEventListener("pointerdown", (event) => {
    if (event.button === MIDDLE) app.canvas.processMouseDown(event);
  });
  panel.addEventListener("pointermove", (event) => {
    if (event.buttons & MIDDLE_HELD) app.canvas.processMouseMove(event);
  });
  panel.addEventListener("pointerup", (event) => {
    if (event.button === MIDDLE) app.canvas.processMouseUp(event);
  });
}

const isAppShortcut = (event: KeyboardEvent) =>
  (event.ctrlKey || event.metaKey) && ["Enter", "s"].includes(event.key);

const isTextField = (element: Element | null) =>
  element instanceof HTMLElement && (element.isContentEditable || element.matches("input, textarea"));

function hasSelectedText(panel: HTMLElement): boolean {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && panel.contains(selection.anchorNode);
}

/** With no text to copy, Ctrl+C copies the panel's node, as it does on any other part of the node. */
function copyNodeInstead(panel: HTMLElement, node: GraphNode): void {
  const inResults = document.activeElement?.closest(".tsg-results");
  if (isTextField(document.activeElement) || (inResults && hasSelectedText(panel))) return;
  // The copy would go to the text's cursor, and Vue nodes are not selected by a click in a widget.
  getSelection()?.removeAllRanges();
  if (!node.selected) app.canvas.selectNode(node);
}

/** Keeps keys and text from the graph, where Delete removes the node and a paste adds the last one copied. */
export function keepInput(panel: HTMLElement, node?: GraphNode): void {
  panel.onkeydown = (event) => {
    if (node && (event.ctrlKey || event.metaKey) && event.key === "c") copyNodeInstead(panel, node);
    if (!isAppShortcut(event)) event.stopPropagation();
  };
  panel.oncopy = panel.oncut = (event) => {
    if (isTextField(document.activeElement) && !hasSelectedText(panel)) event.stopPropagation();
  };
  panel.onpaste = (event) => {
    const holdsNodes =
      event.clipboardData?.types.includes("text/html") && !event.clipboardData.getData("text/plain");
    if (isTextField(document.activeElement) || !holdsNodes) event.stopPropagation();
  };
  panel.oncontextmenu = (event) => {
    if (isTextField(event.target as Element) || hasSelectedText(panel)) event.stopPropagation();
  };
}
