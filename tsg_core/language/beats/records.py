"""Layouts that part a prompt into records, each of which may hold a time: JSON, tables, Prompt Relay's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ...logic.formula import Span
from ..folding import UNSPACED
from .labels import ANY_LABEL
from .markers import FLAGS, Marker, has_words
from .stamps import STAMP, TO, Stamp, pattern, stamps_in

_ONLY_A_LABEL = re.compile(rf"\W*{ANY_LABEL}\W*", FLAGS)


def _says_something(field: str) -> bool:
    return has_words(STAMP.sub("", field)) and not _ONLY_A_LABEL.fullmatch(field)


_STRING = r'(?<!\\)"(?:[^"\\\n]|\\.){0,4000}"'
_JSON = re.compile(rf"(?P<key>{_STRING}) ?:\s{{0,40}}|(?P<value>{_STRING})|(?P<bracket>[\[\]])")
_JSON_STAMP = pattern(rf'"?,\s{{0,40}}(?:"(?:end|to|stop)\w{{0,12}}" ?: ?)?"?|{TO}')
_TIME_KEY = re.compile(
    r'"(?:\w{0,12}time\w{0,12}|timing|start\w{0,12}|from|t|at|range|seconds?|时间)"', FLAGS
)
_DURATION_KEY = re.compile(r'"(?:duration\w{0,8}|时长)"', FLAGS)
_SHOT_KEY = re.compile(r'"(?:shot|scene)(?:_?(?:number|id|no))?"', FLAGS)


def _opening(value: str) -> int:
    return len(value) - len(value.lstrip('[" \n'))


def _time_under(keys: re.Pattern[str], text: str, tokens: Sequence[re.Match[str]]) -> Stamp | None:
    for token in tokens:
        is_time = token["key"] and keys.fullmatch(token["key"])
        if is_time and (found := _JSON_STAMP.match(text, token.end() + _opening(text[token.end() :][:40]))):
            return Stamp.of(found)
    return None


def _objects(text: str, tokens: Sequence[re.Match[str]]) -> list[Marker]:
    """They are told apart by their first key, since ComfyUI removes a prompt's braces."""
    starts = [at for at, token in enumerate(tokens) if token["key"] and token["key"] == tokens[0]["key"]]
    markers = []
    for own in (tokens[first:stop] for first, stop in pairwise([*starts, len(tokens)])):
        time = _time_under(_TIME_KEY, text, own)
        stamp = replace(time, is_moment=True) if time else _time_under(_DURATION_KEY, text, own)
        values = [token for token in own if token["value"] and _says_something(token["value"])]
        if not values or not (stamp or _SHOT_KEY.fullmatch(own[0]["key"])):
            return []
        markers.append(Marker(Span(own[0].start(), values[0].start() + 1), stamp, values[-1].end() - 1))
    return markers


def json_objects(text: str) -> list[Marker]:
    lists: list[list[re.Match[str]]] = [[]]  # the tokens of each open list
    closed = []
    for token in _JSON.finditer(text):
        if token["bracket"] == "[":
            lists.append([])
        elif not token["bracket"]:
            lists[-1].append(token)
        elif lists[1:]:
            closed.append(lists.pop())
    return next((markers for tokens in closed + lists if (markers := _objects(text, tokens))[1:]), [])


def json_strings(text: str) -> list[Marker]:
    """Strings that start or end with a range, and those whose key is one."""
    tokens = [token for token in _JSON.finditer(text) if not token["bracket"]]
    markers = []
    for key, token in pairwise(tokens):
        start, end = token.start() + 1, token.end() - 1
        ranges = [
            s for s in stamps_in(text, key.start() if key["key"] else start, end) if s.high and s.has_unit
        ]
        if not (token["value"] and ranges and _says_something(token["value"])):
            continue
        stamp = ranges[0]
        if stamp.span.end < start or not has_words(text[start : stamp.span.start]):
            markers.append(Marker(Span(min(start, stamp.span.start), max(start, stamp.span.end)), stamp, end))
        elif not has_words(text[stamp.span.end : end]):
            markers.append(Marker(Span(start, start), stamp, stamp.span.start))
    stamps = [marker.stamp for marker in markers if marker.stamp]
    is_timeline = stamps[1:] and stamps[0].meets(stamps[1]) and not stamps[0].is_doubtful
    return markers if is_timeline and any(token["key"] for token in tokens) else []


_IS_TABLE = re.compile(r"^ *\|.*\| *$|^[ |:]{0,4}-{3,}[: ]{0,2}\|", re.MULTILINE)
_CELL = re.compile(r"[^|]+")
_TWO_CELLS = pattern(r" {0,12}\| {0,12}")


def _time_of_row(text: str, cells: Sequence[Span]) -> Stamp | None:
    """A range in one cell, or else a start and an end in two, or else one time."""
    one = [Stamp.of(found) for cell in cells if (found := STAMP.search(text, *cell))]
    two = [Stamp.of(found) for a, b in pairwise(cells) if (found := _TWO_CELLS.search(text, a.start, b.end))]
    rising = [stamp for stamp in two if stamp.numbers[0] < stamp.numbers[1]]
    return next(iter([s for s in one if s.high] or rising or [s for s in one if s.has_unit] or one), None)


def table_rows(text: str) -> list[Marker]:
    markers: list[Marker] = []
    for row in re.finditer(r"^[^\n|]*\|.*", text, re.MULTILINE) if _IS_TABLE.search(text) else ():
        cells = [Span(*cell.span()) for cell in _CELL.finditer(text, *row.span()) if cell[0].strip()]
        worded = [cell for cell in cells if _says_something(text[slice(*cell)])]
        is_numbered = cells[2:] and text[slice(*cells[0])].strip(" *.#0") == str(len(markers) + 1).strip("0")
        rest = [cell for cell in cells[bool(is_numbered) :] if cell not in worded]
        if worded and (stamp := _time_of_row(text, rest)):
            markers.append(Marker(Span(row.start(), worded[0].start), stamp, worded[-1].end))
    return markers


_BAR = re.compile(r"\{[^{}]{0,400}\}|<\|\w{0,30}\|>|\|")  # a wildcard and a special token hold bars too
_NUMBERS = re.compile(r"\[([\d. -]{1,20})\]\W{0,4}(?:\Z|\n)")
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_KEYED = re.compile(r"\W*[^\W\d_][\w ]{0,20}:")


def _segments(text: str) -> list[Marker]:
    """The first starts with its line, or with its paragraph if the bars have lines of their own."""
    bars = [found.start() for found in _BAR.finditer(text) if found[0] == "|"]
    if not bars:
        return []
    before = text[: bars[0]]
    is_alone = not has_words(before.rpartition("\n")[2])
    first = before.rstrip().rfind("\n\n" if is_alone else "\n") + 1
    heads = [Span(first, first), *(Span(bar, bar + 1) for bar in bars)]
    markers = []
    for head, end in zip(heads, [*bars, len(text)], strict=True):
        numbers = _NUMBERS.search(text, head.end, end)
        found = numbers and STAMP.fullmatch(text, *numbers.span(1))
        markers.append(Marker(head, Stamp.of(found), numbers.start()) if numbers and found else Marker(head))
    return markers


def numbered_segments(text: str) -> list[Marker]:
    markers = _segments(text)
    return markers if any(marker.stamp for marker in markers) else []


def bare_segments(text: str) -> list[Marker]:
    """A list of tags or of `key: value` looks much the same, and is no timeline."""
    markers = _segments(text)
    ends = [*(marker.head.start for marker in markers[1:]), len(text)]
    segments = [
        text[m.head.end : end].strip().partition("\n")[0] for m, end in zip(markers, ends, strict=False)
    ]
    if not segments or not all(map(has_words, segments)):
        return []
    sizes = [len(_WORD.findall(segment)) for segment in segments]
    is_all = sum(sizes) == len(_WORD.findall(text.replace("|", " ")))
    is_tags = min(sizes) <= 2 and (not is_all or max(sizes) > 3 * min(sizes))
    has_keys = sum(bool(_KEYED.match(segment)) for segment in segments) > len(segments) / 3
    return [] if is_tags or has_keys else markers
