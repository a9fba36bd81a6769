"""Writes frames as times, and bars as lines."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from ..language.meanings import Plain
from ..logic.clock import Clock
from ..logic.formula import HALF_SECOND, Atom, Bound, Interval
from ..logic.notation import format_bound, format_formula
from .clauses import Kind

Side = Literal["low", "high"]
THE_END = "the end"
_PLAIN_FRACTION = 40  # the largest denominator of a share that is written exactly


def selects(clock: Clock, interval: Interval, side: Side, frame: int) -> bool:
    """Whether that side of the interval is inside the clip and takes in frames up to just this one."""
    inside = clock.position(getattr(interval, side)) <= clock.last
    return inside and clock.offsets(interval)[side == "high"] == frame


def roundings(value: Fraction, scales: Iterable[int] = (100, 1000, 10_000)) -> Iterator[Fraction]:
    """Short decimals on both sides of a value, the shortest and nearest first."""
    for scale in scales:
        near = {Fraction(rounded(value * scale), scale) for rounded in (math.floor, math.ceil)}
        yield from sorted(near, key=lambda each: abs(each - value))


def exact_bound(clock: Clock, interval: Interval, side: Side, frame: int, in_seconds: bool = True) -> Bound:
    """The bound on which that side takes in just this frame. An open one lies on the frame beyond."""
    is_open = interval.low_open if side == "low" else interval.high_open
    return clock.bound(frame + is_open * (-1 if side == "low" else 1), in_seconds)


def time_text(clock: Clock, interval: Interval, side: Side, frame: int, in_seconds: bool = True) -> str:
    """A short bound for one side of the interval that selects the frame: 2.16s rather than 13/6s."""
    exact = exact_bound(clock, interval, side, frame, in_seconds)
    if not in_seconds and exact.value.denominator <= _PLAIN_FRACTION:
        return format_bound(exact)
    for bound in (Bound(value, in_seconds) for value in roundings(exact.value)):
        if selects(clock, replace(interval, low=bound, high=bound), side, frame):
            return format_bound(bound)
    # No decimal reaches the last frame without passing it.
    return THE_END if exact.value == clock.seconds else format_bound(exact)


def edges(clock: Clock, interval: Interval) -> tuple[Fraction, Fraction]:
    """An interval's two times in seconds, before it has yielded a frame to the next."""
    low, high = (clock.resolve(replace(bound, yields_to=())) for bound in (interval.low, interval.high))
    start, end = (bound.value * (1 if bound.in_seconds else clock.seconds) for bound in (low, high))
    return start, max(start, end)


def nearest_frame(clock: Clock, seconds: Fraction) -> int:
    return min(math.floor(clock.position(Bound(seconds, True)) + Fraction(1, 2)), clock.last)


def _times(clock: Clock, first: int, last: int) -> tuple[str, str]:
    return time_text(clock, Interval(), "low", first), time_text(clock, Interval(), "high", last)


def brackets(clock: Clock, first: int, last: int) -> str:
    low, high = _times(clock, first, last)
    return "" if (first, last) == (0, clock.last) else f"[{low}, {'1' if last == clock.last else high}]"


def when(clock: Clock, kind: Kind, first: int, last: int, kept: tuple[str, str] = ("", "")) -> str:
    """The time of a plain-word line, without its verb. `kept` holds bounds to write as they were."""
    low, high = (old or new for old, new in zip(kept, _times(clock, first, last), strict=True))
    if kind == "hold":
        return f"in {low} to {high}" if high == THE_END else f"in {low}-{high}"
    if first == last:
        return f"at {time_text(clock, Interval(nearest=True), 'low', first)}"
    if kind != "change" and (first, last) == (0, clock.last):
        return "throughout" if kind == "throughout" else ""
    if kind != "change" and last == clock.last:
        return f"from {low}" if kind == "throughout" else f"after {low}"
    return f"from {low} to {high}" if kind == "throughout" else f"between {low} and {high}"


def phrase(clock: Clock, kind: Kind, present: bool, first: int, last: int, only: bool = False) -> str:
    """The words after the subject of a plain-word line."""
    verb = {"sometime": "sometime", "change": "appears" if present else "leaves"}.get(kind, "")
    only = only and kind != "change" and (first, last) != (0, clock.last)
    return " ".join(filter(None, ("only" * only, verb, when(clock, kind, first, last))))


def untimed_labels(plain: Plain) -> Iterator[tuple[str, str]]:
    """For a line that orders or counts, each concept that it wants seen, and how."""
    for place, subject in enumerate(plain.subjects, 1):
        label = {
            "order": f"{place} of {len(plain.subjects)} in order",
            "before": f"{place} of {len(plain.subjects)} to be seen",
            "visits": f"{plain.count}×" if plain.only else f"{plain.count}× or more",
            "during": f"only during {format_formula(plain.subjects[-1])}" if place == 1 else "sometime",
        }.get(plain.form)
        if label and isinstance(subject, Atom):
            yield subject.name, label


def fit_hold(clock: Clock, first: int, last: int) -> tuple[int, int]:
    """Widens a window until the default run of a hold fits in it."""
    run = min(clock.run(HALF_SECOND), clock.last)
    last = min(max(last, first + run), clock.last)
    return min(first, last - run), last


def line(
    clock: Clock, name: str, kind: Kind, present: bool, first: int, last: int, only: bool = False
) -> str:
    """A requirement for one bar, in plain words where the language has them. `name` is spec text."""
    if kind == "hold" and not only:
        return f"hold{brackets(clock, *fit_hold(clock, first, last))} {'' if present else '!'}{name}"
    if kind == "change":
        return f"{name} {phrase(clock, kind, present, max(first, 1), max(last, 1))}"
    return f"{'' if present else 'no '}{name} {phrase(clock, kind, present, first, last, only)}"
