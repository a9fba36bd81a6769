"""Turns times into frame offsets, in exact fractions."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from numbers import Integral, Real

from ..errors import SpecError
from .formula import END, Bound, Interval
from .limits import MAX_FRAMES, MAX_SECONDS

DEFAULT_FPS = 16


def exact(value: float | Fraction, what: str) -> Fraction:
    """The simple fraction that a positive float stands for: 3.3333333333333335 is 10/3."""
    if not isinstance(value, Real) or not Fraction(1, MAX_SECONDS) <= value <= MAX_SECONDS:
        raise SpecError(f"{what} must be a number above 0, and the limit is {MAX_SECONDS:,}. Correct it.")
    return value if isinstance(value, Fraction) else Fraction(float(value)).limit_denominator(MAX_SECONDS)


def _nearest(position: Fraction) -> int:
    return math.floor(position + Fraction(1, 2))


_SNAPS: dict[str, Callable[[Fraction], int]] = {"down": math.floor, "nearest": _nearest, "up": math.ceil}


@dataclass(frozen=True)
class Clock:
    """Uneven frames are exact for windows read at the first frame, and within a frame for nested ones."""

    frames: int
    seconds: Fraction
    uneven: tuple[Fraction, ...] = ()  # each frame's time, unless they are evenly spaced
    fps: Fraction = field(default=Fraction(DEFAULT_FPS), compare=False)  # the video's, for `frames 17-49`
    # Seconds between the lengths that the model makes. Five seconds were asked for, and LTX makes 4.8.
    rounding: Fraction = field(default=Fraction(0), compare=False)

    @classmethod
    def of(cls, frames: int, seconds: float | Fraction, fps: float | Fraction = DEFAULT_FPS) -> Clock:
        if not isinstance(frames, Integral) or frames < 2:
            raise SpecError("A timeline needs a whole number of frames, at least 2. Use a longer clip.")
        if frames > MAX_FRAMES:
            raise SpecError(f"The limit is {MAX_FRAMES:,} frames. Use fewer.")
        return cls(
            int(frames), exact(seconds, "The clip's length in seconds"), (), exact(fps, "The frame rate")
        )

    @classmethod
    def at(cls, times: Sequence[Fraction], fps: float | Fraction = DEFAULT_FPS) -> Clock:
        """Frames at these rising times, the first of which is 0."""
        even = cls.of(len(times), times[-1], fps)
        if all(time == even.time(frame) for frame, time in enumerate(times)):
            return even
        return replace(even, uneven=tuple(times))

    @property
    def last(self) -> int:
        return self.frames - 1

    def time(self, frame: int) -> Fraction:
        if 0 <= frame < len(self.uneven):
            return self.uneven[frame]
        return self.seconds * frame / self.last

    def resolve(self, bound: Bound) -> Bound:
        """The same time on this clip, as plain seconds or a plain share."""
        return bound if bound.is_simple else Bound(self.in_seconds(bound), True, span=bound.span)

    def in_seconds(self, bound: Bound) -> Fraction:
        time = bound.value if bound.in_seconds else bound.value * self.seconds
        if bound.in_frames:
            time = bound.value / self.fps
            if time <= self.seconds + 1 / self.fps:  # whoever counts from 1 calls the last of 81 frames 81
                time = min(time, self.seconds)
        elif bound.in_seconds and not bound.from_end and time <= self.seconds + self.rounding:
            time = min(time, self.seconds)
        if bound.from_end:
            time = max(self.seconds - time, Fraction(0))
        if bound.snap and time <= self.seconds:
            time = self.time(_SNAPS[bound.snap](self._place(time)))
        if any(self.in_seconds(later) == time for later in bound.yields_to):
            time = self.time(math.ceil(self._place(time)) - 1)
        return time

    def position(self, bound: Bound) -> Fraction:
        """The bound in frames, unrounded."""
        return self._place(self.in_seconds(bound))

    def _place(self, time: Fraction) -> Fraction:
        if not self.uneven or not 0 <= time < self.seconds:
            return time * self.last / self.seconds
        frame = bisect.bisect_right(self.uneven, time) - 1
        return frame + (time - self.uneven[frame]) / (self.uneven[frame + 1] - self.uneven[frame])

    def asked(self) -> Fraction | None:
        """The whole or half second that the model may have rounded to this clip's length."""
        lasts = self.seconds + 1 / self.fps
        times = (Fraction(math.floor(lasts * parts), parts) for parts in (1, 2))
        return next((time for time in times if time > lasts - self.rounding), None)

    def _means_the_end(self, bound: Bound) -> bool:
        """Only a time that someone wrote in seconds is approximate."""
        if not (self.rounding and bound.span and bound.in_seconds) or bound.from_end or bound.snap:
            return False
        time = self.in_seconds(bound)
        return time == self.asked() or self.time(self.last - 1) + self.seconds < 2 * time <= 2 * self.seconds

    def settled(self, interval: Interval) -> Interval:
        """A span that ends within the model's rounding of the end ends with the clip, and nothing follows."""
        low, high = interval.low, interval.high
        if interval.implied and interval.low_open and high == END and self._means_the_end(low):
            return replace(interval, low=END)
        is_closed = low != high and not (interval.high_open or interval.implied)
        return replace(interval, high=END) if is_closed and self._means_the_end(high) else interval

    def edges(self, interval: Interval) -> tuple[Fraction, Fraction]:
        """An interval's two times in seconds, before it has yielded a frame to the next."""
        interval = self.settled(interval)
        start, end = (self.in_seconds(replace(each, yields_to=())) for each in (interval.low, interval.high))
        return start, max(start, end)

    def offsets(self, interval: Interval) -> tuple[int, int]:
        """The first and last offset inside the interval (Eq. 4). With none inside, the first is larger."""
        interval = self.settled(interval)
        low, high = self.position(interval.low), self.position(interval.high)
        if interval.nearest:
            nearest = _nearest(low)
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
