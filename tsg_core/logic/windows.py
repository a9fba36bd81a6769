"""Where a spec wants each concept, for drawing and for fixed schedules.

This is a summary and decides nothing: parts whose timing depends on the video, such as a nested Until, have
no fixed window and are left out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .clock import Clock
from .formula import (
    WHOLE,
    Always,
    And,
    Constraint,
    Eventually,
    Formula,
    Hold,
    Next,
    Or,
    Temporal,
    Until,
    names_in,
)
from .negation import literal, opened


@dataclass(frozen=True)
class Window:
    concept: str
    present: bool
    kind: Literal["throughout", "sometime", "hold"]
    first: int
    last: int
    line: int
    branch: int | None = None  # which side of an either/or, from 0


def _within(clock: Clock, formula: Formula, place: Window) -> Iterator[Window]:
    """`place` says where and how `formula` is wanted."""
    if place.first > place.last:
        return
    formula = opened(formula)
    if found := literal(formula):
        yield replace(place, concept=found.atom.name, present=found.present)
    elif isinstance(formula, And | Or):
        for index, operand in enumerate(formula.operands):
            branch = (place.branch or index) if isinstance(formula, Or) else place.branch
            yield from _within(clock, operand, replace(place, branch=branch))
    elif isinstance(formula, Temporal) and place.first == place.last and place.kind == "throughout":
        yield from _timed(clock, formula, place)


def _timed(clock: Clock, formula: Temporal, place: Window) -> Iterator[Window]:
    low, high = clock.offsets(formula.interval)
    span = replace(place, first=place.first + low, last=min(place.first + high, clock.last))
    match formula:
        case Next():
            after = place.first + 1
            yield from _within(
                clock, formula.operand, replace(place, first=after, last=min(after, clock.last))
            )
        case Always():
            yield from _within(clock, formula.operand, span)
        case Eventually():
            yield from _eventually(clock, formula.operand, span)
        case Hold():
            yield from _within(clock, formula.operand, replace(span, kind="hold"))
        case Until() if span.first <= span.last and not formula.interval.implied:
            yield from _within(clock, formula.left, replace(place, last=span.first - 1))
            yield from _eventually(clock, formula.right, span)


def _eventually(clock: Clock, formula: Formula, span: Window) -> Iterator[Window]:
    if span.first == span.last:
        yield from _within(clock, formula, span)
    elif isinstance(formula, Always) and formula.interval == WHOLE and span.first < span.last:
        yield from _within(clock, formula.operand, replace(span, kind="sometime"))
        yield from _within(clock, formula.operand, replace(span, first=span.last, last=clock.last))
    else:
        yield from _within(clock, formula, replace(span, kind="sometime"))


def windows(lines: Sequence[Constraint], clock: Clock) -> list[Window]:
    longest: dict[Window, Window] = {}
    for requirement in lines:
        start = Window("", True, "throughout", 0, 0, requirement.line)
        for window in _within(clock, requirement.formula, start):
            # `appears` asks for absence at the first frame and again up to its window: one bar, not two.
            key = replace(window, last=window.first) if window.kind == "throughout" else window
            if key not in longest or longest[key].last < window.last:
                longest[key] = window
    return list(longest.values())


def sketch(lines: Sequence[Constraint], clock: Clock) -> dict[str, list[bool]]:
    """A calm timeline that follows the windows. It need not satisfy the spec; the solver starts from it."""
    names = names_in(*(line.formula for line in lines))
    rows: dict[str, list[bool | None]] = {name: [None] * clock.frames for name in names}
    order = ("sometime", "hold", "throughout")
    for window in sorted(windows(lines, clock), key=lambda window: order.index(window.kind)):
        if not window.branch:
            first = (window.first + window.last) // 2 if window.kind == "sometime" else window.first
            rows[window.concept][first : window.last + 1] = [window.present] * (window.last + 1 - first)
    for row in rows.values():
        for frame in range(1, clock.frames):
            if row[frame] is None:
                row[frame] = row[frame - 1]
    return {name: [bool(wish) for wish in row] for name, row in rows.items()}
