// ComfyUI's undo builds the whole graph again. The new timeline goes on where the old one was.

interface Position {
  bar: number | undefined;
  zoom: number;
}

const LASTS_MS = 5000;
let last: (Position & { key: string; at: number }) | undefined;

export function remember(key: string, position: Position): void {
  last = { ...position, key, at: performance.now() };
}

export const recall = (key: string): Position | undefined =>
  last?.key === key && performance.now() - last.at < LASTS_MS ? last : undefined;
