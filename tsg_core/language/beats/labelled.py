"""Layouts in which a numbered label marks each beat, with or without a time."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...logic.formula import Span
from .labels import LABEL, LAST, Label
from .markers import FLAGS, LINE, Marker
from .stamps import Stamp, stamps_in

_LABELLED = re.compile(
    rf"(?:(?:{LINE}|(?<=[.;!?:,。\"”>])[ \t*_]{{0,8}})[\[(]?|\[){LABEL}"
    r"(?=[* ]{0,3}(?:[\[\]():,.|/·–—-]|$|(?:at |from )?\d))\]?",
    FLAGS,
)
_RANGED = re.compile(rf"{LINE}(?P<word>[^\W\d_]{{1,16}}) (?P<range>\d{{1,3}}-\d{{1,3}}) ?:", FLAGS)
_DURATION = r"duration|length|时长|時長"
_AFTER_DURATION = re.compile(rf"(?:{_DURATION})[\W_]{{1,6}}\Z", FLAGS)
# Between a label and its own time lie marks and a key, or the start of a bracket, as in `(wide, 3s)`.
_BESIDE = re.compile(
    rf"[\W_]{{0,12}}(?:(?:time(?:stamp|code| range)?|timing|时间|時間|{_DURATION})[\W_]{{1,6}})?"
    r"|(?P<words>\W{0,4}[(\[][^()\[\]\n]{1,60}[,;|] ?)",
    FLAGS,
)
_ENDS_SENTENCE = re.compile(r"[\])* ]{0,4}(?:[.;。]|$)", FLAGS)
_ENDS_TIME = re.compile(r"[* ]{0,3}(?:[\]),:;|–—-]|$)", FLAGS)


def _series(text: str) -> list[tuple[Label, list[Marker]]]:
    """For each word, its first label and all those that count up or start again. The longest come first."""
    series: dict[str, list[tuple[Label, Marker]]] = {}
    for found in _LABELLED.finditer(text):
        label = Label.of(found)
        own = series.setdefault(label.word, [])
        if label.number == 1 or (own and (label.number == LAST or label.number > own[-1][0].number > 0)):
            is_h3 = label.word == "shot" and found[0].endswith("]")  # its one shot has no time
            own.append((label, Marker(Span(*found.span()), label=label, is_sure=is_h3)))
    longest_first = sorted(filter(None, series.values()), key=len, reverse=True)
    return [(own[0][0], [marker for _, marker in own]) for own in longest_first]


def _beside(text: str, marker: Marker, stamp: Stamp) -> Marker | None:
    """With the time that follows its label. In `Shot 1: 80s diner`, the number is part of the sentence."""
    between = _BESIDE.fullmatch(text, marker.head.end, stamp.span.start)
    if not between or not (stamp.high or _ENDS_TIME.match(text, stamp.span.end)):
        return None
    head = marker.head if between["words"] else Span(marker.head.start, stamp.span.end)
    return replace(marker, head=head, stamp=stamp, is_sure=bool(stamp.high))


def _is_duration(text: str, stamp: Stamp) -> bool:
    """It follows `Duration:`, or a bracket or a comma sets it off at the end of its sentence."""
    start, end = stamp.span
    is_last = _ENDS_SENTENCE.match(text, end) and text[:start].rstrip(" ")[-1] in "([,|–—-"
    return bool(
        _AFTER_DURATION.search(text, max(start - 20, 0), start) or (is_last and not stamp.is_doubtful)
    )


def _further_on(text: str, marker: Marker, stamps: Sequence[Stamp]) -> Marker:
    """With the one range of its heading or of its lines, or else their one duration."""
    ranges = [stamp for stamp in stamps if stamp.high and stamp.has_unit]
    line_end = f"{text}\n".find("\n", marker.head.end)
    in_heading = [stamp for stamp in ranges if stamp.span.start < line_end]
    durations = [stamp for stamp in stamps if stamp.has_unit and _is_duration(text, stamp)]
    return replace(
        marker, stamp=next((own[0] for own in (in_heading, ranges, durations) if len(own) == 1), None)
    )


def timed_labels(text: str) -> list[Marker]:
    for label, series in _series(text)[:8]:
        ends = [*(marker.head.start for marker in series[1:]), len(text)]
        sections = [
            (
                marker,
                [s for s in stamps_in(text, marker.head.end, end) if s.has_unit or s.high or s.is_moment],
            )
            for marker, end in zip(series, ends, strict=True)
        ]
        beside = [_beside(text, marker, stamps[0]) if stamps else None for marker, stamps in sections]
        markers = [own or _further_on(text, *section) for own, section in zip(beside, sections, strict=True)]
        starts = {marker.stamp.low.value for marker in markers if marker.stamp}
        # Where `0-2s` and `2-4s` follow one label, it is they that are the beats.
        is_divided = any(
            marker.stamp
            and marker.stamp.high
            and s.high
            and s.low == marker.stamp.high
            and s.low.value not in starts
            for marker, (_, stamps) in zip(markers, sections, strict=True)
            for s in stamps
        )
        if is_divided or not label.may_be_shot:
            continue
        if series[1:] and all(marker.stamp for marker in markers) and (label.is_shot or all(beside)):
            return markers
        if label.is_shot and any(beside):
            return [own or bare for own, bare in zip(beside, series, strict=True)]
    return []


def ranged_labels(text: str) -> list[Marker]:
    """Prompt Relay's `Scene 1-3:`, whose numbers are proportions."""
    headings = [each for each in _RANGED.finditer(text) if Label(each["word"].lower(), 1).is_shot]
    return [Marker(Span(*each.span()), stamps_in(text, *each.span("range"))[0]) for each in headings]


def bare_labels(text: str) -> list[Marker]:
    return next((series for label, series in _series(text) if label.is_shot), [])


def unknown_label(text: str) -> Span | None:
    """The first of some numbered labels that may be shots, in a language that is not listed."""
    for label, series in _series(text):
        if series[1:] and label.may_be_shot and all(":" in text[m.head.end : m.head.end + 3] for m in series):
            return series[0].head
    return None
