"""Turns times into frame offsets, in exact fractions."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real

from ..errors import SpecError
from .formula import Bound, Interval
from .limits import MAX_FRAMES, MAX_SECONDS


def exact(value: float | Fraction, what: str) -> Fraction:
    """The simple fraction that a positive float stands for: 3.3333333333333335 is 10/3."""
    if not isinstance(value, Real) or not Fraction(1, MAX_SECONDS) <= value <= MAX_SECONDS:
        raise SpecError(f"{what} must be a number above 0, and the limit is {MAX_SECONDS:,}. Correct it.")
    return value if isinstance(value, Fraction) else Fraction(float(value)).limit_denominator(MAX_SECONDS)


@dataclass(frozen=True)
class Clock:
    """Uneven frames are exact for windows read at the first frame, and within a frame for nested ones."""

    frames: int
    seconds: Fraction
    uneven: tuple[Fraction, ...] = ()  # each frame's time, unless they are evenly spaced

    @classmethod
    def of(cls, frames: int, seconds: float | Fraction) -> Clock:
        if not isinstance(frames, Integral) or frames < 2:
            raise SpecError("A timeline needs a whole number of frames, at least 2. Use a longer clip.")
        if frames > MAX_FRAMES:
            raise SpecError(f"The limit is {MAX_FRAMES:,} frames. Use fewer.")
        return cls(int(frames), exact(seconds, "The clip's length in seconds"))

    @classmethod
    def at(cls, times: Sequence[Fraction]) -> Clock:
        """Frames at these rising times, the first of which is 0."""
        even = cls.of(len(times), times[-1])
        if all(time == even.time(frame) for frame, time in enumerate(times)):
            return even
        return cls(even.frames, even.seconds, tuple(times))

    @property
    def last(self) -> int:
        return self.frames - 1

    def time(self, frame: int) -> Fraction:
        if 0 <= frame < len(self.uneven):
            return self.uneven[frame]
        return self.seconds * frame / self.last

    def position(self, bound: Bound) -> Fraction:
        """The bound in frames, unrounded."""
        time = bound.value if bound.in_seconds else bound.value * self.seconds
        if not self.uneven or not 0 <= time < self.seconds:
            return time * self.last / self.seconds
        frame = bisect.bisect_right(self.uneven, time) - 1
        return frame + (time - self.uneven[frame]) / (self.uneven[frame + 1] - self.uneven[frame])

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
        return Bound(self.time(frame) / (1 if in_seconds else self.seconds), in_seconds)
