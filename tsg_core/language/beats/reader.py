"""Turns a prompt's markers into beats, and says what it could not read."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, islice, pairwise, zip_longest
from typing import Literal, NamedTuple

from ...logic.formula import END, START, Bound, Interval, Span, equal_part
from ..limits import MAX_CHARACTERS, MAX_SENTENCES
from ..source import LINE_BREAKS, shorten
from .extents import extents
from .labelled import unknown_label
from .labels import description, sound_start
from .layouts import LAYOUTS, Layout
from .markers import Marker, has_words
from .stamps import Stamp, stamps_in

# What the beats' numbers give. With "order" they have none, and take equal shares.
Timing = Literal["times", "durations", "shares", "order"]

_PLAIN = str.maketrans("【】〔〕\ufeff\u200b\u200e\u200f" + LINE_BREAKS, "[][]    " + "\n" * len(LINE_BREAKS))
_A_LENGTH = re.compile(r"(?:for|every|duration|length)\W{1,5}\Z", re.IGNORECASE)
_START_AND_END = re.compile(r"\bstart\w{0,6}(?:\W{1,4}\d[\d.:]{0,10}\w?\W{1,20}|[,;\t])end", re.IGNORECASE)
_MAX_WARNINGS = 3
_MAX_BARE_SECONDS = 60  # larger numbers with no unit count frames or percent


@dataclass(frozen=True)
class Beat:
    text: str
    span: Span  # of its text
    interval: Interval
    marker: Marker


class Remark(NamedTuple):
    span: Span
    message: str


@dataclass(frozen=True)
class Prompt:
    """Whatever is in no beat is shared, and holds for the whole clip."""

    text: str = ""
    beats: tuple[Beat, ...] = ()
    timing: Timing = "times"
    warnings: tuple[Remark, ...] = ()
    error: Remark | None = None


class _UnreadableError(Exception):
    def __init__(self, marker: Marker, message: str) -> None:
        self.remark = Remark(marker.head, message)


def plain(prompt: str) -> str:
    """With one kind of line break, digit and punctuation, and with each character where it was."""

    def narrow(character: str) -> str:
        usual = str(unicodedata.decimal(character, unicodedata.normalize("NFKC", character)))
        return character if usual[1:] else usual

    return prompt.replace("\r\n", " \n").translate({ord(c): narrow(c) for c in set(prompt)}).translate(_PLAIN)


def _readable(prompt: str) -> str:
    """Without what holds no marker: H3's other fields, and the words that someone speaks."""
    text = plain(prompt)
    start, end = description(text)
    text = "\n".rjust(start)[:start] + text[start:end]
    return re.sub(r"(?<=<d>)[^<]*(?=</d>)", lambda spoken: "x" * len(spoken[0]), text)


def _quoted(text: str, marker: Marker) -> str:
    return f"“{shorten(text[marker.head.start : marker.head.end + 30], 30)}”"


def _restarts(markers: Sequence[Marker], place: int) -> bool:
    """Whether a second timeline starts here. One last beat that lies over the others is none."""
    marker, earlier = markers[place], markers[place - 1].stamp
    if marker.label:
        return marker.label.number == 1
    stamp = marker.stamp
    if not (stamp and earlier) or stamp.low.value > earlier.low.value:
        return False
    if not stamp.high:
        return stamp.is_moment and stamp.low != earlier.low
    goes_on = stamp.low != earlier.low and place + 1 < len(markers)
    return goes_on and any(each.stamp and each.stamp.overlaps(stamp) for each in markers[:place])


def _first_timeline(text: str, markers: list[Marker]) -> list[Marker]:
    """A second one is left as shared text if it stands under `Audio:` or the like."""
    for place, (earlier, marker) in enumerate(pairwise(markers), 1):
        goes_back = marker.stamp and earlier.stamp and marker.stamp.low.value < earlier.stamp.low.value
        restarts = _restarts(markers, place)
        if (
            place > 1
            and (goes_back or restarts)
            and sound_start(text, Span(earlier.head.end, marker.head.end))
        ):
            return markers[:place]
        if restarts:
            raise _UnreadableError(
                marker,
                f"The prompt has two timelines: its time starts again at {_quoted(text, marker)}. Keep one, "
                "or give the second the times at which it follows the first.",
            )
    return markers


def _markers(text: str) -> tuple[Layout, list[Marker]]:
    alone: tuple[Layout, list[Marker]] = LAYOUTS[0], []
    for layout in LAYOUTS:
        found = layout.find(text)
        # A time with no words of its own is a heading: `Timeline (0-10s):`.
        markers = [
            marker
            for marker, following in zip_longest(found, found[1:])
            if has_words(text[marker.head.end : marker.stop or (following.head.start if following else None)])
        ]
        if len(markers) > MAX_SENTENCES:
            cause = f"The prompt has {len(markers)} beats, and the limit is {MAX_SENTENCES}. Use fewer."
            raise _UnreadableError(markers[MAX_SENTENCES], cause)
        if markers[1:]:
            return layout, _first_timeline(text, markers)
        if markers and markers[0].is_sure and not alone[1]:
            alone = layout, markers
    return alone


def _timing(layout: Layout, markers: Sequence[Marker]) -> Timing:
    stamps = [marker.stamp for marker in markers if marker.stamp]
    if not stamps:
        return "order" if markers[1:] else "times"
    is_bare = not any(stamp.has_unit for stamp in stamps)
    if layout.in_shares or (is_bare and stamps[-1].high and stamps[-1].high.value > _MAX_BARE_SECONDS):
        return "shares"
    may_be_lengths = not any(stamp.high or stamp.is_moment or stamp.low.is_start for stamp in stamps)
    rise = all(a.low.value < b.low.value for a, b in pairwise(stamps))
    return "durations" if may_be_lengths and (markers[0].label or markers[0].stop or not rise) else "times"


def _stamp_of(text: str, marker: Marker) -> Stamp:
    if not marker.stamp:
        raise _UnreadableError(
            marker, f"{_quoted(text, marker)} has no time, and other beats have. Give it one."
        )
    return marker.stamp


def _intervals(text: str, markers: Sequence[Marker], timing: Timing) -> list[Interval]:
    if timing == "order":
        return [equal_part(place, len(markers)) for place in range(len(markers))]
    if timing != "times":
        edges = [Fraction(0), *accumulate(_stamp_of(text, marker).size for marker in markers)]
        bounds = [
            Bound(edge / (edges[-1] or 1)) if timing == "shares" else Bound(edge, True, span=markers[0].head)
            for edge in edges
        ]
        return [Interval(low, high) for low, high in pairwise(bounds)]
    intervals: list[Interval] = []
    for marker, following in zip_longest(markers, markers[1:]):
        stamp = marker.stamp
        low = stamp.low if stamp else intervals[-1].high if intervals else START
        high = (stamp and stamp.high) or (_stamp_of(text, following).low if following else END)
        intervals.append(Interval(low, high))
    return intervals


def _is_time(stamp: Stamp) -> bool:
    return stamp.has_unit and stamp.low.in_seconds and not stamp.is_doubtful


def _unread(text: str, beats: Sequence[Beat]) -> Iterator[Stamp]:
    """Times that are in no marker. A moment in the sound's own section is left to the model."""
    read = [beat.marker.stamp.span for beat in beats if beat.marker.stamp]
    sound = sound_start(text, Span(beats[-1].span.end if beats else 0, len(text))) or len(text)
    unread = [
        stamp
        for stamp in stamps_in(text)
        if _is_time(stamp)
        and not any(span.start < stamp.span.end and stamp.span.start < span.end for span in read)
        and not _A_LENGTH.search(text, max(stamp.span.start - 14, 0), stamp.span.start)
    ]
    # One amount is often the clip's length. Several, or one that heads some words, may be its parts.
    are_parts = not beats and len({stamp.low.value for stamp in unread}) > 1
    for stamp in unread:
        is_single = stamp.is_moment or are_parts or text[stamp.span.end : stamp.span.end + 1] == ":"
        if stamp.high or (is_single and stamp.span.start < sound):
            yield stamp


def closing_times(prompt: Prompt) -> list[str]:
    """The spans and moments that stand after the beats, such as those under `Audio:`."""
    end = prompt.beats[-1].span.end if prompt.beats else 0
    read = {beat.marker.stamp.span for beat in prompt.beats if beat.marker.stamp}
    return [
        prompt.text[slice(*stamp.span)]
        for stamp in stamps_in(plain(prompt.text))
        if stamp.span.start >= end
        and stamp.span not in read
        and _is_time(stamp)
        and (stamp.high or stamp.is_moment)
    ]


def _warnings(text: str, beats: Sequence[Beat], timing: Timing) -> Iterator[Remark]:
    for stamp in _unread(text, beats):
        is_inside = any(beat.span.start <= stamp.span.start < beat.span.end for beat in beats)
        fate = "are steered with the beat around them" if is_inside else "hold for the whole clip"
        yield Remark(
            stamp.span,
            f"“{text[slice(*stamp.span)]}” looks like a time, but starts no beat, so its words {fate}. "
            "A beat starts with its time, and all are in one timeline: 2-4s: what happens",
        )
    first = beats[0].marker.stamp if beats else None
    if first and timing == "times" and not (first.high or first.is_moment or first.low.is_start):
        yield Remark(
            first.span, "These times are read as starts. If they are lengths, write each as a range."
        )
    if not beats and (fields := _START_AND_END.search(text)):
        message = "These starts and ends are not read. Start each beat with its time: 2-4s: what happens"
        yield Remark(Span(*fields.span()), message)
    if not beats and (label := unknown_label(text)):
        words = shorten(text[slice(*label)])
        yield Remark(label, f"“{words}” may be a shot. If it is one, give it a time: {words} (0-2s): …")


@lru_cache(maxsize=8)  # the editor reads a spec many times over for one gesture
def read_prompt(prompt: str) -> Prompt:
    if len(prompt) > MAX_CHARACTERS:
        cause = f"The prompt has {len(prompt):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it."
        return Prompt(error=Remark(Span(0, 0), cause))
    text = _readable(prompt)
    try:
        layout, markers = _markers(text)
        timing = _timing(layout, markers)
        intervals = _intervals(text, markers, timing)
    except _UnreadableError as error:
        return Prompt(prompt, error=error.remark)
    beats = [
        Beat(" ".join(prompt[slice(*span)].split()), span, interval, marker)
        for span, interval, marker in zip(extents(text, markers), intervals, markers, strict=True)
        if has_words(text[slice(*span)])
    ]
    return Prompt(prompt, tuple(beats), timing, tuple(islice(_warnings(text, beats, timing), _MAX_WARNINGS)))
