"""Turns times into frame offsets, in exact fractions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real

from ..errors import SpecError
from .formula import Bound, Interval
from .limits import MAX_FRAMES, MAX_SECONDS

FRAMES_PER_LATENT = 4  # in Wan and CogVideoX alike, after the first frame


def latent_frames(length: int) -> int:
    return (length - 1) // FRAMES_PER_LATENT + 1


def exact(value: float | Fraction, what: str) -> Fraction:
    """The simple fraction that a positive float stands for: 3.3333333333333335 is 10/3."""
    if not isinstance(value, Real) or not Fraction(1, MAX_SECONDS) <= value <= MAX_SECONDS:
        raise SpecError(f"{what} must be a number above 0, and the limit is {MAX_SECONDS:,}. Correct it.")
    return value if isinstance(value, Fraction) else Fraction(float(value)).limit_denominator(MAX_SECONDS)


@dataclass(frozen=True)
class Clock:
    frames: int
    seconds: Fraction

    @classmethod
    def of(cls, frames: int, seconds: float | Fraction) -> Clock:
        if not isinstance(frames, Integral) or frames < 2:
            raise SpecError("A timeline needs a whole number of frames, at least 2. Use a longer clip.")
        if frames > MAX_FRAMES:
            raise SpecError(f"The limit is {MAX_FRAMES:,} frames. Use fewer.")
        return cls(int(frames), exact(seconds, "The clip's length in seconds"))

    @property
    def last(self) -> int:
        return self.frames - 1

    def time(self, frame: int) -> Fraction:
        return self.seconds * frame / self.last

    def position(self, bound: Bound) -> Fraction:
        """The bound in frames, unrounded."""
        return bound.value * self.last / (self.seconds if bound.in_seconds else 1)

    def offsets(self, interval: Interval) -> tuple[int, int]:
        """The first and last offset inside the interval (Eq. 4). With none inside, the first is larger."""
        low, high = self.position(interval.low), self.position(interval.high)
        if interval.nearest:
            nearest = math.floor(low + Fraction(1, 2))
            return nearest, min(nearest, self.last)
        first = math.floor(low) + 1 if interval.low_open else math.ceil(low)
        last = math.ceil(high) - 1 if interval.high_open else math.floor(high)
        return first, min(last, self.last)

    def run(self, duration: Bound) -> int:
        """Appendix D's r: a `hold` covers r + 1 frames."""
        return math.ceil(self.position(duration))

    def bound(self, frame: int, in_seconds: bool = True) -> Bound:
        """The bound that lies exactly on a frame."""
        return Bound(self.time(frame) if in_seconds else Fraction(frame, self.last), in_seconds)
