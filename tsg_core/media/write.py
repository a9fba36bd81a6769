"""Writes H.264 .mp4 videos that browsers and players open, and PNG pictures."""

import io
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import TSGError, require
from ..files import write_whole
from .clip import to_pixels
from .sound import RATE, Samples

QUALITY = 16  # x264's constant rate factor; lower is better
# FFmpeg converts RGB with the BT.601 matrix. Untagged, a large video would be played as BT.709.
_BT601 = 6


def write_video(
    path: str | Path,
    frames: Iterable[Any],
    fps: float | Fraction,
    metadata: Mapping[str, str] | None = None,
    sound: Samples | None = None,
) -> None:
    """Write the file whole or not at all.

    Each frame is a PIL image, or an array or tensor [height, width, RGB] in uint8 or in [0, 1].
    An odd width or height gains one repeated pixel, as H.264 needs.
    """
    av = require("av", "Writing a video")
    if not 0.001 <= fps < math.inf:
        raise TSGError(f"Cannot write {path} at {fps} frames a second. Give a positive frame rate.")
    pictures = [_even(to_pixels(frame)[..., :3]) for frame in frames]
    if len({picture.shape for picture in pictures}) != 1:
        raise TSGError(f"Cannot write {path}: a video needs at least one frame, and all of one size.")
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as container:
        container.metadata.update(metadata or {})
        rate = Fraction(fps).limit_denominator(1001)
        # With AVX-512, x264's macroblock tree writes different bytes for the same pixels.
        stream = container.add_stream("libx264", rate=rate, options={"crf": str(QUALITY), "mbtree": "0"})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = "yuv420p"
        stream.codec_context.colorspace = _BT601
        if sound is not None:
            track = container.add_stream("aac", rate=RATE, layout="mono")
            samples = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
            samples.sample_rate, samples.pts = RATE, 0
            container.mux([*track.encode(samples), *track.encode()])
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    write_whole(path, buffer.getvalue())


def write_picture(path: str | Path, picture: Image.Image) -> None:
    png = io.BytesIO()
    picture.save(png, "PNG", optimize=True)
    write_whole(path, png.getvalue())


def _even(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    height, width = pixels.shape[:2]
    return np.ascontiguousarray(np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge"))
