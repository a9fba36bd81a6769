"""Writes frames as times, and bars as lines."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from ..logic.clock import Clock
from ..logic.formula import HALF_SECOND, Bound, Interval
from ..logic.printer import format_bound
from .clauses import Kind

Side = Literal["low", "high"]


def selects(clock: Clock, interval: Interval, side: Side, frame: int) -> bool:
    """Whether that side of the interval is inside the clip and takes in frames up to just this one."""
    inside = clock.position(getattr(interval, side)) <= clock.last
    return inside and clock.offsets(interval)[side == "high"] == frame


def _roundings(seconds: Fraction) -> Iterator[Fraction]:
    for scale in (100, 1000, 10_000):
        near = {Fraction(rounded(seconds * scale), scale) for rounded in (math.floor, math.ceil)}
        yield from sorted(near, key=lambda value: abs(value - seconds))


def time_text(clock: Clock, interval: Interval, side: Side, frame: int, in_seconds: bool = True) -> str:
    """A short bound for one side of the interval that selects the frame: 2.16s rather than 13/6s."""
    is_open = interval.low_open if side == "low" else interval.high_open
    exact = clock.bound(frame + is_open * (-1 if side == "low" else 1), in_seconds)
    if not in_seconds:
        return format_bound(exact)
    for bound in (Bound(value, in_seconds=True) for value in _roundings(exact.value)):
        if selects(clock, replace(interval, low=bound, high=bound), side, frame):
            return format_bound(bound)
    return format_bound(exact)


def _times(clock: Clock, first: int, last: int) -> tuple[str, str]:
    return time_text(clock, Interval(), "low", first), time_text(clock, Interval(), "high", last)


def brackets(clock: Clock, first: int, last: int) -> str:
    low, high = _times(clock, first, last)
    return "" if (first, last) == (0, clock.last) else f"[{low}, {'1' if last == clock.last else high}]"


def phrase(
    clock: Clock, kind: Kind, present: bool, first: int, last: int, kept: tuple[str, str] = ("", "")
) -> str:
    """The words after the subject of a plain-word line. `kept` holds bounds to write as they were."""
    low, high = (old or new for old, new in zip(kept, _times(clock, first, last), strict=True))
    verb = {"throughout": "", "sometime": "sometime ", "change": "appears " if present else "leaves "}[kind]
    if first == last:
        return f"{verb}at {time_text(clock, Interval(nearest=True), 'low', first)}"
    if kind != "change" and (first, last) == (0, clock.last):
        return kind
    if kind != "change" and last == clock.last:
        return f"{verb}after {low}" if verb else f"from {low}"
    if last == clock.last and not kept[1] and "/" in high:
        high = "the end"
    return f"{verb}between {low} and {high}" if verb else f"from {low} to {high}"


def fit_hold(clock: Clock, first: int, last: int) -> tuple[int, int]:
    """Widens a window until the default run of a hold fits in it."""
    run = min(clock.run(HALF_SECOND), clock.last)
    last = min(max(last, first + run), clock.last)
    return min(first, last - run), last


def line(clock: Clock, name: str, kind: Kind, present: bool, first: int, last: int) -> str:
    """A requirement for one bar, in plain words where the language has them. `name` is spec text."""
    if kind == "hold":
        return f"hold{brackets(clock, *fit_hold(clock, first, last))} {'' if present else '!'}{name}"
    if kind == "change":
        return f"{name} {phrase(clock, kind, present, max(first, 1), max(last, 1))}"
    return f"{'' if present else 'no '}{name} {phrase(clock, kind, present, first, last)}"
