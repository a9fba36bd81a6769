import type { Bar, BarKind, Clip } from "../protocol";
import type { Outcome } from "../results/protocol";
import type { Actions } from "./actions";
import { arrowSteps, followDrag } from "./drag";
import { type Grip, hueClass, shifted } from "./geometry";
import { Shape } from "./Shape";
import { snapped } from "./snapping";
import { MARKS, describe } from "./words";

const NEXT_KIND: Record<BarKind, BarKind> = {
  throughout: "sometime",
  sometime: "hold",
  hold: "throughout",
  change: "throughout",
};

interface Props {
  bar: Bar;
  concept: string;
  clip: Clip;
  row: number;
  selected: boolean;
  editable: boolean;
  outcome?: Outcome;
  actions: Actions;
}

export function BarControl({ bar, concept, clip, row, selected, editable, outcome, actions }: Props) {
  function onPointerDown(event: PointerEvent) {
    if (event.button !== 0) return;
    event.stopPropagation();
    (event.currentTarget as HTMLElement).focus({ preventScroll: true });
    actions.select(bar.id);
    if (!editable) return;
    const grip = ((event.target as HTMLElement).dataset.grip ?? "both") as Grip;
    const joined = grip !== "both" && !event.altKey;
    const edges = grip === "both" ? [bar.first, bar.last] : [bar[grip]];
    const frames = event.altKey ? [] : actions.magnets(bar);
    const { width } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    const dragged = (from: number, to: number) => ({
      bar,
      joined,
      ...shifted(bar, grip, snapped(to - from, edges, frames, clip, width), clip),
    });
    followDrag(event, clip, {
      move: (from, to) => actions.preview(dragged(from, to)),
      drop: (from, to) => actions.move(dragged(from, to)),
      cancel: () => actions.preview(undefined),
    });
  }

  function onKeyDown(event: KeyboardEvent) {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    const key = modified ? "" : event.key.toLowerCase();
    const steps = arrowSteps(event);
    if (!editable) return;
    if (steps)
      actions.nudge(bar.id, event.shiftKey ? "last" : modified ? "first" : "both", steps, event.altKey);
    else if (key === "delete" || key === "backspace") actions.remove(bar, event.shiftKey);
    else if (bar.block && (key === "enter" || key === "f2")) actions.editWords();
    else if (bar.block && key === "s") actions.split(bar);
    else if (bar.block && key === "m") actions.withNext(bar, "merge");
    else if (bar.block && key === "w") actions.withNext(bar, "swap");
    else if (bar.block) return;
    else if (key === "n") actions.restyle(bar.id, (now) => ({ kind: now.kind, present: !now.present }));
    else if (key === "k")
      actions.restyle(bar.id, (now) => ({ kind: NEXT_KIND[now.kind], present: now.present }));
    else return;
    event.preventDefault();
  }

  const label = describe(bar, concept, clip);
  return (
    <button
      type="button"
      class={bar.block ? `tsg-bar ${hueClass(bar.lane, concept)}` : "tsg-bar"}
      style={{ "--row": row }}
      data-bar={bar.id}
      data-editable={editable}
      data-clash={bar.clash}
      data-point={!bar.block && bar.first === bar.last}
      aria-pressed={selected}
      aria-label={label}
      title={label}
      onPointerDown={onPointerDown}
      onDblClick={() => bar.block && actions.editWords()}
      onKeyDown={onKeyDown}
      onFocus={() => actions.select(bar.id)}
    >
      <Shape bar={bar} clip={clip} words={concept}>
        {editable && <span class="tsg-grip" data-grip="first" />}
        {editable && <span class="tsg-grip" data-grip="last" />}
        {outcome && (
          <b class="tsg-verdict-mark" data-outcome={outcome} title={`In the take: ${outcome}`}>
            {MARKS[outcome]}
          </b>
        )}
      </Shape>
    </button>
  );
}
