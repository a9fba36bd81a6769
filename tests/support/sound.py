"""Writes clips that have sound."""

import av
import numpy as np


def write_clip(path, frames, samples, rate, fps=16):
    """`frames` are bytes [frames, height, width, RGB], and `samples` are mono."""
    codecs = ("libvpx-vp9", "libopus") if path.suffix == ".webm" else ("libx264", "aac")
    with av.open(str(path), "w") as container:
        video = container.add_stream(codecs[0], rate=fps, options={"qp": "0"})  # equal frames stay equal
        video.height, video.width = frames.shape[1:3]
        audio = container.add_stream(codecs[1], rate=rate, layout="mono")
        for frame in frames:
            container.mux(video.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        sound = av.AudioFrame.from_ndarray(np.asarray(samples, np.float32)[None], format="flt", layout="mono")
        sound.sample_rate, sound.pts = rate, 0
        container.mux([*video.encode(), *audio.encode(sound), *audio.encode()])
