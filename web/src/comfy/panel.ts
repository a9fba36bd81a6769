import { app } from "comfyui/app";
import { type ComponentChildren, render } from "preact";
import { forwardCanvasGestures, keepInput } from "./events";
import type { GraphNode, TakesDOMWidgets } from "./graph";

/** No event tells of every change to a widget, a link or the node upstream, so a shown panel looks. */
export const POLL_MS = 150;
const MARGIN = 6;

const panels = new WeakMap<GraphNode, Panel>();

/** Holds its content only while it is in the page, so removed nodes leave no timer or listener behind. */
class Panel extends HTMLElement {
  node?: GraphNode;
  draw?: () => ComponentChildren;
  private timer?: number;

  connectedCallback(): void {
    this.redraw();
    this.timer = window.setInterval(() => this.poll(), POLL_MS);
  }

  disconnectedCallback(): void {
    window.clearInterval(this.timer);
    render(null, this);
  }

  private poll(): void {
    const current = this.node && app.canvas.graph?.getNodeById(this.node.id);
    if (current && current !== this.node) replaceStalePanel(current);
    if (current === this.node) this.redraw();
  }

  private redraw(): void {
    if (this.node?.graph && this.isConnected) render(this.draw?.(), this);
  }
}

// A second copy of the pack must not break the first by defining the same tag.
const tag = customElements.get("tsg-panel")
  ? `tsg-panel-${Math.random().toString(36).slice(2)}`
  : "tsg-panel";
customElements.define(tag, Panel);
document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));

interface Looks {
  /** What ComfyUI calls the panel where it lists a node's widgets. */
  label: string;
  minHeight: number;
  initial: [number, number];
}

/** Shows content in a node, in a widget that stores nothing and sends nothing to the server. */
export function addPanel(node: GraphNode, draw: () => ComponentChildren, looks: Looks): void {
  const { label, minHeight, initial } = looks;
  const panel = Object.assign(new Panel(), { node, draw, className: "tsg tsg-panel tsg-stack" });
  panel.style.minHeight = `${minHeight}px`;
  forwardCanvasGestures(panel);
  keepInput(panel, node);
  panels.set(node, panel);
  const options = {
    serialize: false,
    hideInPanel: true,
    hideOnZoom: false,
    margin: MARGIN,
    getMinHeight: () => minHeight + 2 * MARGIN,
  };
  const widget = (node as GraphNode & TakesDOMWidgets).addDOMWidget("tsg_view", "tsg_view", panel, options);
  Object.assign(widget, { serialize: false, label });
  // A subgraph node offers to promote every widget inside it that is not disabled.
  Object.defineProperty(widget, "disabled", {
    get: () => node.graph?.isRootGraph === false && node.graph !== app.canvas.graph,
    set() {},
  });
  node.setSize(initial);
}

/** Undo and tab switches make new nodes, but Vue nodes may keep the old node's element in the page. */
export function replaceStalePanel(node: GraphNode): void {
  const panel = panels.get(node);
  if (!panel || panel.isConnected || node.graph !== app.canvas.graph) return;
  for (const shown of document.querySelectorAll<Panel>(`[data-node-id] ${tag}`)) {
    if (shown.node?.id === node.id) shown.replaceWith(panel);
  }
}
