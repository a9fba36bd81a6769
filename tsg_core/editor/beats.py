"""Gestures on a prompt's beats. A drag rewrites their times in the user's own notation, and nothing else.

The beats are a document's first bars, so a bar's id is also its beat's place.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from ..errors import Change, TSGError
from ..language.beats.markers import has_words
from ..language.beats.reader import plain
from ..language.numerals import decimal, written_like
from ..logic.formula import Bound, Span
from .changes import insertion
from .digits import for_edge, is_at
from .document import Document
from .edits import Edited, checked
from .frames import SIDES

Times = tuple[Fraction, Fraction]


def with_changes(document: Document, changes: Iterable[Change], lost: int = 0) -> Document:
    after = checked(document, changes)
    if len(after.spec.prompt.beats) != len(document.spec.prompt.beats) - lost:
        raise TSGError("That would change how the other beats are read. Edit it in the prompt.")
    return after


def _number(document: Document, bound: Bound, number: Fraction) -> Change:
    assert bound.digits is not None
    span = document.spec.source.of_prompt(bound.digits)
    return Change(*span, written_like(plain(document.spec.source[span]), number))


def _own_times(document: Document, moved: Mapping[int, Times]) -> Iterator[Change]:
    """Where only starts are written, a beat's end is the number of the next one."""
    for index, times in moved.items():
        bar = document.bars[index]
        assert bar.clause is not None
        assert bar.edges is not None
        for side, old, new in zip(SIDES, bar.edges, times, strict=True):
            if old != new:
                if not (change := for_edge(document, bar.clause.interval, side, new)):
                    raise TSGError("This edge has no time in the prompt. It is the clip's own.")
                yield change


def _durations(document: Document, edges: Sequence[Fraction]) -> Iterator[Change]:
    for beat, (start, end) in zip(document.spec.prompt.beats, pairwise(edges), strict=True):
        assert beat.marker.stamp is not None
        yield _number(document, beat.marker.stamp.low, round(end - start, 2))


def _in_parts(document: Document, edges: Sequence[Fraction], total: Fraction) -> list[Fraction]:
    """As whole parts of `total`, or as video frames if that is too coarse to pick their frames."""
    clock = document.clock
    parts = [Fraction(math.floor(edge / clock.seconds * total)) for edge in edges]
    if total and all(
        is_at(clock, part / total * clock.seconds, edge) for part, edge in zip(parts, edges, strict=True)
    ):
        return parts
    return [Fraction(round(edge * clock.fps)) for edge in edges]


def _shares(document: Document, edges: Sequence[Fraction]) -> Iterator[Change]:
    stamps = [beat.marker.stamp for beat in document.spec.prompt.beats if beat.marker.stamp]
    first = stamps[0].low.value if stamps[0].high else 0
    parts = _in_parts(document, edges, sum((stamp.size for stamp in stamps), Fraction(0)))
    for stamp, (start, end) in zip(stamps, pairwise(parts), strict=True):
        yield _number(document, stamp.low, first + start if stamp.high else end - start)
        if stamp.high:
            yield _number(document, stamp.high, first + end)


def _first_times(document: Document, edges: Sequence[Fraction]) -> Iterator[Change]:
    """Each layout gets the notation that its own model or tool expects."""
    prompt, source = document.spec.prompt, document.spec.source
    seconds = pairwise(Fraction(math.floor(100 * edge), 100) for edge in edges)
    parts = pairwise(_in_parts(document, edges, Fraction(0)))
    for beat, (start, end), (first, last) in zip(prompt.beats, seconds, parts, strict=True):
        head = source.of_prompt(beat.marker.head)
        if beat.marker.stop:
            raise TSGError("These shots have no times. Give each one in the prompt, and then drag them.")
        if not beat.marker.label:
            yield insertion(source.of_prompt(beat.span).end, f" [{first}-{last}]")
        elif not source[head].lower().strip().startswith("[shot"):
            yield insertion(head.end, f" ({decimal(start)}-{decimal(end)}s)")
        elif start:
            yield insertion(head.end, f" At {written_like('00:00.000', start)},")


def _edges_after(document: Document, index: int, times: Times) -> list[Fraction]:
    """For beats that lie end to end."""
    old = [bar.edges for bar in document.bars if bar.requirement.beat and bar.edges]
    edges = [*(start for start, _ in old), old[-1][1]]
    edges[index : index + 2] = times
    if edges[0] or (edges[-1] != old[-1][1] and document.spec.prompt.timing != "durations"):
        raise TSGError("These beats share out the whole clip. Drag a boundary between two of them.")
    if any(start >= end for start, end in pairwise(edges)):
        raise TSGError("That leaves another beat no time. Delete that beat first.")
    return edges


def move(document: Document, index: int, times: Times, followers: Mapping[int, Times]) -> Edited:
    timing = document.spec.prompt.timing
    if timing == "times":
        changes = _own_times(document, {**followers, index: times})
    else:
        write = {"durations": _durations, "shares": _shares, "order": _first_times}[timing]
        changes = write(document, _edges_after(document, index, times))
    after = with_changes(document, {change.start: change for change in changes}.values())
    return Edited(after, index, "Each beat now has a time of its own" if timing == "order" else None)


def delete(document: Document, index: int) -> Edited:
    """Its marker and its words go, and no shared text."""
    text, beats = plain(document.prompt), document.spec.prompt.beats
    marker, end = beats[index].marker, beats[index].span.end
    if marker.stop:
        raise TSGError("This beat is part of a list or a table. Delete it in the prompt.")
    start = marker.head.start
    if marker.stamp and not marker.label and has_words(text[start : marker.stamp.span.start]):
        start = len(text[: marker.stamp.span.start].rstrip("[("))  # a title before it may be shared
    start += len(text[start : marker.head.end]) - len(text[start : marker.head.end].lstrip(" "))
    limit = beats[index + 1].marker.head.start if beats[index + 1 :] else len(text)
    end = limit - len(text[end:limit].lstrip(' \n;,)]*"'))
    return Edited(
        with_changes(document, [Change(*document.spec.source.of_prompt(Span(start, end)), "")], lost=1)
    )


def fitted(document: Document) -> str | None:
    """The prompt with its times squeezed into the clip, if they run past its end."""
    prompt, clock = document.spec.prompt, document.clock
    stamps = [beat.marker.stamp for beat in prompt.beats if beat.marker.stamp]
    reach = max((clock.edges(beat.interval)[1] for beat in prompt.beats), default=Fraction(0))
    if reach <= clock.seconds:
        return None
    if prompt.timing == "times" and not stamps[-1].high:  # the last needs room after its start
        reach *= Fraction(len(prompt.beats) + (len(prompt.beats) == 1), max(len(prompt.beats) - 1, 1))
    scale = (clock.asked() or clock.seconds) / reach
    bounds = [bound for stamp in stamps for bound in (stamp.low, stamp.high) if bound and bound.digits]
    if not all(bound.in_seconds for bound in bounds):
        return None
    changes = (
        _number(document, bound, Fraction(math.floor(100 * bound.value * scale), 100)) for bound in bounds
    )
    return with_changes(document, changes).prompt
