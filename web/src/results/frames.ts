import { app } from "comfyui/app";
import type { CheckedClip } from "./protocol";

export function pictureOf({ pictures }: CheckedClip, frame: number): string {
  const query = { type: "temp", subfolder: pictures.subfolder, filename: pictures.names[frame] ?? "" };
  return app.api.apiURL(`/view?${new URLSearchParams(query)}`);
}

export const timeOf = ({ times }: CheckedClip, frame: number) => `${Number(times[frame]?.toFixed(2))} s`;

export const linesFailingAt = ({ lines }: CheckedClip, frame: number) =>
  lines.filter(({ failing }) => failing.includes(frame));

export const fails = (clip: CheckedClip, frame: number) => linesFailingAt(clip, frame).length > 0;
