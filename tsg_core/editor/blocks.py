"""Gestures on timed sentences. They meet end to end, so their times are edges between frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import islice, pairwise

from ..errors import Change, TSGError
from ..language.numerals import decimal
from ..logic.formula import Interval
from . import beats
from .changes import insertion, new_lines, written
from .digits import for_edge, is_at
from .document import Bar, Document
from .edits import Edited, appended, check_frames, checked, editable_bar, if_it_fits
from .frames import SIDES, short_bound

_MAX_NEIGHBOURS = 8


def _is_short(seconds: Fraction) -> bool:
    return 10_000 % seconds.denominator == 0


def edge_at(document: Document, side: int, frame: int) -> Fraction:
    """The time of a start (side 0) or an end (1) at this frame, shared with a sentence that meets it."""
    clock = document.clock
    if frame in (0, clock.last):
        return clock.time(frame)
    for bar in document.bars:
        if bar.edges and (bar.last, bar.first)[side] == frame and _is_short(bar.edges[1 - side]):
            return bar.edges[1 - side]
    # Rounded down, so that the frame goes to the sentence that starts here.
    return short_bound(clock, Interval(), "low", frame).value


def _range(document: Document, start: Fraction, end: Fraction) -> str:
    low, high = (time if _is_short(time) else Fraction(int(time * 100), 100) for time in (start, end))
    if high < end == document.clock.seconds:
        return f"{decimal(low)}s to the end"
    return f"{decimal(low)}-{decimal(high)}s"


def _retimed(document: Document, index: int, times: tuple[Fraction, Fraction]) -> Document:
    (bar, clause), clock = editable_bar(document, index), document.clock
    interval = clause.interval

    def reads_right(after: Document) -> bool:
        new = after.bars[index]
        return (
            new.concept == bar.concept
            and new.edges is not None
            and all(map(partial(is_at, clock), new.edges, times))
        )

    sides = zip(SIDES, clock.edges(interval), times, strict=True)
    numbers = [for_edge(document, interval, side, new) for side, old, new in sides if old != new]
    return if_it_fits(document, bar.requirement, numbers, reads_right) or checked(
        document, [Change(*written(interval), _range(document, *times))]
    )


def _neighbours(
    document: Document, bar: Bar, times: tuple[Fraction, Fraction]
) -> Iterator[tuple[int, tuple[Fraction, Fraction]]]:
    """The sentences that met a moved end, each with the times at which it still does."""
    assert bar.edges is not None
    (old_start, old_end), (start, end) = bar.edges, times
    for index, other in enumerate(document.bars):
        if other.edges and other is not bar and bool(other.requirement.beat) == bool(bar.requirement.beat):
            if other.edges[0] == old_end != end and end < other.edges[1]:
                yield index, (end, other.edges[1])
            elif other.edges[1] == old_start != start and start > other.edges[0]:
                yield index, (other.edges[0], start)


def _check_span(first: int, last: int) -> None:
    if first == last:
        raise TSGError("A sentence needs a span of time. Drag across it.")


def move(document: Document, index: int, first: int, last: int, joined: bool) -> Edited:
    bar = document.bars[index]
    assert bar.edges is not None
    _check_span(first, last)
    start = bar.edges[0] if first == bar.first else edge_at(document, 0, first)
    end = bar.edges[1] if last == bar.last else edge_at(document, 1, last)
    followers = dict(islice(_neighbours(document, bar, (start, end)), _MAX_NEIGHBOURS if joined else 0))
    if bar.requirement.beat:
        return beats.move(document, index, (start, end), followers)
    after = _retimed(document, index, (start, end))
    for other, times in followers.items():
        after = _retimed(after, other, times)
    return Edited(after, index)


def _words(words: str) -> str:
    if not words.strip():
        raise TSGError("A sentence needs words. Say what happens then.")
    return " ".join(words.split())


def _selecting(document: Document, offset: int) -> Edited:
    """With the bar at that place in the text selected."""
    for index, bar in enumerate(document.bars):
        if bar.requirement.span.start <= offset <= bar.requirement.span.end:
            return Edited(document, index)
    raise TSGError("That cannot be read as a sentence. Start it with a word.")


def in_turn(document: Document, sentences: Sequence[str]) -> str:
    """Lines that give these sentences equal shares of the clip."""
    frames = [round(document.clock.last * place / len(sentences)) for place in range(len(sentences) + 1)]
    spans = pairwise(edge_at(document, 0, frame) for frame in frames)
    return "\n".join(
        f"{_range(document, *span)}: {words}" for span, words in zip(spans, sentences, strict=True)
    )


def add(document: Document, words: str, first: int, last: int) -> Edited:
    """The new line goes before the first sentence that starts later."""
    check_frames(document, first, last)
    _check_span(first, last)
    start = edge_at(document, 0, first)
    line = f"{_range(document, start, edge_at(document, 1, last))}: {_words(words)}"
    typed = (bar for bar in document.bars if not bar.requirement.beat)
    later = next((bar for bar in typed if bar.edges and bar.edges[0] > start), None)
    if later:
        place = later.requirement.span.start
        return _selecting(checked(document, [insertion(place, f"{line}\n")]), place)
    return _selecting(appended(document, line), new_lines(document, line).start + 1)


def reword(document: Document, bar: int, words: str) -> Edited:
    """Changes one block alone, even if its sentence is repeated."""
    old, _ = editable_bar(document, bar)
    if not (old.edges and old.atom):
        raise TSGError("Only a timed sentence has words of its own. Rename the concept instead.")
    change = Change(*written(old.atom), _words(words))
    if old.requirement.beat:
        return Edited(beats.with_changes(document, [change]), bar)
    return _selecting(checked(document, [change]), old.requirement.span.start)
