import { app } from "comfyui/app";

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

/** Keeps keys and the clipboard from the graph, where Delete removes the node and a paste adds one. */
export function keepInput(panel: HTMLElement): void {
  panel.onkeydown = (event) => {
    if (!isAppShortcut(event)) event.stopPropagation();
  };
  panel.oncopy = panel.oncut = panel.onpaste = (event) => event.stopPropagation();
  panel.oncontextmenu = (event) => {
    if (event.target instanceof HTMLElement && event.target.isContentEditable) event.stopPropagation();
  };
}
