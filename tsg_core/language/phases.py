"""Works out each phase's span in a line such as `day until 3s then night`."""

from collections.abc import Sequence
from dataclasses import replace

from ..logic.formula import END, START, Bound, Interval, Span
from .source import Source
from .whens import When


def _own_start(when: When | None) -> Bound | None:
    if when is None or when.kind == "long" or when.interval.low.is_start:
        return None
    return replace(when.interval.low, snap="nearest") if when.interval.nearest else when.interval.low


def _own_end(when: When | None, start: Bound) -> Bound | None:
    if when is None or when.interval.nearest:
        return None
    if when.kind != "long":
        return None if when.interval.high == END else when.interval.high
    if not when.duration.compares_with(start):
        return None
    return (
        when.duration
        if start.is_start
        else replace(when.duration, value=start.value + when.duration.value, digits=None)
    )


def phase_spans(source: Source, whens: Sequence[When | None], places: Sequence[Span]) -> tuple[Interval, ...]:
    """Unless it says otherwise, a phase lasts from the end of the one before to the start of the next."""
    spans: list[Interval] = []
    for index, when in enumerate(whens):
        is_last = index + 1 == len(whens)
        low = _own_start(when) or (spans[-1].high if spans else START)
        following = END if is_last else _own_start(whens[index + 1])
        if (high := _own_end(when, low) or following) is None:
            message = (
                "Nothing says when this phase ends. Add a time such as `until 3s`, or give no phase one."
            )
            raise source.error(places[index], message)
        is_open = not is_last or bool(when and when.interval.high_open)
        spans.append(Interval(low, high, high_open=is_open, span=when.interval.span if when else None))
    return tuple(spans)
