"""The frames sampled from a clip (Appendix E.6)."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import TSGError

SAMPLES = 21
MAX_SAMPLES = 257
# The paper's largest frames pass unchanged, and a 4K clip costs no more memory than they do.
MAX_SIDE = 1280
# Black and white subjects both stay visible on grey.
_BACKDROP = (128, 128, 128, 255)


@dataclass(frozen=True)
class Clip:
    """Frames evenly spaced in time, from a clip's first to its last."""

    frames: tuple[Image.Image, ...]
    indices: tuple[int, ...]  # where each lies among all the clip's frames
    length: int  # how many frames the whole clip has
    seconds: Fraction  # from the first frame to the last
    name: str = ""

    @property
    def times(self) -> list[float]:
        return [float(self.seconds * i / (len(self.frames) - 1)) for i in range(len(self.frames))]

    @cached_property
    def digest(self) -> str:
        """Equal for clips whose sampled frames have the same pixels."""
        digest = hashlib.sha256()
        for frame in self.frames:
            digest.update(repr(frame.size).encode())
            digest.update(frame.tobytes())
        return digest.hexdigest()


def require_sampling(length: int, samples: int, name: str) -> None:
    if not 2 <= samples <= MAX_SAMPLES:
        raise TSGError(f"The number of frames to sample must be from 2 to {MAX_SAMPLES}, not {samples}.")
    if length < 2:
        raise TSGError(
            f"{name or 'The clip'} has {'only one frame' if length else 'no frames'}, so nothing in it "
            "happens over time. Give a clip of at least two frames."
        )


def sample_indices(length: int, samples: int = SAMPLES, *, symmetric: bool = False) -> tuple[int, ...]:
    """floor(i (F - 1) / (N - 1)) for each i; every frame of a clip shorter than N.

    `symmetric` takes the nearest frames instead, mirrored, so that a reversed clip gives the same ones.
    """
    samples = min(samples, length)
    if symmetric:
        nearest = [round(i * (length - 1) / (samples - 1)) for i in range((samples + 1) // 2)]
        return (*nearest, *(length - 1 - index for index in reversed(nearest[: samples // 2])))
    return tuple(i * (length - 1) // (samples - 1) for i in range(samples))


def duration(length: int, fps: float | Fraction) -> Fraction:
    """(F - 1) / fps, exactly."""
    if not (math.isfinite(fps) and fps >= 0.001):
        raise TSGError(f"The frame rate must be a number of at least 0.001, not {fps}.")
    return (length - 1) / Fraction(fps).limit_denominator(100_000)


def flatten(image: Image.Image) -> Image.Image:
    """An RGB copy, with grey behind whatever is transparent, no larger than MAX_SIDE."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _BACKDROP), image.convert("RGBA"))
    image = image.convert("RGB")
    image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.LANCZOS)
    return image


def to_pixels(frame: Any) -> NDArray[np.uint8]:
    """Bytes [height, width, RGB or RGBA] from a PIL image, or an array or tensor of bytes or in [0, 1]."""
    if isinstance(frame, Image.Image):
        frame = frame.convert("RGBA" if frame.has_transparency_data else "RGB")
    elif hasattr(frame, "detach"):
        frame = (frame.float() if frame.is_floating_point() else frame).detach().cpu().numpy()
    pixels = np.asarray(frame)
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise TSGError(f"A frame must be [height, width, RGB], not {list(pixels.shape)}.")
    if pixels.dtype.kind == "f":
        if not np.isfinite(pixels).all():
            raise TSGError("A frame holds NaN or infinity. Sample or decode it in a higher precision.")
        pixels = np.rint(pixels.clip(0, 1) * 255)
    return (pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels).astype(np.uint8)


def sample_frames(
    frames: Sequence[Any] | Any,
    fps: float | Fraction,
    samples: int = SAMPLES,
    name: str = "",
    *,
    symmetric: bool = False,
) -> Clip:
    """Sample frames that are already in memory: PIL images, or [frames, height, width, channels]."""
    require_sampling(len(frames), samples, name)
    indices = sample_indices(len(frames), samples, symmetric=symmetric)
    images = tuple(flatten(Image.fromarray(to_pixels(frames[index]))) for index in indices)
    return Clip(images, indices, len(frames), duration(len(frames), fps), name)
