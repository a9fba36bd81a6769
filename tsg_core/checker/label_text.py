"""Reads labels as people write them: one at a time, in lines of `name: labels`, or in a table."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ..delimited import Record, Table, find_table
from ..errors import TSGError
from ..language.folding import fold_label
from .labels import Label, Subject, Trace

_SPELLINGS: Mapping[Label, str] = {
    True: "1 present true yes y t",
    False: "0 absent false no n f",
    None: "? unclear unknown none null n/a na nan",
}
_WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_TIME_HEADING = re.compile(
    r"\b(times?|timestamps?|timecode|sec|secs|seconds?|ms|milliseconds)\b|^t\b|时间|秒"
)
_FRAME_HEADING = re.compile(r"\b(frames?|index|idx|samples?)\b|^(#|n|no\.?|nr\.?)$|帧")
_POSITION = re.compile(
    r"(?:(?:frame|sample|f|t|#)\W?)?"
    r"(?:(?:(\d{1,2}):)?(\d{1,2}):)?(\d{1,9}(?:[.,]\d+)?(?:e[+-]?\d\d?)?)"  # hours, minutes, the number
    r" ?(m?s|secs?|秒)?"
)

# A label as it was written, and where.
Cell = tuple[object, str]
Columns = Sequence[tuple[str, Sequence[Cell]]]


@dataclass(frozen=True)
class Axis:
    """Where a file says that its labels lie."""

    unit: Literal["frames", "seconds"]
    values: Sequence[float]


def word(value: object) -> str:
    """A cell without its quotes, its letter case, or the zeros that a spreadsheet adds to 0 and 1."""
    return re.sub(r"^([01])([.,]0+)?(e\+?0+)?$", r"\1", str(value).strip().strip("\"'").casefold())


def trace_of(cells: Sequence[Cell]) -> Trace:
    for value, place in cells:
        if word(value) not in _WORDS:
            raise TSGError(
                f"{place}: {str(value)[:40]!r} is not a label. Write 1 or present, 0 or absent, ? or unclear."
            )
    return Trace(tuple(_WORDS[word(value)] for value, _ in cells))


def cells_of(value: object, place: str) -> list[Cell]:
    """A list of labels, a string of words, or a string of the characters 0, 1 and ?."""
    if not isinstance(value, list | str):
        raise TSGError(
            f"{place}: {str(value)[:40]} is neither a list of labels nor a string of them in quotes."
        )
    if isinstance(value, str):
        words = re.split(r"\s*[,;|]\s*|\s+", value.strip("[],;| \t").replace('"', "").replace("'", ""))
        value = [part for each in words for part in (each if re.fullmatch(r"[01?]+", each) else [each])]
    return [(item, f"{place}, label {number}") for number, item in enumerate(value, 1)]


def read_columns(text: str, subjects: Sequence[Subject]) -> tuple[Columns, Axis | None]:
    """Every named series of cells in the text, and its column or row of frames or times."""
    names = {fold_label(name): s.name for s in subjects for name in (s.description, s.name)}
    lines = [
        (name, cells_of(match[2].partition("#")[0], f"line {number}"))
        for number, line in enumerate(text.split("\n"), 1)
        if (match := re.match(r"([^:=]*)[:=](.*)", line)) and (name := match[1].strip().strip("\"'"))
    ]
    if any(fold_label(name) in names for name, _ in lines):
        return lines, None

    def recognise(cells: Sequence[str]) -> int:
        """A title that is only a concept's name counts for less than a row of the table."""
        named = {names[name] for name in map(_name, cells) if name in names}
        return 2 * len(named) + (sum(map(bool, cells)) > 1) if named else 0

    table = find_table(text, recognise) or find_table(text, recognise, " ")
    if table is None:
        return lines or [(name, []) for name in re.split(r"[,;\t|]", text.strip().partition("\n")[0])], None
    first = table.records[0].cells
    column = next(number for number, cell in enumerate(first) if _name(cell) in names)
    beside = [
        word(value) in _WORDS for cell in first[column + 1 :] if cell for value, _ in cells_of(cell, "")
    ]
    if sum(beside) > 1 and sum(beside) >= len(beside) / 2:
        return _across(table, column)
    return _down(table.records, set(names))


def _name(cell: str) -> str:
    return fold_label(cell.strip("'"))


def _across(table: Table, column: int) -> tuple[Columns, Axis | None]:
    """A row for each concept. Numbered headings say which columns hold labels."""
    numbered: Mapping[int, Cell] = {}
    heading = ""
    for line, cells in table.above:
        places = {at: (cell, f"line {line}") for at, cell in enumerate(cells) if at > column}
        found = {at: cell for at, cell in places.items() if _position(cell[0]) is not None}
        if len(found) > max(1, len(places) / 2) and not all(
            word(cell) in _WORDS for cell, _ in found.values()
        ):
            numbered, heading = found, cells[column]
    columns = []
    for line, cells in table.records:
        name, *values = cells[column:] or [""]
        if numbered:
            values = [cells[at] if at < len(cells) else "" for at in range(min(numbered), max(numbered) + 1)]
        while values and not values[-1] and not numbered:
            values.pop()
        # A description may stand between the name and its labels.
        if values[1:] and not numbered and len(values[0]) > 2 and not re.fullmatch(r"[01?]+", values[0]):
            values = values if word(values[0]) in _WORDS else values[1:]
        columns.append((name.strip("'"), cells_of(values[0] if len(values) == 1 else values, f"line {line}")))
    return columns, _axis(heading, list(numbered.values()), "columns") if numbered else None


def _down(records: Sequence[Record], names: set[str]) -> tuple[Columns, Axis | None]:
    """A column for each concept."""
    header, *body = (record for record in records if "".join(record.cells).strip("-:"))  # Markdown's rule
    rows = [row for row in body if row.cells != header.cells]
    columns = [
        (name.strip("'"), [(row[at] if at < len(row) else "", f"line {n}, column {name}") for n, row in rows])
        for at, name in enumerate(header.cells)
    ]
    axes = []
    for at, (name, cells) in enumerate(columns):
        if fold_label(name) in names or all(word(value) in _WORDS for value, _ in cells):
            continue
        headed = _TIME_HEADING.search(fold_label(name)) or _FRAME_HEADING.search(fold_label(name))
        if (headed or at == 0) and len({value for value, _ in cells}) > 1:
            axes.append(_axis(name, cells, "rows"))
    return columns, min(filter(None, axes), key=lambda axis: axis.unit != "seconds", default=None)


def _position(value: object) -> float | None:
    """A frame's number, or a time in seconds."""
    if not (match := _POSITION.fullmatch(word(value).replace("_", " "))):
        return None
    hours, minutes, number = (float((part or "0").replace(",", ".")) for part in match.groups()[:3])
    return 3600 * hours + 60 * minutes + number / (1000 if match[4] == "ms" else 1)


def _axis(heading: str, cells: Sequence[Cell], parts: str) -> Axis | None:
    """None if some cell is no position, or if nothing says what the numbers are."""
    known = [(position, place) for value, place in cells if (position := _position(value)) is not None]
    for (earlier, _), (later, place) in itertools.pairwise(known):
        if later <= earlier:
            raise TSGError(
                f"{place}: the {parts} must be in the order of their frames, each once, and {later:g} comes "
                f"after {earlier:g}. Sort them as numbers."
            )
    values, heading = [position for position, _ in known], fold_label(heading)
    if len(values) < max(len(cells), 2):
        return None
    written = word(cells[-1][0])
    if _TIME_HEADING.search(heading) or ":" in written or written.endswith("s") or any(v % 1 for v in values):
        in_ms = re.search(r"\bms\b|milli", heading) and not written.endswith("s")
        return Axis("seconds", [value / 1000 for value in values] if in_ms else values)
    return Axis("frames", values) if _FRAME_HEADING.search(heading) or written[0] == "f" else None
