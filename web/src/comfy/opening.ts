import { app } from "comfyui/app";

type Area = [x: number, y: number, width: number, height: number];

/** What ComfyUI's bars cover of the window, in pixels. */
const COVERED = { left: 70, top: 96, right: 12, bottom: 12 };

/** Fills the screen with an area of the graph, at no more than its natural size. */
export function showArea([x, y, width, height]: Area): void {
  const { ds, canvas } = app.canvas;
  const across = canvas.clientWidth - COVERED.left - COVERED.right;
  const down = canvas.clientHeight - COVERED.top - COVERED.bottom;
  if (across <= 0 || down <= 0) return;
  ds.scale = Math.max(ds.min_scale, Math.min(1, across / width, down / height));
  ds.offset[0] = (COVERED.left + across / 2) / ds.scale - x - width / 2;
  ds.offset[1] = COVERED.top / ds.scale - y;
  app.canvas.setDirty(true, true);
}

interface SavedWorkflow {
  nodes: { id: unknown; size: [number, number] }[];
  extra?: Record<string, unknown> | null;
}

let savedSizes = new Map<string, [number, number]>();

/** Save Video shrinks to its widgets as it loads, which would leave a hole in a template's first screen. */
export function noteSizes({ nodes, extra }: SavedWorkflow): void {
  const sized = extra?.tsg_opening_view ? nodes : [];
  savedSizes = new Map(sized.map(({ id, size }) => [`${id}`, [size[0], size[1]]]));
}

/**
 * ComfyUI zooms out until all of a template fits. Ours name the part to open on instead.
 * The name is used once, so that a saved workflow opens where its user left it.
 */
export function showOpeningView(): void {
  const { extra } = app.rootGraph;
  const area = extra.tsg_opening_view;
  delete extra.tsg_opening_view;
  for (const node of app.rootGraph.nodes) {
    const size = savedSizes.get(`${node.id}`);
    if (size && size[1] > node.size[1]) node.setSize(size);
  }
  if (Array.isArray(area) && area.length === 4 && area.every(Number.isFinite)) showArea(area as Area);
}
