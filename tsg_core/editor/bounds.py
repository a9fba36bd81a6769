"""Moves a window by rewriting only the bounds that must change, each in the unit that it was written in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from ..logic.formula import Bound, Interval, Span, Until
from ..logic.parser import Requirement
from .changes import Change, insertion, token_at, with_brackets, written
from .clauses import Clause
from .document import Document
from .wording import Side, brackets, phrase, selects, time_text


def _has_no_unit(bound: Bound) -> bool:
    return not bound.in_seconds and bound.value in (0, 1)


def _new_bound(document: Document, interval: Interval, side: Side, frame: int) -> Change:
    own, other = (interval.low, interval.high) if side == "low" else (interval.high, interval.low)
    # A bare 0 or 1 says nothing of the unit that the user likes, so the other bound decides.
    model = other if _has_no_unit(own) else own
    text = time_text(document.clock, interval, side, frame, model.in_seconds or _has_no_unit(model))
    if model.span and document.parsed.source[model.span].endswith("%"):
        text = time_text(document.clock, interval, side, frame, in_seconds=False)
        percent = Fraction(text) * 100
        text = f"{percent}%" if percent.denominator == 1 else text
    return Change(written(own), text)


def _in_brackets(document: Document, interval: Interval, first: int, last: int) -> Iterator[Change]:
    clock, (start, end) = document.clock, written(interval)
    # An open bound cannot take in the first or the last frame.
    if not selects(clock, interval, "low", first):
        if interval.low_open and first == 0:
            interval = replace(interval, low_open=False)
            yield Change(Span(start, start + 1), "[")
        yield _new_bound(document, interval, "low", first)
    if not selects(clock, interval, "high", last):
        if interval.high_open and last == clock.last:
            interval = replace(interval, high_open=False)
            yield Change(Span(end - 1, end), "]")
        yield _new_bound(document, interval, "high", last)


def words_after_subject(document: Document, requirement: Requirement) -> Span:
    assert requirement.plain is not None
    subject = with_brackets(document, requirement.plain.subjects[0])
    return Span(token_at(document, subject.end).span.start, requirement.span.end)


def _in_words(
    document: Document, requirement: Requirement, clause: Clause, first: int, last: int
) -> list[Change]:
    clock, interval = document.clock, clause.interval
    wanted: dict[Side, int] = {"low": first, "high": last}
    moved = [side for side, frame in wanted.items() if not selects(clock, interval, side, frame)]
    if interval.nearest and first == last:
        return [_new_bound(document, interval, "low", first)] if moved else []
    can_say = all(getattr(interval, side).span for side in moved) and not (
        interval.high_open and last == clock.last
    )
    if can_say and not interval.nearest and first < last:
        return [_new_bound(document, interval, side, wanted[side]) for side in moved]

    def kept(side: Side) -> str:
        span = getattr(interval, side).span
        is_reusable = (
            side not in moved and not interval.nearest and not (side == "high" and interval.high_open)
        )
        return document.parsed.source[span] if span and is_reusable else ""

    assert requirement.plain is not None
    appears = requirement.plain.form == "appears"
    words = phrase(clock, clause.kind, appears, first, last, (kept("low"), kept("high")))
    return [Change(words_after_subject(document, requirement), words)]


def _operator_end(document: Document, clause: Clause) -> int:
    node = clause.node
    if clause.kind == "change":
        node = node.operands[1]  # type: ignore[union-attr]
    start = with_brackets(document, node.left).end if isinstance(node, Until) else written(node).start
    return token_at(document, start).span.end


def move(document: Document, requirement: Requirement, clause: Clause, first: int, last: int) -> list[Change]:
    if requirement.plain:
        return _in_words(document, requirement, clause, first, last)
    if clause.interval.span:
        return list(_in_brackets(document, clause.interval, first, last))
    return [insertion(_operator_end(document, clause), brackets(document.clock, first, last))]
