import { render } from "preact";
import type { Source } from "../protocol";
import { SpecPanel } from "../spec/SpecPanel";
import { type Inputs, Session, type SpecHost } from "../spec/session";
import { keepInput } from "./events";
import { checkpoint, type GraphNode, inputValue, isLinked, lastOutput, unlink, widgetOf } from "./graph";
import { addPanel } from "./panel";
import { acceptTextWires } from "./wire-drop";

function readInputs(node: GraphNode): Inputs {
  const lastRun = lastOutput(node, "tsg_spec") as Source | undefined;
  const notes: string[] = [];

  const readNumber = (name: "length" | "fps") => {
    const known = inputValue(node, name);
    if (known !== undefined) return Number(known);
    const shown = Number(lastRun?.[name] ?? widgetOf(node, name)?.value);
    notes.push(
      `${name} is computed upstream: drawn as ${shown}, ${lastRun ? "from the last run" : "until a run"}.`,
    );
    return shown;
  };

  const linked = isLinked(node, "text");
  const text = inputValue(node, "text");
  if (linked && text !== undefined) notes.push("The text is linked: edit it at its source.");
  else if (linked)
    notes.push(
      lastRun ? "The text is linked: this is the last run's." : "The text is linked: run to see it.",
    );
  return {
    text: String(text ?? (linked ? lastRun?.text : undefined) ?? ""),
    length: readNumber("length"),
    fps: readNumber("fps"),
    linked,
    note: notes.join(" "),
  };
}

/** Covers the stock text widget, which stays the only place where the spec is stored. */
export function addSpecPanel(node: GraphNode): void {
  const widget = widgetOf(node, "text");
  if (!widget) return;
  const host: SpecHost = {
    read: () => readInputs(node),
    write(text) {
      widget.value = text;
    },
    unlink(text) {
      unlink(node, "text");
      if (text !== undefined) widget.value = text;
      checkpoint();
    },
    checkpoint,
  };

  let shown: { root: HTMLElement; session: Session; listeners: AbortController } | undefined;
  const content = {
    mount(root: HTMLElement) {
      keepInput(root);
      const session = new Session(host, () => render(<SpecPanel session={session} />, root));
      shown = { root, session, listeners: new AbortController() };
      acceptTextWires(node, root, shown.listeners.signal);
      session.start();
    },
    sync: () => shown?.session.sync(),
    unmount() {
      shown?.listeners.abort();
      shown?.session.stop();
      if (shown) render(null, shown.root);
      shown = undefined;
    },
  };
  widget.hidden = true;
  Object.assign(widget.options, { hidden: true });
  addPanel(node, content, { minHeight: 300, initial: [660, 720] });
}
