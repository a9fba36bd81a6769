import type { Bar } from "../protocol";
import type { Actions } from "./actions";
import { hueClass } from "./geometry";
import { Padlock, Swatch } from "./Shape";
import { type Style, styleName } from "./words";

const LEGEND: [Style, string][] = [
  [{ kind: "throughout", present: true }, "In every frame of the bar"],
  [{ kind: "throughout", present: false }, "In no frame of the bar"],
  [{ kind: "sometime", present: true }, "In at least one frame of the bar"],
  [{ kind: "hold", present: true }, "For an unbroken run, anywhere in the bar"],
  [{ kind: "change", present: true }, "Absent, then present to the end"],
  [{ kind: "change", present: false }, "Present, then absent to the end"],
];
const KEYS = "Arrows move the bar; with Shift its end, with Ctrl its start. K switches kind, N negates.";

export function Legend() {
  return (
    <div class="tsg-strip tsg-legend">
      {LEGEND.map(([style, meaning]) => (
        <span key={meaning} title={meaning}>
          <Swatch {...style} />
          {styleName(style)}
        </span>
      ))}
      <span title="One of the bars so marked is enough">
        <b class="tsg-branch">or</b>either/or
      </span>
    </div>
  );
}

export function ReadOnlyNote({ bar }: { bar: Bar }) {
  return (
    <div class="tsg-strip tsg-legend">
      <span>
        <Padlock /> Line {bar.line} cannot be dragged. Edit it as text.
      </span>
    </div>
  );
}

/** Switches, extends or deletes the selected bar. */
export function Inspector({ bar, names, actions }: { bar: Bar; names: string[]; actions: Actions }) {
  const others = names.filter((_, lane) => lane !== bar.lane);
  const negatable = bar.kind === "sometime" || bar.kind === "hold";
  const isCurrent = ({ kind, present }: Style) => kind === bar.kind && (negatable || present === bar.present);
  return (
    <div
      class={`tsg-strip ${hueClass(bar.lane, names[bar.lane])}`}
      role="toolbar"
      aria-label="Selected bar"
      title={KEYS}
    >
      {LEGEND.map(([style, meaning]) => (
        <button
          key={meaning}
          type="button"
          title={meaning}
          aria-label={styleName(style)}
          aria-pressed={isCurrent(style)}
          onClick={() =>
            actions.restyle(bar.id, () =>
              isCurrent(style) ? { kind: bar.kind, present: bar.present } : style,
            )
          }
        >
          <Swatch {...style} />
          <span class="tsg-wide">{styleName(style)}</span>
        </button>
      ))}
      <span class="tsg-spacer" />
      {negatable && (
        <button
          type="button"
          title="Ask for absence instead"
          aria-pressed={!bar.present}
          onClick={() => actions.restyle(bar.id, ({ kind, present }) => ({ kind, present: !present }))}
        >
          not
        </button>
      )}
      {bar.kind !== "change" && others.length > 0 && (
        <select
          aria-label="Accept another concept instead"
          title="Accept another concept instead"
          value=""
          onChange={(event) => actions.addAlternative(bar.id, event.currentTarget.value)}
        >
          <option value="" hidden>
            or…
          </option>
          {others.map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      )}
      <button type="button" aria-label="Delete" title="Delete" onClick={() => actions.remove(bar.id)}>
        <svg class="tsg-icon" viewBox="0 0 12 12" aria-hidden="true">
          <path
            d="M2 3h8M4.5 3V1.5h3V3M3 3l.5 7.5h5L9 3"
            fill="none"
            stroke="currentColor"
            stroke-width="1.1"
          />
        </svg>
      </button>
    </div>
  );
}
