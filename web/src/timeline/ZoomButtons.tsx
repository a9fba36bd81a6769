import type { Zoom } from "./zoom";

export function ZoomButtons({ zoom, most, zoomBy }: Zoom) {
  if (most === 1) return null;
  // Not `disabled`, which would drop the focus out of the editor at the last step.
  const button = (label: string, text: string, factor: number, spent: boolean) => (
    <button
      type="button"
      aria-label={label}
      title={label}
      aria-disabled={spent}
      onMouseDown={(event) => event.preventDefault()} // The selected bar keeps the focus.
      onClick={() => zoomBy(factor)}
    >
      {text}
    </button>
  );
  return (
    <div class="tsg-strip tsg-zoom" role="toolbar" aria-label="Zoom">
      {button("Zoom out", "−", 1 / 2, zoom === 1)}
      {button("Zoom in", "+", 2, zoom === most)}
      {button("Show the whole video", "Fit", 0, zoom === 1)}
    </div>
  );
}
