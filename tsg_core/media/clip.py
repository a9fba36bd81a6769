"""A video's frames, and those sampled from it."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import TSGError
from .sound import Audio

SAMPLES = 21  # the paper's number
MAX_SAMPLES = 257
# The paper's largest frames pass unchanged, and a 4K clip costs no more memory than they do.
MAX_SIDE = 1280
# More samples than this are decoded again for each use, so that memory does not grow with the clip.
_MAX_HELD = 32
# Black and white subjects both stay visible on grey.
_BACKDROP = (128, 128, 128, 255)


@dataclass(frozen=True)
class Footage:
    """A whole video at a steady rate, none of which has been decoded yet."""

    length: int
    rate: Fraction
    decode: Callable[[Sequence[int]], Iterator[Image.Image]]  # takes frame numbers in order
    name: str = ""
    doubt: str = ""  # about its timing, in words
    sound: Audio | None = None

    def __post_init__(self) -> None:
        if self.length < 2:
            raise TSGError(
                f"{self.name or 'The clip'} has {'only one frame' if self.length else 'no frames'}, so "
                "nothing in it happens over time. Give a clip of at least two frames."
            )

    @property
    def seconds(self) -> Fraction:
        return (self.length - 1) / self.rate

    def at(self, indices: Sequence[int]) -> Clip:
        frames = tuple(self.decode(indices)) if len(indices) <= _MAX_HELD else _Streamed(self, tuple(indices))
        return Clip(frames, tuple(indices), self.length, self.seconds, self.name, self)

    def sample(self, samples: int = SAMPLES, *, symmetric: bool = False) -> Clip:
        """Evenly spaced frames, from the first to the last (Appendix E.6)."""
        if not 2 <= samples <= MAX_SAMPLES:
            raise TSGError(f"The number of frames to sample must be from 2 to {MAX_SAMPLES}, not {samples}.")
        return self.at(sample_indices(self.length, samples, symmetric=symmetric))


@dataclass(frozen=True)
class _Streamed(Sequence[Image.Image]):
    footage: Footage
    indices: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Image.Image]:
        return self.footage.decode(self.indices)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return [self[position] for position in range(len(self))[key]]
        (frame,) = self.footage.decode([self.indices[key]])
        return frame


@dataclass(frozen=True)
class Clip:
    """Some frames of a video, in order."""

    frames: Sequence[Image.Image]
    indices: tuple[int, ...]  # where each lies among all the clip's frames
    length: int  # how many frames the whole clip has
    seconds: Fraction  # from the whole clip's first frame to its last
    name: str = ""
    footage: Footage | None = field(default=None, compare=False, repr=False)  # where its other frames are

    @property
    def rate(self) -> Fraction:
        return (self.length - 1) / Fraction(self.seconds)

    @property
    def times(self) -> list[float]:
        return [float(index / self.rate) for index in self.indices]

    def at(self, indices: Sequence[int]) -> Clip:
        """Other frames of the same video. Without its footage, they must be among the sampled ones."""
        if tuple(indices) == self.indices:
            return self
        if isinstance(self.frames, _Streamed):
            return self.frames.footage.at(indices)
        held = dict(zip(self.indices, self.frames, strict=True))
        if self.footage and not held.keys() >= set(indices):
            return self.footage.at(indices)
        return replace(self, frames=tuple(held[index] for index in indices), indices=tuple(indices))

    @cached_property
    def digest(self) -> str:
        """Equal for clips whose sampled frames have the same pixels."""
        return digest_of(self.frames)

    @cached_property
    def colours(self) -> tuple[str, ...]:
        """Each frame at 3 x 3 pixels, in hex. Unlike the digest, it barely changes when a clip is saved."""
        return tuple(frame.resize((3, 3), Image.Resampling.BOX).tobytes().hex() for frame in self.frames)


def digest_of(frames: Sequence[Image.Image]) -> str:
    digest = hashlib.sha256()
    for frame in frames:
        digest.update(repr(frame.size).encode())
        digest.update(frame.tobytes())
    return digest.hexdigest()


def sample_indices(length: int, samples: int = SAMPLES, *, symmetric: bool = False) -> tuple[int, ...]:
    """floor(i (F - 1) / (N - 1)) for each i; every frame of a clip shorter than N.

    `symmetric` takes the nearest frames instead, mirrored, so that a reversed clip gives the same ones.
    """
    samples = min(samples, length)
    if symmetric:
        nearest = [round(i * (length - 1) / (samples - 1)) for i in range((samples + 1) // 2)]
        return (*nearest, *(length - 1 - index for index in reversed(nearest[: samples // 2])))
    return tuple(i * (length - 1) // (samples - 1) for i in range(samples))


def exact_rate(fps: float | Fraction) -> Fraction:
    if not (math.isfinite(fps) and fps >= 0.001):
        raise TSGError(f"The frame rate must be a number of at least 0.001, not {fps}.")
    return Fraction(fps).limit_denominator(100_000)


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


def footage_of(
    frames: Sequence[Any] | Any, fps: float | Fraction, name: str = "", sound: Audio | None = None
) -> Footage:
    """Frames that are already in memory: PIL images, or [frames, height, width, channels]."""

    def decode(indices: Sequence[int]) -> Iterator[Image.Image]:
        return (flatten(Image.fromarray(to_pixels(frames[index]))) for index in indices)

    return Footage(len(frames), exact_rate(fps), decode, name, sound=sound)


def sample_frames(
    frames: Sequence[Any] | Any,
    fps: float | Fraction,
    samples: int = SAMPLES,
    name: str = "",
    *,
    symmetric: bool = False,
) -> Clip:
    """Evenly spaced samples of `footage_of`."""
    return footage_of(frames, fps, name).sample(samples, symmetric=symmetric)
