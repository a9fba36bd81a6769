"""Writes a prompt again with other beats, in the user's own notation and with all its shared text."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ...errors import Change, Fix
from ...logic.clock import Clock
from ...logic.formula import Bound, Span
from ..numerals import written_like
from .labels import LABEL
from .markers import has_words
from .reader import Beat, Prompt, plain

_LABEL = re.compile(rf"(?<![^\W\d]){LABEL}", re.IGNORECASE)


class Kept(NamedTuple):
    """A beat to write. A time that is None stays as it was written."""

    place: int  # of the prompt's beat whose marker it takes, from 0
    words: str
    start: Fraction | None = None
    end: Fraction | None = None


def excerpt(prompt: Prompt, rows: Sequence[Kept], clock: Clock) -> str:
    """Between two beats stand the marks that stood there, so that a list, a table or JSON stays whole."""
    text, beats = plain(prompt.text), prompt.beats
    if not beats:
        return prompt.text
    own = [_extent(text, beat) for beat in beats]
    gaps = [prompt.text[a.end : b.start] for a, b in pairwise(own)]
    shared = {at: gap for at, gap in enumerate(gaps) if has_words(gap) and not beats[at].marker.stop}
    marks = [gap for at, gap in enumerate(gaps) if at not in shared] or ["\n"]
    number = next((beat.marker.label.number for beat in beats if beat.marker.label), 1)
    parts = [prompt.text[: own[0].start]]
    for at, row in enumerate(rows):
        beat, (start, end) = beats[row.place], own[row.place]
        between = "".join(shared.pop(place) for place in list(shared) if place < row.place)
        parts.append(between or (marks[min(rows[at - 1].place, len(marks) - 1)] if at else ""))
        changes = [*_retimed(text, prompt, beat, row, clock), *_renumbered(text, beat, number + at)]
        changes += [Change(*beat.span, row.words)] * (row.words != beat.text)
        written = Fix("", tuple(Change(a - start, b - start, new) for a, b, new in changes))
        parts.append(written.apply(prompt.text[start:end]))
    return "".join([*parts, *shared.values(), prompt.text[own[-1].end :]])


def _extent(text: str, beat: Beat) -> Span:
    """A bar stands between two beats, and a time may follow its words."""
    head, stamp = beat.marker.head, beat.marker.stamp
    written = text[slice(*head)]
    start = head.end - len(written.lstrip(" ")) if written.strip("|") else beat.span.start
    return Span(start, max(beat.span.end, stamp.span.end if stamp else 0))


def _retimed(text: str, prompt: Prompt, beat: Beat, own: Kept, clock: Clock) -> Iterator[Change]:
    if not (stamp := beat.marker.stamp):
        return

    def number(bound: Bound, seconds: Fraction) -> Fraction:
        if bound.in_frames or prompt.timing == "shares":
            return Fraction(round(seconds * clock.fps))
        if not bound.in_seconds:
            return Fraction(round(100 * seconds / clock.seconds))
        in_ms = "ms" in text[slice(*stamp.span)].lower()
        return Fraction(round(1000 * seconds)) if in_ms else round(seconds, 2)

    low = own.start
    if prompt.timing != "times" and not stamp.high and own.start is not None and own.end is not None:
        low = own.end - own.start
    for bound, seconds in ((stamp.low, low), (stamp.high, own.end)):
        if bound and bound.digits and seconds is not None:
            yield Change(*bound.digits, written_like(text[slice(*bound.digits)], number(bound, seconds)))


def _renumbered(text: str, beat: Beat, number: int) -> Iterator[Change]:
    label, stamp = beat.marker.label, beat.marker.stamp
    for found in _LABEL.finditer(text, *beat.marker.head) if label and number > 0 else ():
        is_time = stamp and stamp.span.start < found.end() <= stamp.span.end
        if label and (found["number"] or "").lstrip("0") == str(label.number) and not is_time:
            yield Change(*found.span("number"), str(number).zfill(len(found["number"]) * (label.number < 10)))
            return
