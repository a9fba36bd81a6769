"""Moves an operator's window by rewriting only the bounds that must change, each in its own unit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..logic.formula import Interval, Span, Until
from .changes import Change, insertion, token_at, with_brackets, written
from .clauses import Clause
from .digits import for_frame, has_no_unit
from .document import Document
from .wording import THE_END, Side, brackets, selects, time_text


def _new_bound(document: Document, interval: Interval, side: Side, frame: int) -> Change:
    own, other = (interval.low, interval.high) if side == "low" else (interval.high, interval.low)
    # A bare 0 or 1 says nothing of the unit that the user likes, so the other bound decides.
    model = other if has_no_unit(document, own) else own
    is_percent = model.span is not None and document.spec.source[model.span].endswith("%")
    is_share = not (model.in_seconds or model.in_frames or has_no_unit(document, model))
    if (own.in_frames or is_percent) and (change := for_frame(document, interval, side, frame)):
        return change
    text = time_text(document.clock, interval, side, frame, in_seconds=not is_share)
    return Change(written(own), "1" if text == THE_END else text)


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


def _operator_end(document: Document, clause: Clause) -> int:
    node = clause.node
    if clause.kind == "change":
        node = node.operands[1]  # type: ignore[union-attr]
    start = with_brackets(document, node.left).end if isinstance(node, Until) else written(node).start
    return token_at(document, start).span.end


def move(document: Document, clause: Clause, first: int, last: int) -> list[Change]:
    if clause.interval.span:
        return list(_in_brackets(document, clause.interval, first, last))
    return [insertion(_operator_end(document, clause), brackets(document.clock, first, last))]
