"""Turns frames into short times that select them, and times back into frames."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from ..logic.clock import Clock
from ..logic.formula import END, HALF_SECOND, START, WHOLE, Bound, Interval

Side = Literal["low", "high"]
SIDES: tuple[Side, Side] = ("low", "high")


def selects(clock: Clock, interval: Interval, side: Side, frame: int) -> bool:
    """Whether that side of the interval is inside the clip and takes in frames up to just this one."""
    inside = clock.position(getattr(interval, side)) <= clock.last
    return inside and clock.offsets(interval)[side == "high"] == frame


def roundings(value: Fraction, scales: Iterable[int] = (100, 1000, 10_000)) -> Iterator[Fraction]:
    """Short decimals on both sides of a value, the shortest and nearest first."""
    for scale in scales:
        near = {Fraction(rounded(value * scale), scale) for rounded in (math.floor, math.ceil)}
        yield from sorted(near, key=lambda each: abs(each - value))


def exact_time(clock: Clock, interval: Interval, side: Side, frame: int) -> Fraction:
    """The time at which that side takes in just this frame. An open one lies on the frame beyond."""
    is_open = interval.low_open if side == "low" else interval.high_open
    return clock.time(frame + is_open * (-1 if side == "low" else 1))


def short_bound(clock: Clock, interval: Interval, side: Side, frame: int) -> Bound:
    """A bound for one side of the interval that selects the frame: 2.16s rather than 13/6s."""
    exact = exact_time(clock, interval, side, frame)
    if exact in (0, clock.seconds):
        return END if exact else START
    near = (Bound(value, in_seconds=True) for value in roundings(exact))
    fitting = (
        bound for bound in near if selects(clock, replace(interval, low=bound, high=bound), side, frame)
    )
    return next(fitting, Bound(exact, in_seconds=True))


def window(clock: Clock, first: int, last: int, like: Interval = WHOLE, high_open: bool = False) -> Interval:
    """The interval of these frames, with each bound of `like` that is plain and still right."""
    shape = Interval(high_open=high_open)

    def bound(side: Side, frame: int) -> Bound:
        old: Bound = getattr(like, side)
        is_right = old.is_simple and selects(clock, replace(shape, low=old, high=old), side, frame)
        return old if is_right else short_bound(clock, shape, side, frame)

    return replace(shape, low=bound("low", first), high=bound("high", last))


def moment(clock: Clock, first: int, last: int, like: Interval = WHOLE) -> Interval:
    """As `window`, with a single frame as `at`."""
    if first != last:
        return window(clock, first, last, like)
    near = (Bound(value, in_seconds=True) for value in roundings(clock.time(first)))
    moments = (Interval(bound, bound, nearest=True) for bound in near)
    return next(at for at in moments if selects(clock, at, "low", first))


def nearest_frame(clock: Clock, seconds: Fraction) -> int:
    return min(math.floor(clock.position(Bound(seconds, True)) + Fraction(1, 2)), clock.last)


def fit_hold(clock: Clock, first: int, last: int) -> tuple[int, int]:
    """Widens a window until the default run of a hold fits in it."""
    run = min(clock.run(HALF_SECOND), clock.last)
    last = min(max(last, first + run), clock.last)
    return min(first, last - run), last
