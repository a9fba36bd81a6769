// What the template picker and the help have in common.
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Vocabulary } from "../protocol";
import { fetchVocabulary } from "../server";

/** The button next to `from` in an arrow's direction, in a grid or a list. */
function neighbour(buttons: HTMLElement[], from: HTMLElement, key: string): HTMLElement | undefined {
  const index = buttons.indexOf(from);
  const column = buttons.filter((button) => button.offsetLeft === from.offsetLeft);
  const row = column.indexOf(from);
  return {
    ArrowLeft: buttons[index - 1],
    ArrowRight: buttons[index + 1],
    ArrowUp: column[row - 1],
    ArrowDown: column[row + 1],
    Home: buttons[0],
    End: buttons.at(-1),
  }[key];
}

interface Props {
  label: string;
  listClass: string;
  /** The buttons to choose from. */
  list(vocabulary: Vocabulary): ComponentChildren;
  children?: ComponentChildren;
}

/** Covers the editor with buttons made from the vocabulary. It takes the focus, and arrows move that. */
export function Overlay({ label, listClass, list, children }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  const [vocabulary, setVocabulary] = useState<Vocabulary | "failed">();
  useEffect(() => void fetchVocabulary().then(setVocabulary, () => setVocabulary("failed")), []);
  useLayoutEffect(
    () => (ref.current?.querySelector("button") ?? ref.current)?.focus({ preventScroll: true }),
    [vocabulary],
  );

  function onKeyDown(event: KeyboardEvent) {
    const cards = event.currentTarget as HTMLElement;
    const next = neighbour([...cards.querySelectorAll("button")], event.target as HTMLElement, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus({ preventScroll: true });
    // The browser's own scrolling would also move the graph's container.
    const bottom = next.offsetTop + next.offsetHeight + 10 - cards.clientHeight;
    cards.scrollTop = Math.min(Math.max(cards.scrollTop, bottom), next.offsetTop - 30);
  }

  return (
    // A click on the background must not drop the focus to the graph, where keys are shortcuts.
    <section class="tsg-picker" aria-label={label} tabIndex={-1}>
      <div ref={ref} class={listClass} tabIndex={-1} onKeyDown={onKeyDown}>
        {vocabulary === "failed"
          ? "The server did not answer. Close this and try again."
          : vocabulary && list(vocabulary)}
      </div>
      {children}
    </section>
  );
}
