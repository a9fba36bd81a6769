import type { Bar } from "../protocol";
import { type Actions, isWholePhase } from "./actions";
import { hueClass } from "./geometry";
import { NameField } from "./NameField";
import { Bin, Padlock, Swatch } from "./Shape";
import { type Style, secondsSpan, styleName } from "./words";

const LEGEND: [Style, string][] = [
  [{ kind: "throughout", present: true }, "In every frame of the bar"],
  [{ kind: "throughout", present: false }, "In no frame of the bar"],
  [{ kind: "sometime", present: true }, "In at least one frame of the bar"],
  [{ kind: "hold", present: true }, "For an unbroken run, anywhere in the bar"],
  [{ kind: "change", present: true }, "Absent, then present to the end"],
  [{ kind: "change", present: false }, "Present, then absent to the end"],
];
const KEYS = "Arrows move the bar; with Shift its end, with Ctrl its start. K switches kind, N negates.";

export function Legend({ beatsOnly }: { beatsOnly: boolean }) {
  if (beatsOnly) {
    return (
      <div class="tsg-strip tsg-legend">
        <span>Drag a beat or its edge. Select one to split, merge or swap it.</span>
      </div>
    );
  }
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

function ReadOnlyNote({ bar }: { bar: Bar }) {
  return (
    <div class="tsg-strip tsg-legend">
      <span>
        <Padlock /> Line {bar.line} cannot be dragged. Edit it as text.
      </span>
    </div>
  );
}

interface Props {
  bar: Bar;
  /** The name of the bar's concept, and those of the other lanes. */
  name: string;
  others: string[];
  /** Other bars share this one's time. */
  grouped: boolean;
  actions: Actions;
}

function DeleteButton({ bar, actions }: Pick<Props, "bar" | "actions">) {
  return (
    <button type="button" aria-label="Delete" title="Delete" onClick={() => actions.remove(bar)}>
      <Bin />
    </button>
  );
}

/** Rewords, switches, extends or deletes the selected bar. */
export function Inspector(props: Props) {
  const { bar, name, actions } = props;
  if (bar.locked) return <ReadOnlyNote bar={bar} />;
  if (!bar.block) return <KindButtons {...props} />;
  return (
    <div class="tsg-strip tsg-sentence-strip" role="toolbar" aria-label="Selected sentence">
      <b>{secondsSpan(bar.block)}</b>
      <NameField
        key={bar.id}
        name={name}
        label="The sentence"
        onCommit={(words) => actions.reword(bar.id, words)}
      />
      <button
        type="button"
        title="Split it at the playhead, or in the middle (S)"
        onClick={() => actions.split(bar)}
      >
        Split
      </button>
      <button type="button" title="Merge it with the next (M)" onClick={() => actions.withNext(bar, "merge")}>
        Merge
      </button>
      <button type="button" title="Swap it with the next (W)" onClick={() => actions.withNext(bar, "swap")}>
        Swap
      </button>
      <DeleteButton bar={bar} actions={actions} />
    </div>
  );
}

function KindButtons({ bar, name, others, grouped, actions }: Props) {
  const negatable = bar.kind === "sometime" || bar.kind === "hold";
  const isCurrent = ({ kind, present }: Style) => kind === bar.kind && (negatable || present === bar.present);
  return (
    <div
      class={`tsg-strip tsg-kinds ${hueClass(bar.lane, name)}`}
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
          {others.map((other) => (
            <option key={other} value={other}>
              {other}
            </option>
          ))}
        </select>
      )}
      {grouped && !isWholePhase(bar) && (
        <button
          type="button"
          aria-label="Delete the phase"
          title="Delete every bar that shares this one's time (Shift+Delete)"
          onClick={() => actions.remove(bar, true)}
        >
          <Bin /> phase
        </button>
      )}
      <DeleteButton bar={bar} actions={actions} />
    </div>
  );
}
