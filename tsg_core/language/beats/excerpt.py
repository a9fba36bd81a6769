"""A prompt with only some of its beats, at other times and in the user's own notation."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from ...errors import Change
from ...logic.clock import Clock
from ...logic.formula import Bound
from ..numerals import written_like
from .labels import LABEL
from .markers import has_words
from .reader import Beat, Prompt, plain

_LABEL = re.compile(rf"(?<![^\W\d]){LABEL}", re.IGNORECASE)


class Kept(NamedTuple):
    start: Fraction  # in the excerpt's own seconds
    end: Fraction
    words: str


def excerpt(prompt: Prompt, kept: Mapping[int, Kept], clock: Clock) -> str:
    """`kept` is by the beat's place, from 0. All the shared text stays."""
    text, beats = plain(prompt.text), prompt.beats
    changes = list(_removals(text, prompt, kept))
    first = next((label.number for place in sorted(kept) if (label := beats[place].marker.label)), 1)
    for place, own in kept.items():
        changes += _retimed(text, prompt, beats[place], own, clock)
        changes += _renumbered(text, beats[place], first)
        if own.words != beats[place].text:
            changes.append(Change(*beats[place].span, own.words))
    written, reached = [], 0
    for start, end, new in sorted(changes):
        if start >= reached:
            written += [prompt.text[reached:start], new]
            reached = end
    return "".join([*written, prompt.text[reached:]]).strip()


def _end(beat: Beat) -> int:
    """Its time may follow its words."""
    return max(beat.span.end, beat.marker.stamp.span.end if beat.marker.stamp else 0)


def _removals(text: str, prompt: Prompt, kept: Mapping[int, Kept]) -> Iterator[Change]:
    """Each beat goes with the marks on one side of it, so that a list, a table or JSON stays whole."""
    beats, last = prompt.beats, max(kept, default=-1)
    for place, beat in enumerate(beats):
        if place in kept:
            continue
        start, end = beat.marker.head.start, _end(beat)
        if place < last:
            wider = start, beats[place + 1].marker.head.start
            between = text[end : wider[1]]
            if beats[0].marker.head.start == beats[0].marker.head.end and place + 1 == min(kept):
                following = beats[place + 1].marker.head  # a bar, which the first beat has none of
                wider = start, following.end if text[slice(*following)] == "|" else following.start
        else:
            wider = _end(beats[place - 1]) if place else start, end
            between = text[wider[0] : start]
        is_shared = has_words(between) and not beat.marker.stop
        yield Change(*((start, end) if is_shared else wider), "")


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

    is_length = prompt.timing != "times" and not stamp.high
    for bound, seconds in (
        (stamp.low, own.end - own.start if is_length else own.start),
        (stamp.high, own.end),
    ):
        if bound and bound.digits:
            yield Change(*bound.digits, written_like(text[slice(*bound.digits)], number(bound, seconds)))


def _renumbered(text: str, beat: Beat, first: int) -> Iterator[Change]:
    label = beat.marker.label
    for found in _LABEL.finditer(text, *beat.marker.head) if label else ():
        if label and label.number >= first > 0 and (found["number"] or "").lstrip("0") == str(label.number):
            yield Change(*found.span("number"), str(label.number - first + 1))
            return
