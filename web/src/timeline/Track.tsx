import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Clip, Frames } from "../protocol";
import { arrowSteps, followDrag } from "./drag";
import { clamp, extent, lastFrame, ordered } from "./geometry";
import { timeSpan } from "./words";

/** Frames picked on a lane for a new bar. */
export interface Sketch extends Frames {
  /** Null on the row of timed sentences. */
  concept: string | null;
  /** The picking is over, and the menu asks what happens in them. */
  finished: boolean;
}

interface Props {
  concept: string | null;
  clip: Clip;
  rows: number;
  editable: boolean;
  hint?: string;
  sketch?: Sketch;
  onSketch(sketch: Sketch | undefined): void;
  children?: ComponentChildren;
}

/** A lane's background, on which frames are picked with the pointer or the arrow keys. */
export function Track({ concept, clip, rows, editable, hint, sketch, onSketch, children }: Props) {
  const keys = useRef({ anchor: 0, cursor: 0 });
  const pick = (finished: boolean) => (from: number, to: number) => {
    keys.current = { anchor: from, cursor: to };
    onSketch({ concept, finished, ...ordered(from, to) });
  };

  function onPointerDown(event: PointerEvent) {
    followDrag(event, clip, { move: pick(false), drop: pick(true), cancel: () => onSketch(undefined) });
  }

  function onKeyDown(event: KeyboardEvent) {
    const jump = { Home: -clip.frames, End: clip.frames }[event.key] ?? arrowSteps(event);
    const cursor = clamp(keys.current.cursor + jump, 0, lastFrame(clip));
    const anchor = clamp(keys.current.anchor, 0, lastFrame(clip));
    if (jump) pick(false)(event.shiftKey ? anchor : cursor, cursor);
    else if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) pick(true)(anchor, cursor);
    else return;
    event.preventDefault();
  }

  return (
    <div class="tsg-track" style={{ "--rows": rows }}>
      {editable && (
        <button
          type="button"
          class={concept === null ? "tsg-story-blank" : "tsg-blank"}
          aria-label={`Add ${concept === null ? "a sentence" : `a bar for ${concept}`}: arrows pick a frame, Shift extends, Enter confirms`}
          onPointerDown={onPointerDown}
          onKeyDown={onKeyDown}
          onBlur={() => sketch && !sketch.finished && onSketch(undefined)}
        >
          {!sketch && hint && <span>{hint}</span>}
        </button>
      )}
      {children}
      {sketch && (
        <span class="tsg-sketch" style={extent(sketch, clip)}>
          <span>{timeSpan(sketch, clip)}</span>
        </span>
      )}
    </div>
  );
}
