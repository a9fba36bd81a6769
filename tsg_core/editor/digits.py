"""Rewrites only the number of a time, so that `2-4s`, `0:02` and `frames 17-49` keep their look."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from ..errors import Change
from ..language.beats.reader import plain
from ..language.numerals import written_like
from ..logic.clock import Clock
from ..logic.formula import Bound, Interval
from .document import Document
from .frames import Side, exact_time, nearest_frame, roundings, selects


def _typed(document: Document, bound: Bound) -> str:
    return plain(document.spec.source[bound.digits]) if bound.digits else ""


def _has_no_unit(document: Document, bound: Bound) -> bool:
    """Whether this is an end of the clip, written in no unit."""
    is_share = not (bound.in_seconds or bound.in_frames)
    return is_share and bound.value in (0, 1) and (bound.digits is None or bound.digits == bound.span)


def _unit(document: Document, interval: Interval, bound: Bound) -> Fraction:
    """What 1 stands for in the bound's number: 1/1000 in `250ms`. For a 0, the other end says."""
    for each in (bound, interval.low, interval.high):
        try:
            if each.in_seconds == bound.in_seconds and each.value:
                return each.value / Fraction(_typed(document, each).replace(",", "."))
        except (ValueError, ZeroDivisionError):  # `three`, `0:02`
            continue
    return Fraction(1)


def _measured_as(clock: Clock, bound: Bound, seconds: Fraction) -> Fraction:
    seconds = clock.seconds - seconds if bound.from_end else seconds
    if bound.in_frames:
        return Fraction(round(seconds * clock.fps))
    return seconds if bound.in_seconds else seconds / clock.seconds


def for_seconds(
    document: Document, interval: Interval, side: Side, seconds: Fraction, fits: Callable[[Bound], bool]
) -> Change | None:
    """Gives one side the shortest number near `seconds` that `fits`, if it has a number and there is one."""
    bound: Bound = getattr(interval, side)
    if bound.digits is None or _has_no_unit(document, bound):
        return None
    unit = _unit(document, interval, bound)
    scales = (100, 1000, 10_000) if unit >= 1 else (1, 10, 100)
    for number in roundings(_measured_as(document.clock, bound, seconds) / unit, scales):
        if number >= 0 and fits(replace(bound, value=number * unit, snap=None, yields_to=())):
            return Change(*bound.digits, written_like(_typed(document, bound), number))
    return None


def for_frame(document: Document, interval: Interval, side: Side, frame: int) -> Change | None:
    """Makes one side take in just this frame."""
    clock = document.clock

    def fits(bound: Bound) -> bool:
        return selects(clock, replace(interval, low=bound, high=bound), side, frame)

    return for_seconds(document, interval, side, exact_time(clock, interval, side, frame), fits)


def is_at(clock: Clock, time: Fraction, wanted: Fraction) -> bool:
    if wanted == clock.seconds:
        return time == wanted
    return nearest_frame(clock, time) == nearest_frame(clock, wanted)


def for_edge(document: Document, interval: Interval, side: Side, seconds: Fraction) -> Change | None:
    """Puts one end of a timed sentence at the frame nearest to this time."""
    clock = document.clock
    return for_seconds(
        document, interval, side, seconds, lambda b: is_at(clock, clock.in_seconds(b), seconds)
    )
