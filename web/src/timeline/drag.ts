import type { Clip } from "../protocol";
import { frameAt } from "./geometry";

interface Handlers {
  move(from: number, to: number): void;
  drop(from: number, to: number): void;
  cancel(): void;
}

/** Follows a pointer that went down on a track, in latent frames, until it is released or Escape is pressed. */
export function followDrag(down: PointerEvent, clip: Clip, { move, drop, cancel }: Handlers): void {
  const element = down.currentTarget as HTMLElement;
  const track = element.closest(".tsg-track");
  if (!track || down.button !== 0) return;
  down.stopPropagation();
  element.setPointerCapture(down.pointerId);
  const from = frameAt(down, track, clip);
  const listeners = new AbortController();
  const options = { signal: listeners.signal };
  const end = (then: () => void) => {
    listeners.abort();
    then();
  };
  element.addEventListener("pointermove", (event) => move(from, frameAt(event, track, clip)), options);
  element.addEventListener(
    "pointerup",
    (event) => end(() => drop(from, frameAt(event, track, clip))),
    options,
  );
  element.addEventListener("pointercancel", () => end(cancel), options);
  element.addEventListener("keydown", (event) => event.key === "Escape" && end(cancel), options);
  move(from, from);
}

/** How many frames an arrow key moves by. */
export const arrowSteps = (event: KeyboardEvent) => ({ ArrowLeft: -1, ArrowRight: 1 })[event.key] ?? 0;
