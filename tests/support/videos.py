"""Small video files whose frames carry their own number, as a grey level."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

STEP = 3  # grey levels for each frame; more than a codec's error
CODECS = {
    "mp4": ("libx264", "yuv420p"),
    "mov": ("libx264", "yuv444p"),
    "webm": ("libvpx-vp9", "yuv420p"),
    "mkv": ("libx264", "yuv420p"),
    "avi": ("libx264", "yuv420p"),
    "ts": ("libx264", "yuv420p"),
}


def numbered(count, width=32, height=24):
    return [np.full((height, width, 3), index * STEP % 255, np.uint8) for index in range(count)]


def numbers(clip):
    return [round(np.asarray(frame).mean() / STEP) for frame in clip.frames]


def write(path, frames, fps=16, times=None, codec=None, options=None, prepare=None):
    """`times` gives each frame's start in milliseconds, for a variable rate."""
    kind = path.suffix[1:]
    if kind in ("gif", "webp"):
        delays = np.diff([*times, 2 * times[-1] - times[-2]]).tolist() if times else 1000 / fps
        first, *rest = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=rest, duration=delays, lossless=True, disposal=2)
        return path
    with av.open(str(path), "w", options=options or {}) as container:
        name, layout = codec or CODECS[kind]
        stream = container.add_stream(name, rate=fps, options={"crf": "4", "g": "12", "threads": "1"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = layout
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
            if times:
                frame.pts, frame.time_base = times[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
