import { app } from "comfyui/app";
import type { CheckedClip } from "./protocol";

export const mediaURL = (name = "") => app.api.apiURL(`/tsg/results/media?${new URLSearchParams({ name })}`);

export const pictureOf = ({ pictures }: CheckedClip, frame: number) => mediaURL(pictures[frame]);

export const timeOf = ({ times }: CheckedClip, frame: number) => `${Number(times[frame]?.toFixed(2))} s`;

export const linesFailingAt = ({ lines }: CheckedClip, frame: number) =>
  lines.filter(({ failing }) => failing.includes(frame));

export const fails = (clip: CheckedClip, frame: number) => linesFailingAt(clip, frame).length > 0;
