"""Layouts in which a time marks each beat."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from ...logic.formula import Span
from .markers import Marker, Placed, has_words
from .stamps import stamps_in

_ENDS_CLAUSE = re.compile(r"[\])][* ]{0,3}(?:(?P<goes_on>[,;])|[.。]|$)", re.MULTILINE)


def _is_beat(each: Placed, previous: Placed | None, following: Placed | None) -> bool:
    """A range that could be part of a sentence counts only where it carries a timeline on."""
    stamp = each.stamp
    carries_on = stamp.low.is_start or (previous is not None and previous.stamp.meets(stamp))
    if not stamp.has_unit:
        return carries_on and (each.is_set_off or each.leads_line)
    if stamp.is_doubtful and not previous:
        return each.is_set_off and each.leads_line and following is not None and stamp.meets(following.stamp)
    is_met = following is not None and stamp.meets(following.stamp)
    return carries_on or each.is_set_off or (each.opens and is_met)


def _outermost(ranges: Sequence[Placed], moments: Sequence[Placed]) -> list[Placed]:
    """Where lines set the pattern, a time that stands otherwise and overlaps them is only a detail."""
    titled = Counter(each.has_title for each in ranges if each.on_line).most_common(1)
    has_pattern = titled and titled[0][1] > 1
    first = next((each.stamp for each in ranges if each.on_line or not has_pattern), None)
    kept: list[Placed] = []
    latest: Placed | None = None  # of those in the pattern
    for each in sorted([*ranges, *moments], key=lambda each: each.head):
        if each.stamp.high and (not has_pattern or (each.on_line and each.has_title == titled[0][0])):
            latest = each
        elif latest.stamp.overlaps(each.stamp) if latest else not (first and each.stamp.meets(first)):
            continue
        kept.append(each)
    return kept


def leading_ranges(text: str) -> list[Marker]:
    every = [Placed.of(text, s) for s in stamps_in(text) if s.high or (s.has_unit and s.is_moment)]
    ranges = [p for p in every if p.stamp.high and (p.opens or p.is_set_off or p.in_brackets or p.has_mark)]
    kept: list[Placed] = []
    for each, following in zip_longest(ranges, ranges[1:]):
        if _is_beat(each, kept[-1] if kept else None, following):
            kept.append(each)
    moments = [p for p in every if kept and not p.stamp.high and p.leads_line and p.is_set_off]
    return [each.marker for each in _outermost(kept, moments)]


def single_times(text: str) -> list[Marker]:
    """Each is a start, unless they turn out to be durations."""
    every = (Placed.of(text, stamp) for stamp in stamps_in(text) if stamp.has_unit and not stamp.high)
    found = [
        each
        for each in every
        if (each.is_set_off and (each.opens or each.in_brackets))
        or (each.opens and each.stamp.is_moment and not each.has_title)
    ]
    on_lines = [each for each in found if each.on_line]
    found = on_lines if on_lines[1:] else found
    return [each.marker for each in found] if found and not found[0].stamp.is_doubtful else []


def trailing_ranges(text: str) -> list[Marker]:
    """Each range, in brackets, ends the words that it times."""
    markers: list[Marker] = []
    stamps, reached, goes_on = [], 0, False
    for stamp in stamps_in(text):
        start, end = stamp.span
        if stamp.high and stamp.has_unit and text[start - 1 : start] in ("(", "["):
            closing = _ENDS_CLAUSE.match(text, end)
            begins = max(text.rfind("\n", reached, start) + 1, reached)
            is_heading = bool(markers) and has_words(text[reached:begins])
            if not closing or is_heading or not has_words(text[begins:start]):
                return []
            markers.append(Marker(Span(begins, begins), stamp, start - 1))
            stamps.append(stamp)
            reached, goes_on = closing.end(), bool(closing["goes_on"])
    if not stamps[1:] or goes_on or stamps[0].low.value >= 10 or not stamps[0].meets(stamps[1]):
        return []
    first, second = markers[:2]
    if "\n" not in text[first.stop : second.head.start]:  # in a paragraph, the first is one sentence too
        begins = max(text.rfind(stop, first.head.start, first.stop) + 1 for stop in (". ", "。", ": "))
        markers[0] = replace(first, head=Span(begins, begins)) if begins else first
    return markers
