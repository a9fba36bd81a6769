import { app } from "comfyui/app";
import { render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { ResultPanel } from "../results/ResultPanel";
import { alarmsFrom, takeOf } from "../results/store";
import type { SpecHost } from "../spec/host";
import { SpecPanel } from "../spec/SpecPanel";
import { Session } from "../spec/session";
import { endRetaking, retake, retaking } from "../take/retake";
import { checkpoint, type GraphNode, type Widget, widgetOf } from "./graph";
import { addPanel } from "./panel";
import { idOf, isWithin, type Place, placeOf, unlink } from "./places";
import { readInputs, textWidget } from "./spec-inputs";
import { acceptTextWires } from "./wire-drop";

function hostOf(spec: Place): SpecHost {
  const write = (text: string) => {
    const widget = textWidget(spec);
    if (widget) widget.value = text;
  };
  return {
    key: `${app.rootGraph.id} ${idOf(spec)}`,
    read: () => readInputs(spec),
    review() {
      const result = takeOf(spec);
      return { take: result?.notice, earlier: !!result?.outdated, retaking: retaking(spec) };
    },
    retake: (span) => retake(spec, span),
    endRetaking: () => endRetaking(spec),
    write,
    unlink(text) {
      unlink(spec, "text");
      if (text !== undefined) write(text);
      checkpoint();
    },
    checkpoint,
  };
}

const lineOf = ({ node, host }: Place): GraphNode[] => [...(host ? lineOf(host) : []), node];
const keys = new WeakMap<GraphNode, number>();
let nextKey = 0;

/** Differs between a node and the one that undo puts in its place, and between two uses of a subgraph. */
function keyOf(place: Place): string {
  return lineOf(place)
    .map((node) => keys.get(node) ?? (keys.set(node, ++nextKey), nextKey))
    .join();
}

/** The editor of one spec. Each time it is drawn, it catches up with the graph. */
export function Editor({ spec }: { spec: Place }) {
  const holder = useRef<HTMLDivElement>(null);
  const session = useRef<Session>(undefined);
  const key = keyOf(spec);
  useLayoutEffect(() => {
    const root = holder.current;
    if (!root) return undefined;
    const started: Session = new Session(hostOf(spec), () => render(<SpecPanel session={started} />, root));
    const listeners = new AbortController();
    acceptTextWires(spec.node, root, listeners.signal);
    session.current = started;
    started.start();
    return () => {
      listeners.abort();
      started.stop();
      render(null, root);
    };
  }, [key]);
  useLayoutEffect(() => session.current?.sync());
  return <div class="tsg-fill" ref={holder} />;
}

/** A warning that can be read where it arose is not repeated on the spec. */
function isDockInSight(id: string): boolean {
  return [...document.querySelectorAll<HTMLElement>("[data-dock]:has(.tsg-results)")].some((dock) => {
    const { left, top, right, bottom } = dock.getBoundingClientRect();
    return (
      isWithin(id, dock.dataset.dock ?? "") &&
      left > 0 &&
      top > 0 &&
      right < innerWidth &&
      bottom < innerHeight
    );
  });
}

function hide(widget: Widget | undefined): void {
  if (!widget) return;
  widget.hidden = true;
  // Older Vue nodes heed only the option. Not enumerable, it is not copied to a promoted text box.
  if (!widget.options.hidden)
    Object.defineProperty(widget.options, "hidden", {
      value: true,
      writable: true,
      configurable: true,
      enumerable: false,
    });
}

/** Covers the stock text widgets, which stay the only place where the spec and its prompt are stored. */
export function addSpecPanel(node: GraphNode): void {
  if (!widgetOf(node, "text")) return;
  for (const name of ["text", "prompt"]) hide(widgetOf(node, name));
  const draw = () => {
    const spec = placeOf(node);
    return (
      <>
        <ResultPanel results={alarmsFrom(spec).filter(({ notice }) => !isDockInSight(notice.node))} />
        <Editor spec={spec} />
      </>
    );
  };
  addPanel(node, draw, { label: "timeline", minHeight: 300, initial: [680, 800] });
}
