"""Where the words of each beat start and end."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from ...logic.formula import Span
from .labels import keys_in
from .markers import Marker

_LEAD = re.compile(r"(?:[\s:,;.|、。)\]>→•–—-]|\*+(?=[\s:]|$))*")
_PARTING = " \t\n,;|、/•#>–—-([{"
_OPENERS = {")": "(", "]": "[", "}": "{", "”": "“", "」": "「"}
_JSON_KEY = re.compile(r'"\w{1,40}" ?: ?"')
_STRING_END = re.compile(r'"\s{0,40}(?:[}\]]|,\s{0,40}")')
_BRACKET = re.compile(r"[()\[\]]")


def _unpaired_end(words: str) -> int:
    """How many closing marks at the end lack their other half."""
    last = words[-1:]
    if last == "*":
        stars = len(words) - len(words.rstrip("*"))
        return stars if words.count("*" * stars) % 2 else 0
    if last == '"':
        return words.count(last) % 2
    return int(last in _OPENERS and words.count(last) > words.count(_OPENERS[last]))


def _trimmed(text: str, start: int, end: int) -> Span:
    """Without the marks that part it from its neighbours."""
    words = _LEAD.sub("", text[start:end], count=1)
    start = end - len(words)
    words = words.rstrip(_PARTING)
    for _ in range(4):
        words = words[: len(words) - _unpaired_end(words)].rstrip(_PARTING)
    end = start + len(words)
    return Span(start, end + (text[end : end + 1] == ">" and words.rfind("<") > words.rfind(">")))  # `</d>`


def _closer(text: str, marker: Marker, end: int) -> int:
    """In `(at 2s: he stands)`, the words end with the bracket."""
    head = text[slice(*marker.head)]
    depth = sum(1 if bracket in "([" else -1 for bracket in _BRACKET.findall(head))
    for found in (
        _BRACKET.finditer(text, marker.head.end, end) if depth > 0 and head.rstrip()[-1] == ":" else ()
    ):
        depth += 1 if found[0] in "([" else -1
        if depth == 0:
            return found.start()
    return end


def _last_end(text: str, last: Span, others: Sequence[Span]) -> int:
    """Before a closing label that the others lack, and with no more lines or paragraphs than they have."""
    keys = {key.words for span in others for key in keys_in(text, span)}
    ends = [k.start for k in keys_in(text, last) if k.closes and k.words not in keys and k.start > last.start]
    theirs = [text[slice(*span)] for span in others]
    are_lines = theirs and not any("\n" in words for words in theirs)
    gap = re.compile(r"\n\s*" if are_lines else r"\n[ \t]*\n\s*")
    allowed = max((len(gap.findall(words)) for words in theirs), default=0)
    ends += [found.start() for found in gap.finditer(text, *last)][allowed:]
    if _JSON_KEY.search(text, 0, last.start) and (string_end := _STRING_END.search(text, *last)):
        ends.append(string_end.start())
    return min(ends, default=last.end)


def extents(text: str, markers: Sequence[Marker]) -> list[Span]:
    spans = []
    for marker, following in zip_longest(markers, markers[1:]):
        end = marker.stop or _closer(text, marker, following.head.start if following else len(text))
        spans.append(_trimmed(text, marker.head.end, end))
    is_one_shot = len(markers) == 1 and markers[0].label and not markers[0].stamp
    if markers and not (markers[-1].stop or is_one_shot):
        spans[-1] = _trimmed(text, spans[-1].start, _last_end(text, spans[-1], spans[:-1]))
    return spans
