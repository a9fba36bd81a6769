import type { Clip } from "../protocol";
import { finishOnFlush } from "../spec/pending";
import { clamp, frameAt } from "./geometry";

const SCROLL_MS = 30;
const EDGE = 14;
const MAX_SCROLL = 40;

interface Handlers {
  move(from: number, to: number): void;
  drop(from: number, to: number): void;
  cancel(): void;
}

/** How far the pointer is past the shown part of a track: negative on the left. */
function overshoot(clientX: number, track: Element, lanes: Element): number {
  const shown = lanes.getBoundingClientRect();
  const scale = shown.width / (lanes as HTMLElement).offsetWidth;
  const start = track.getBoundingClientRect().left + lanes.scrollLeft * scale;
  return clientX - clamp(clientX, start, shown.right - EDGE);
}

/** Follows a pointer that went down on a track, in latent frames, until it is released or Escape is pressed. */
export function followDrag(down: PointerEvent, clip: Clip, { move, drop, cancel }: Handlers): void {
  const element = down.currentTarget as HTMLElement;
  const [track, lanes] = [element.closest(".tsg-track"), element.closest(".tsg-lanes")];
  if (!track || !lanes || down.button !== 0) return;
  down.stopPropagation();
  element.setPointerCapture(down.pointerId);
  let x = down.clientX;
  const here = () => frameAt(x, track, clip);
  const from = here();

  const listeners = new AbortController();
  const options = { signal: listeners.signal };
  const end = (then: () => void) => {
    listeners.abort();
    window.clearInterval(scrolling);
    forget();
    then();
  };
  const finish = () => end(() => drop(from, here()));
  const forget = finishOnFlush(finish);
  // A zoomed timeline scrolls while the pointer is held past its edge.
  const scrolling = window.setInterval(() => {
    if (!element.isConnected) return end(cancel);
    const before = lanes.scrollLeft;
    if (x !== down.clientX) lanes.scrollLeft += clamp(overshoot(x, track, lanes), -MAX_SCROLL, MAX_SCROLL);
    if (lanes.scrollLeft !== before) move(from, here());
  }, SCROLL_MS);

  const follow = (then: () => void) => (event: PointerEvent) => {
    x = event.clientX;
    then();
  };
  element.addEventListener(
    "pointermove",
    follow(() => move(from, here())),
    options,
  );
  element.addEventListener("pointerup", follow(finish), options);
  element.addEventListener("pointercancel", () => end(cancel), options);
  element.addEventListener("keydown", (event) => event.key === "Escape" && end(cancel), options);
  move(from, from);
}

/** How many frames an arrow key moves by. */
export const arrowSteps = (event: KeyboardEvent) => ({ ArrowLeft: -1, ArrowRight: 1 })[event.key] ?? 0;
