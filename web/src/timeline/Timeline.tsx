import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Bar, View } from "../protocol";
import type { Session } from "../spec/session";
import { usePlayer } from "../take/player";
import { Review } from "../take/Review";
import { isOf, TakeRows } from "../take/TakeRows";
import { timelineActions } from "./actions";
import { BarControl } from "./BarControl";
import { CreateMenu } from "./CreateMenu";
import { sameName, useDrafts } from "./drafts";
import { hueClass, packRows } from "./geometry";
import { Inspector, Legend } from "./Inspector";
import { Joins } from "./Joins";
import { LaneHead } from "./LaneHead";
import { NameField } from "./NameField";
import { Outcome } from "./Outcome";
import { type Preview, previewed } from "./preview";
import { columns, Ruler } from "./Ruler";
import { SentenceBox, sentenceFrames } from "./SentenceBox";
import { type Sketch, Track } from "./Track";
import { recall, remember } from "./undo";
import { ZoomButtons } from "./ZoomButtons";
import { useZoom } from "./zoom";

interface Props {
  session: Session;
  view: View;
  /** The id of the list of the prompt's words. */
  wordList: string;
}

export function Timeline({ session, view, wordList }: Props) {
  const { clip } = view;
  const { fresh, editor, promptEditor } = session;
  const editable = !session.inputs.linked;
  const canEdit = (bar: Bar) => (bar.beat ? !!session.inputs.prompt.write : editable);
  const root = useRef<HTMLDivElement>(null);
  const [undone] = useState(() => recall(session.host.key));
  const [selectedId, select] = useState(undone?.bar);
  const [preview, setPreview] = useState<Preview>();
  const [sketch, setSketch] = useState<Sketch>();
  const [focus, setFocus] = useState(undone && { selector: `[data-bar="${undone.bar}"]` });
  const player = usePlayer();
  const { take } = session.review;
  const earlier = session.review.earlier || !fresh;

  const written = view.lanes.map((lane) => lane.name);
  const [drafts, setDrafts] = useDrafts(written, session.generation);
  const names = [...written, ...(editable ? drafts : [])];
  const concepts = names.filter((_, lane) => !view.lanes[lane]?.sentence);
  const blocks = view.bars.filter((bar) => bar.block);
  const selected = fresh ? view.bars.find((bar) => bar.id === selectedId) : undefined;
  const zoom = useZoom(clip, concepts, selected, undone?.zoom);
  const blankOf = (lane: number) => `[data-lane="${lane}"] .tsg-blank`;

  const actions = timelineActions(session, {
    select,
    preview: setPreview,
    editWords: () => setFocus({ selector: ".tsg-sentence-strip input" }),
    playhead: () => player.seconds,
    done(bar) {
      select(bar ?? undefined);
      setFocus({ selector: bar === null ? ".tsg-lanes" : `[data-bar="${bar}"]` });
    },
  });

  useLayoutEffect(() => {
    editor.highlight(selected?.beat ? undefined : selected?.span);
    promptEditor.highlight(selected?.beat ? selected.span : undefined);
  }, [editor, promptEditor, selected]);
  const marked = preview ?? sketch ?? selected;
  useLayoutEffect(() => void (marked && !preview && zoom.reveal(marked)), [marked?.first, marked?.last]);
  useLayoutEffect(() => {
    // A reply can be slow: by then the user may be at work somewhere else.
    const active = document.activeElement;
    const isTyping =
      active instanceof HTMLInputElement && active.value !== "" && !active.closest(".tsg-strip");
    const isHere = active === document.body || (root.current?.contains(active) && !isTyping);
    const find = (selector: string) => root.current?.querySelector<HTMLElement>(selector);
    if (focus && isHere) (find(focus.selector) ?? find(".tsg-lanes"))?.focus({ preventScroll: true });
  }, [focus]);

  // A half-typed line has no lane and no example. Shrinking for that would move the text under the cursor.
  useLayoutEffect(() => {
    const element = root.current;
    element?.style.setProperty(
      "--held",
      editor.hasFocus || promptEditor.hasFocus ? `${element.offsetHeight}px` : "0px",
    );
  });

  function addLane(name: string) {
    const known = names.findIndex((other) => sameName(other, name));
    setDrafts([...drafts, name]);
    if (document.activeElement?.matches(".tsg-new .tsg-name"))
      setFocus({ selector: blankOf(known < 0 ? names.length : known) });
  }

  function rename(old: string, name: string) {
    if (written.includes(old)) actions.rename(old, name);
    else setDrafts(drafts.map((draft) => (draft === old ? name : draft)));
  }

  function deleteLane(name: string) {
    if (written.includes(name)) actions.removeLane(name);
    setDrafts(drafts.filter((draft) => draft !== name));
    setFocus({ selector: ".tsg-lanes" });
  }

  function onSketch(next: Sketch | undefined) {
    select(undefined);
    setSketch(next?.finished && next.concept === null ? { ...next, ...sentenceFrames(next, view) } : next);
  }

  function track(concept: string | null, bars: Bar[], hint: string) {
    const rows = packRows(bars);
    return (
      <Track
        concept={concept}
        clip={clip}
        rows={Math.max(0, ...rows) + 1}
        editable={editable}
        hint={bars.length ? undefined : hint}
        sketch={sketch?.concept === concept ? sketch : undefined}
        onSketch={onSketch}
      >
        {bars.map((bar, place) => (
          <BarControl
            key={bar.id}
            bar={previewed(bar, preview, clip)}
            concept={names[bar.lane] ?? ""}
            clip={clip}
            row={rows[place] ?? 0}
            selected={bar === selected}
            editable={canEdit(bar) && !bar.locked}
            outcome={earlier ? undefined : take?.verdicts.find((verdict) => isOf(verdict, bar))?.outcome}
            actions={actions}
          />
        ))}
      </Track>
    );
  }

  function lane(name: string) {
    const index = names.indexOf(name);
    const bars = view.bars.filter((bar) => bar.lane === index);
    return (
      <div key={name} class={`tsg-row tsg-lane ${hueClass(index, name)}`} data-lane={index}>
        <LaneHead
          name={name}
          lane={view.lanes[index]}
          editable={editable}
          onRename={(next) => rename(name, next)}
          onDelete={() => deleteLane(name)}
        />
        {track(name, bars, "Click or drag here to say when")}
      </div>
    );
  }

  function question(asked: Sketch) {
    const { concept } = asked;
    const onClose = () => setSketch((now) => (now === asked ? undefined : now));
    const selector = concept === null ? ".tsg-story-blank" : blankOf(names.indexOf(concept));
    const shared = { clip, onClose, onEscape: () => setFocus({ selector }) };
    if (concept === null) {
      const onWords = (words: string) => {
        onClose();
        actions.addSentence(words, asked);
      };
      return <SentenceBox frames={asked} onWords={onWords} {...shared} />;
    }
    return (
      <CreateMenu
        sketch={asked}
        hue={hueClass(names.indexOf(concept), concept)}
        onChoose={(choice) => {
          onClose();
          actions.create(concept, choice);
        }}
        {...shared}
      />
    );
  }

  return (
    <div
      ref={root}
      class="tsg-timeline"
      style={{ ...zoom.style, "--steps": columns(clip, zoom.track) }}
      data-fresh={fresh}
      data-stacked={zoom.stacked}
      data-zoomed={zoom.zoom > 1}
      onKeyDown={({ key, target, ctrlKey, metaKey }) => {
        if ((ctrlKey || metaKey) && /^[zy]$/i.test(key))
          remember(session.host.key, { bar: selectedId, zoom: zoom.zoom });
        const factor = { "+": 2, "=": 2, "-": 1 / 2, "0": 0 }[key];
        if (factor !== undefined && !ctrlKey && !metaKey && !(target instanceof HTMLInputElement))
          zoom.zoomBy(factor);
      }}
      onFocusOut={({ relatedTarget }) => {
        if (relatedTarget instanceof Node && !root.current?.contains(relatedTarget)) select(undefined);
      }}
    >
      <div ref={zoom.scroller} class="tsg-lanes" tabIndex={-1}>
        <div class="tsg-sheet">
          <Ruler clip={clip} marked={marked} />
          <Joins times={view.joins} clip={clip} />
          {(editable || blocks.length > 0) && (
            <div class="tsg-row tsg-story" data-empty={blocks.length === 0}>
              <span class="tsg-head">{blocks.some((bar) => bar.beat) ? "beats" : "sentences"}</span>
              {track(null, blocks, "Drag here and say what happens then")}
            </div>
          )}
          {concepts.map(lane)}
          {take && <TakeRows {...{ take, earlier, view, player }} width={zoom.track} />}
          {editable && (
            <label class="tsg-row tsg-new">
              <span class="tsg-head">
                <NameField
                  name=""
                  label="Add a concept"
                  placeholder="+ concept"
                  list={wordList}
                  onCommit={addLane}
                />
              </span>
              <span>{names.length === 0 && "Or name a thing from your prompt, such as cat"}</span>
            </label>
          )}
          <Outcome view={view} onLine={(line) => fresh && editor.goTo(line.span.start)} />
        </div>
      </div>
      {take && <Review {...{ take, earlier, view, selected, player }} onRetake={session.host.retake} />}
      <div class="tsg-footer">
        {selected && (canEdit(selected) || selected.locked) ? (
          <Inspector
            bar={selected}
            name={names[selected.lane] ?? ""}
            others={concepts.filter((name) => name !== names[selected.lane])}
            grouped={view.bars.some((bar) => bar !== selected && bar.group === selected.group)}
            actions={actions}
          />
        ) : (
          <Legend beatsOnly={concepts.length === 0} />
        )}
        <ZoomButtons {...zoom} />
      </div>
      {sketch?.finished && question(sketch)}
    </div>
  );
}
