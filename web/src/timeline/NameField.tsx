import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { finishOnFlush } from "../spec/pending";

/** Whether a key is meant for an input method. Safari ends the composition first, and says so only by the code. */
export const isComposing = (event: KeyboardEvent) => event.isComposing || event.keyCode === 229;

interface Props {
  name: string;
  label: string;
  title?: string;
  placeholder?: string;
  readOnly?: boolean;
  /** The id of a list of words to suggest. */
  list?: string;
  onCommit(name: string): void;
}

/** A concept's name or a sentence, committed by Enter, by leaving the field, or by a queue or a save. */
export function NameField({ name, label, onCommit, ...attributes }: Props) {
  const field = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  function end(keep: boolean) {
    if (!field.current) return;
    const value = field.current.value.trim();
    // Reset at once: Enter moves the focus on, and leaving the field would commit again.
    field.current.value = name;
    setTyped(undefined);
    if (keep && value && value !== name) onCommit(value);
  }
  useLayoutEffect(() => (typed === undefined ? undefined : finishOnFlush(() => end(true))));
  return (
    <input
      ref={field}
      type="text"
      class="tsg-name"
      aria-label={label}
      spellcheck={false}
      autocomplete="off"
      value={typed ?? name}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onBlur={() => end(true)}
      onKeyDown={(event) => {
        if (!isComposing(event) && ["Enter", "Escape"].includes(event.key)) end(event.key === "Enter");
      }}
      {...attributes}
    />
  );
}
