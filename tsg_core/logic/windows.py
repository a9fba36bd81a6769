"""Where a spec wants each concept, for drawing and for fixed schedules.

This is a summary and decides nothing: parts whose timing depends on the video, such as a nested Until, have
no fixed window and are left out.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from .clock import Clock
from .formula import (
    WHOLE,
    Always,
    And,
    Atom,
    Constant,
    Eventually,
    Formula,
    Hold,
    Implies,
    Next,
    Not,
    Or,
    Temporal,
    Until,
)
from .parsed import ParsedSpec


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
    """`place` says where, how and with which polarity `formula` is wanted."""
    if place.first > place.last:
        return
    match formula:
        case Atom(name):
            yield replace(place, concept=name)
        case Not(operand):
            yield from _within(clock, operand, replace(place, present=not place.present))
        case Implies(left, right):
            yield from _within(clock, Or((Not(left), right)), place)
        case And(operands) | Or(operands):
            choice = isinstance(formula, Or) == place.present
            for index, operand in enumerate(operands):
                # Inside an either/or, only a first option of a first option keeps branch 0.
                branch = (place.branch or index) if choice else place.branch
                yield from _within(clock, operand, replace(place, branch=branch))
        case Constant():
            return
        case _ if place.first == place.last and place.kind == "throughout":
            yield from _timed(clock, formula, place)


def _timed(clock: Clock, formula: Temporal, place: Window) -> Iterator[Window]:
    low, high = clock.offsets(formula.interval)
    span = replace(place, first=place.first + low, last=min(place.first + high, clock.last))
    if isinstance(formula, Next):
        after = place.first + 1
        yield from _within(clock, formula.operand, replace(place, first=after, last=min(after, clock.last)))
    elif isinstance(formula, Always | Eventually) and isinstance(formula, Always) == place.present:
        yield from _within(clock, formula.operand, span)
    elif isinstance(formula, Always | Eventually):
        yield from _eventually(clock, formula.operand, span)
    elif isinstance(formula, Hold) and place.present:
        yield from _within(clock, formula.operand, replace(span, kind="hold"))
    elif isinstance(formula, Until) and place.present and span.first <= span.last:
        yield from _within(clock, formula.left, replace(place, last=span.first - 1))
        yield from _eventually(clock, formula.right, span)


def _eventually(clock: Clock, formula: Formula, span: Window) -> Iterator[Window]:
    if span.first == span.last:
        yield from _within(clock, formula, span)
    elif (
        isinstance(formula, Always) and formula.interval == WHOLE and span.present and span.first < span.last
    ):
        yield from _within(clock, formula.operand, replace(span, kind="sometime"))
        yield from _within(clock, formula.operand, replace(span, first=span.last, last=clock.last))
    else:
        yield from _within(clock, formula, replace(span, kind="sometime"))


def windows(spec: ParsedSpec, clock: Clock) -> list[Window]:
    longest: dict[Window, Window] = {}
    for requirement in spec.requirements:
        start = Window("", True, "throughout", 0, 0, requirement.line)
        for window in _within(clock, requirement.formula, start):
            # `appears` asks for absence at the first frame and again up to its window: one bar, not two.
            key = replace(window, last=window.first) if window.kind == "throughout" else window
            if key not in longest or longest[key].last < window.last:
                longest[key] = window
    return list(longest.values())


def sketch(spec: ParsedSpec, clock: Clock) -> dict[str, list[bool]]:
    """A calm timeline that follows the windows. It need not satisfy the spec; the solver starts from it."""
    rows: dict[str, list[bool | None]] = {name: [None] * clock.frames for name in spec.concepts}
    order = ("sometime", "hold", "throughout")
    for window in sorted(windows(spec, clock), key=lambda window: order.index(window.kind)):
        if not window.branch:
            first = (window.first + window.last) // 2 if window.kind == "sometime" else window.first
            rows[window.concept][first : window.last + 1] = [window.present] * (window.last + 1 - first)
    for row in rows.values():
        for frame in range(1, clock.frames):
            if row[frame] is None:
                row[frame] = row[frame - 1]
    return {name: [bool(wish) for wish in row] for name, row in rows.items()}
