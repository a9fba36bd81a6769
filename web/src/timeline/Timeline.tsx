import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { View } from "../protocol";
import type { Session } from "../spec/session";
import { type Preview, timelineActions } from "./actions";
import { BarControl } from "./BarControl";
import { CreateMenu } from "./CreateMenu";
import { hueClass, packRows } from "./geometry";
import { Inspector, Legend, ReadOnlyNote } from "./Inspector";
import { NameField } from "./NameField";
import { Outcome } from "./Outcome";
import { Ruler } from "./Ruler";
import { type Sketch, Track } from "./Track";

export function Timeline({ session, view }: { session: Session; view: View }) {
  const { clip } = view;
  const { fresh, editor } = session;
  const editable = !session.inputs.linked;
  const root = useRef<HTMLDivElement>(null);
  const [selectedId, select] = useState<number>();
  const [preview, setPreview] = useState<Preview>();
  const [sketch, setSketch] = useState<Sketch>();
  // Lanes with no bar yet. They reach the text with their first bar.
  const [drafts, setDrafts] = useState<string[]>([]);
  const [focus, setFocus] = useState<{ selector: string }>();

  const written = view.lanes.map((lane) => lane.name);
  const names = [...written, ...drafts.filter((name) => editable && !written.includes(name))];
  const selected = fresh ? view.bars.find((bar) => bar.id === selectedId) : undefined;
  const blankOf = (lane: number) => `[data-lane="${lane}"] .tsg-blank`;

  const actions = timelineActions(session, {
    select,
    preview: setPreview,
    done(bar) {
      select(bar ?? undefined);
      setDrafts((old) => old.filter((name) => !session.view?.lanes.some((lane) => lane.name === name)));
      setFocus({ selector: bar === null ? ".tsg-lanes" : `[data-bar="${bar}"]` });
    },
  });

  useLayoutEffect(() => editor.highlight(selected?.span), [editor, selected]);
  useLayoutEffect(() => {
    // A reply can be slow: by then the user may be at work somewhere else.
    const active = document.activeElement;
    const isHere = active === document.body || root.current?.contains(active);
    if (focus && isHere)
      root.current?.querySelector<HTMLElement>(focus.selector)?.focus({ preventScroll: true });
  }, [focus]);

  // A half-typed line has no lane and no example. Shrinking for that would move the text under the cursor.
  useLayoutEffect(() => {
    const element = root.current;
    element?.style.setProperty("--held", editor.hasFocus ? `${element.offsetHeight}px` : "0px");
  });

  function addLane(name: string) {
    if (!names.includes(name)) setDrafts([...drafts, name]);
    if (document.activeElement?.matches(".tsg-new .tsg-name")) {
      setFocus({ selector: blankOf(names.includes(name) ? names.indexOf(name) : names.length) });
    }
  }

  function rename(old: string, name: string) {
    if (written.includes(old)) actions.rename(old, name);
    else setDrafts([...new Set(drafts.map((draft) => (draft === old ? name : draft)))]);
  }

  function onSketch(next: Sketch | undefined) {
    select(undefined);
    setSketch(next);
  }

  function lane(name: string, index: number) {
    const bars = view.bars.filter((bar) => bar.lane === index);
    const rows = packRows(bars);
    return (
      <div key={name} class={`tsg-row tsg-lane ${hueClass(index, name)}`} data-lane={index}>
        <div class="tsg-head">
          <NameField
            name={name}
            label={`Rename ${name}`}
            title={view.lanes[index]?.description}
            readOnly={!editable}
            onCommit={(next) => rename(name, next)}
          />
        </div>
        <Track
          concept={name}
          clip={clip}
          rows={Math.max(0, ...rows) + 1}
          editable={editable}
          hint={bars.length ? undefined : "Click or drag here to say when"}
          sketch={sketch?.concept === name ? sketch : undefined}
          onSketch={onSketch}
        >
          {bars.map((bar, place) => (
            <BarControl
              key={bar.id}
              bar={bar.group === preview?.group ? { ...bar, ...preview } : bar}
              concept={name}
              clip={clip}
              row={rows[place] ?? 0}
              selected={bar === selected}
              editable={editable && !bar.locked}
              actions={actions}
            />
          ))}
        </Track>
      </div>
    );
  }

  return (
    <div
      ref={root}
      class="tsg-timeline"
      data-fresh={fresh}
      onFocusOut={({ relatedTarget }) => {
        if (relatedTarget instanceof Node && !root.current?.contains(relatedTarget)) select(undefined);
      }}
    >
      <div class="tsg-lanes" tabIndex={-1}>
        <Ruler clip={clip} marked={preview ?? sketch ?? selected} />
        {names.map(lane)}
        {editable && (
          <label class="tsg-row tsg-new">
            <span class="tsg-head">
              <NameField name="" label="Add a concept" placeholder="+ concept" onCommit={addLane} />
            </span>
            <span>{names.length === 0 && "Name a thing from your prompt, such as cat, and press Enter"}</span>
          </label>
        )}
        <Outcome view={view} onLine={(line) => fresh && editor.goTo(line.span.start)} />
      </div>
      {selected?.locked ? (
        <ReadOnlyNote bar={selected} />
      ) : selected && editable ? (
        <Inspector bar={selected} names={names} actions={actions} />
      ) : (
        <Legend />
      )}
      {sketch?.finished && (
        <CreateMenu
          sketch={sketch}
          clip={clip}
          hue={hueClass(names.indexOf(sketch.concept), sketch.concept)}
          onChoose={(choice) => {
            setSketch(undefined);
            actions.create(sketch.concept, choice);
          }}
          onEscape={() => setFocus({ selector: blankOf(names.indexOf(sketch.concept)) })}
          onClose={() => setSketch((now) => (now === sketch ? undefined : now))}
        />
      )}
    </div>
  );
}
