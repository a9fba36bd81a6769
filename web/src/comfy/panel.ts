import { app } from "comfyui/app";
import { forwardCanvasGestures } from "./events";
import type { GraphNode, TakesDOMWidgets } from "./graph";

/** No event tells of every change to a widget, a link or the node upstream, so a shown panel looks. */
const POLL_MS = 150;
const MARGIN = 6;

export interface PanelContent {
  mount(root: HTMLElement): void;
  /** Brings the content up to date with its node. */
  sync(): void;
  unmount(): void;
}

const panels = new WeakMap<GraphNode, Panel>();

/** Holds its content only while it is in the page, so removed nodes leave no timer or listener behind. */
class Panel extends HTMLElement {
  node?: GraphNode;
  content?: PanelContent;
  private timer?: number;

  connectedCallback(): void {
    this.content?.mount(this);
    this.timer = window.setInterval(() => this.sync(), POLL_MS);
  }

  disconnectedCallback(): void {
    window.clearInterval(this.timer);
    this.content?.unmount();
  }

  private sync(): void {
    const current = this.node && app.canvas.graph?.getNodeById(this.node.id);
    if (current && current !== this.node) replaceStalePanel(current);
    if (this.node?.graph && this.isConnected) this.content?.sync();
  }
}

// A second copy of the pack must not break the first by defining the same tag.
const tag = customElements.get("tsg-panel")
  ? `tsg-panel-${Math.random().toString(36).slice(2)}`
  : "tsg-panel";
customElements.define(tag, Panel);
document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));

interface Sizes {
  minHeight: number;
  initial: [number, number];
}

/** Shows content in a node, in a widget that stores nothing and sends nothing to the server. */
export function addPanel(node: GraphNode, content: PanelContent, { minHeight, initial }: Sizes): void {
  const panel = Object.assign(new Panel(), { node, content, className: "tsg tsg-panel" });
  panel.style.minHeight = `${minHeight}px`;
  forwardCanvasGestures(panel);
  panels.set(node, panel);
  const options = {
    serialize: false,
    hideInPanel: true,
    margin: MARGIN,
    getMinHeight: () => minHeight + 2 * MARGIN,
  };
  (node as GraphNode & TakesDOMWidgets).addDOMWidget("tsg_view", "tsg_view", panel, options).serialize =
    false;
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
