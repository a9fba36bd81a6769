import { useLayoutEffect, useRef } from "preact/hooks";
import type { Clip, Frames } from "../protocol";
import { clamp, lastFrame } from "./geometry";
import { Swatch } from "./Shape";
import type { Sketch } from "./Track";
import { type Style, timeOf, timeSpan } from "./words";

type Choice = [words: string, bar: Style & Frames];

/** What the picked frames can mean, the likeliest first. */
function choices({ first, last }: Frames, clip: Clip): Choice[] {
  const end = lastFrame(clip);
  const [from, to] = [timeOf(first, clip), timeOf(last, clip)];
  const change = (present: boolean, a: number, b: number) =>
    ({ kind: "change", present, first: a, last: b }) as const;
  const steady = (kind: Style["kind"], present: boolean, a = first, b = last) => ({
    kind,
    present,
    first: a,
    last: b,
  });
  const when = (condition: boolean, ...offered: Choice[]) => (condition ? offered : []);
  if (first === last) {
    return [
      ...when(
        first > 0,
        [`appears at ${from}`, change(true, first, first)],
        [`leaves at ${from}`, change(false, first, first)],
      ),
      ["is present all through the clip", steady("throughout", true, 0, end)],
      [`is present at ${from}`, steady("throughout", true)],
      [`is absent at ${from}`, steady("throughout", false)],
    ];
  }
  return [
    ...when(first > 0 && last === end, [`appears at ${from}`, change(true, first, first)]),
    ...when(first === 0 && last < end, [`leaves at ${to}`, change(false, last, last)]),
    ["is present throughout", steady("throughout", true)],
    ...when(first > 0 || last < end, ["is present only then", { ...steady("throughout", true), only: true }]),
    ["is absent throughout", steady("throughout", false)],
    ...when(
      first > 0,
      [`appears between ${from} and ${to}`, change(true, first, last)],
      [`leaves between ${from} and ${to}`, change(false, first, last)],
    ),
    ["is seen sometime", steady("sometime", true)],
    ["holds for half a second", steady("hold", true)],
  ];
}

/** Puts the menu under the sketch, inside the panel. Rectangles are zoomed; styles are not. */
export function placeUnderSketch(menu: HTMLElement): void {
  const panel = menu.offsetParent as HTMLElement | null;
  const sketch = panel?.querySelector(".tsg-sketch")?.getBoundingClientRect();
  if (!panel || !sketch) return;
  const { left, top, width } = panel.getBoundingClientRect();
  const zoom = width / panel.offsetWidth;
  const centre = (sketch.left + sketch.width / 2 - left) / zoom;
  const room = { x: panel.offsetWidth - menu.offsetWidth - 6, y: panel.offsetHeight - menu.offsetHeight - 6 };
  menu.style.left = `${clamp(centre - menu.offsetWidth / 2, 6, room.x)}px`;
  menu.style.top = `${clamp((sketch.bottom - top) / zoom + 4, 6, room.y)}px`;
}

interface Props {
  sketch: Sketch;
  clip: Clip;
  hue: string;
  onChoose(choice: Style & Frames): void;
  onEscape(): void;
  onClose(): void;
}

export function CreateMenu({ sketch, clip, hue, onChoose, onEscape, onClose }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!ref.current) return;
    placeUnderSketch(ref.current);
    ref.current.querySelector("button")?.focus({ preventScroll: true });
  }, [sketch]);

  function onKeyDown(event: KeyboardEvent) {
    const items = [...(ref.current?.querySelectorAll("button") ?? [])];
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === "Escape") onEscape();
    if (!step) return;
    event.preventDefault();
    items.at((items.indexOf(event.target as HTMLButtonElement) + step) % items.length)?.focus();
  }

  return (
    <div
      ref={ref}
      role="menu"
      class={`tsg-menu ${hue}`}
      onKeyDown={onKeyDown}
      // Safari does not focus a clicked button, so without this the menu would close before the click.
      onMouseDown={(event) => event.preventDefault()}
      onFocusOut={(event) => !ref.current?.contains(event.relatedTarget as Node | null) && onClose()}
    >
      <header>
        <b>{sketch.concept}</b>
        <span>{timeSpan(sketch, clip)}</span>
      </header>
      {choices(sketch, clip).map(([words, choice]) => (
        <button key={words} type="button" role="menuitem" onClick={() => onChoose(choice)}>
          <Swatch {...choice} />
          {words}
        </button>
      ))}
    </div>
  );
}
