import { useLayoutEffect, useRef } from "preact/hooks";
import type { Clip, Frames, View } from "../protocol";
import { placeUnderSketch } from "./CreateMenu";
import { inSeconds, lastFrame } from "./geometry";
import { isComposing, NameField } from "./NameField";
import { secondsSpan } from "./words";

/** The frames for a new sentence. A click picks the whole gap between the sentences around it. */
export function sentenceFrames({ first, last }: Frames, { bars, clip }: View): Frames {
  if (first < last) return { first, last };
  const blocks = bars.filter((bar) => bar.block);
  return {
    first: Math.max(
      0,
      ...blocks.map((bar) => bar.last).filter((end) => end <= Math.min(first, lastFrame(clip) - 1)),
    ),
    last: Math.min(lastFrame(clip), ...blocks.map((bar) => bar.first).filter((start) => start > last)),
  };
}

interface Props {
  frames: Frames;
  clip: Clip;
  onWords(words: string): void;
  onEscape(): void;
  onClose(): void;
}

/** Asks for the words of a new timed sentence. */
export function SentenceBox({ frames, clip, onWords, onEscape, onClose }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!ref.current) return;
    placeUnderSketch(ref.current);
    ref.current.querySelector("input")?.focus({ preventScroll: true });
  }, [frames]);
  return (
    <div
      ref={ref}
      class="tsg-menu tsg-sentence-box"
      onKeyDown={(event) => event.key === "Escape" && !isComposing(event) && onEscape()}
      onFocusOut={onClose}
    >
      <header>
        <span>What happens then?</span>
        <span>{secondsSpan(inSeconds(frames, clip))}</span>
      </header>
      <NameField name="" label="A new sentence" placeholder="a baker kneads dough" onCommit={onWords} />
    </div>
  );
}
