// Panels that hang under a node. Unlike a widget, a dock fits its text without resizing the node, so a run
// never changes the workflow, and it works on any node: stock, collapsed, or a subgraph node.
import { app } from "comfyui/app";
import { render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { ResultPanel, worthRoom } from "../results/ResultPanel";
import { type Result, resultsOn } from "../results/store";
import { forwardCanvasGestures, keepInput } from "./events";
import { type Bindable, type GraphNode, SPEC, type Widget } from "./graph";
import { allPlaces, idOf, type Place, placeOf, sourceOf, type Typed } from "./places";
import { showsOwnResults } from "./result-nodes";
import { Editor } from "./spec-node";

/** A warning stays readable when the rest of the graph is too small to read. */
const ALARM_SCALE = 0.85;
const MIN_WIDTH = 300;
export const EDITOR_SIZE = { width: 680, height: 620 };

const layer = Object.assign(document.createElement("div"), { className: "tsg-docks" });
/** Which docks the user has opened or closed, by workflow and node. */
const opened = new Map<string, boolean>();
const keyOf = (place: Place, part: string) => `${app.rootGraph.id} ${idOf(place)} ${part}`;

export const openTimeline = (spec: Place) => opened.set(keyOf(spec, "timeline"), true);

/** The node's left, bottom and width on screen, measured from the layer's corner. */
function footOf(node: GraphNode): [number, number, number] {
  const drawn = document.querySelector(`.lg-node[data-node-id="${CSS.escape(`${node.id}`)}"]`);
  if (drawn) {
    const [box, origin] = [drawn.getBoundingClientRect(), layer.getBoundingClientRect()];
    return [box.left - origin.left, box.bottom - origin.top, box.width];
  }
  const [x = 0, y = 0, width = 0, height = 0] = node.boundingRect;
  return [...app.canvas.ds.convertOffsetToCanvas([x, y + height]), width * app.canvas.ds.scale];
}

function Dock({ place, results, specs }: { place: Place; results: Result[]; specs: Place[] }) {
  const element = useRef<HTMLDivElement>(null);
  const alarms = results.filter(
    ({ notice, outdated }) => !outdated && ["warning", "error"].includes(notice.kind),
  );
  // New words unfold a dock that the user had folded.
  const resultsKey = keyOf(place, results.map(({ notice }) => ("text" in notice ? notice.text : "")).join());
  const unfolded = opened.get(resultsKey) ?? true;
  const editing = specs.filter((spec) => opened.get(keyOf(spec, "timeline")));

  useLayoutEffect(() => {
    const dock = element.current;
    if (!dock) return undefined;
    let frame = 0;
    const follow = () => {
      const [x, y, width] = footOf(place.node);
      const zoom = app.canvas.ds.scale;
      const scale =
        alarms.length > 0 && unfolded && editing.length === 0 ? Math.max(zoom, ALARM_SCALE) : zoom;
      dock.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
      dock.style.width = `${Math.max(width / scale, editing.length > 0 ? EDITOR_SIZE.width : MIN_WIDTH)}px`;
      frame = requestAnimationFrame(follow);
    };
    follow();
    return () => cancelAnimationFrame(frame);
  });

  const toggle = (key: string, open: boolean, label: string) => {
    const flip = () => {
      opened.set(key, !open);
      drawDocks();
    };
    return (
      <button key={key} type="button" aria-expanded={open} onClick={flip}>
        {label}
      </button>
    );
  };

  return (
    <div class="tsg tsg-panel tsg-dock" data-dock={idOf(place)} data-alarm={alarms.length > 0} ref={element}>
      <nav>
        {results.length > 0 && toggle(resultsKey, unfolded, alarms.length > 0 ? "⚠ TSG" : "TSG")}
        {specs.map((spec) =>
          toggle(
            keyOf(spec, "timeline"),
            editing.includes(spec),
            specs.length > 1 ? spec.node.title : "Timeline",
          ),
        )}
      </nav>
      {editing.map((spec) => (
        <div key={idOf(spec)} class="tsg-stack" style={{ height: `${EDITOR_SIZE.height}px` }}>
          <Editor spec={spec} />
        </div>
      ))}
      {unfolded && <ResultPanel results={results} />}
    </div>
  );
}

const shownBoxes = new WeakSet<Widget>();

/** On newer front ends a promoted text box is hidden, as the one inside is, until it is bound and shown. */
function showBox({ place, widget }: Typed): void {
  if (shownBoxes.has(widget)) return;
  shownBoxes.add(widget);
  if ("visibility" in widget) (widget as Widget & Bindable).setNodeId?.(place.node.id);
  widget.hidden = false;
}

/** The specs whose text is promoted to this node. */
function promotedSpecs(host: Place): Place[] {
  if (!host.node.isSubgraphNode()) return [];
  return allPlaces(host).filter((spec) => {
    const source = spec.node.type === SPEC ? sourceOf(spec, "text") : undefined;
    const promoted = source && "widget" in source && source.place.node === host.node;
    if (promoted) showBox(source);
    return promoted;
  });
}

export function drawDocks(): void {
  const nodes = app.canvas.graph?.nodes ?? [];
  const host = nodes[0] && placeOf(nodes[0]).host;
  const docks = nodes.flatMap((node) => {
    const place = { node, host };
    const hasRoom = (node.type === SPEC || showsOwnResults(node)) && !node.collapsed;
    const specs = promotedSpecs(place);
    // The timeline shows the take, which leaves it the room that the checked frames would take.
    const fits = (result: Result) =>
      worthRoom(result) && !(specs.length > 0 && result.notice.kind === "clips");
    const results = hasRoom ? [] : resultsOn(place).filter(fits);
    return results.length + specs.length > 0
      ? [<Dock key={idOf(place)} {...{ place, results, specs }} />]
      : [];
  });
  if (!layer.isConnected) app.canvas.canvas.parentElement?.append(layer);
  render(docks, layer);
}

forwardCanvasGestures(layer);
keepInput(layer);
