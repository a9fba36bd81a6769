"""Finds a table in a text, however a spreadsheet separated its cells and whatever stands above it."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from .errors import TSGError

DELIMITERS = ",;\t|，；"
_START_WITHIN = 200  # lines
_SNIFFED = 2000  # characters


class Record(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    delimiter: str
    above: list[Record]  # titles, notes, or headings that hold no known name
    records: list[Record]  # those that are not blank, from the line that was recognised


def find_table(
    text: str, recognise: Callable[[Sequence[str]], int], delimiters: str = DELIMITERS, strict: bool = False
) -> Table | None:
    """The table that starts at the first line in whose cells `recognise` finds the most, if any."""
    lines = [line.rstrip(" ") + "\n" for line in text.split("\n")]
    found = {
        (number, delimiter): recognise(_cells(line, delimiter))
        for number, line in enumerate(lines[:_START_WITHIN])
        for delimiter in delimiters
    }
    if not (most := max(found.values())):
        return None
    start = min(number for (number, _), count in found.items() if count == most)
    # The sniffer would take a decimal comma for the delimiter, so it is only offered those that fit.
    fitting = "".join(delimiter for delimiter in delimiters if found[start, delimiter] == most)
    delimiter = fitting[0]
    with suppress(csv.Error):  # a single column has none
        delimiter = csv.Sniffer().sniff("".join(lines[start:])[:_SNIFFED], fitting).delimiter
    above = [Record(number, _cells(line, delimiter)) for number, line in enumerate(lines[:start], 1)]
    records = list(_records(lines[start:], start + 1, delimiter, strict))
    return Table(delimiter, [record for record in above if any(record.cells)], records)


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(TSGError):
        return next((record.cells for record in _records([line], 1, delimiter, strict=False)), [])
    return []


def _records(lines: Sequence[str], first: int, delimiter: str, strict: bool) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield Record(line, cells)
            line = first + reader.line_num
    except csv.Error as error:
        raise TSGError(
            f"line {line}: this is not valid CSV ({error}). Close each quoted cell, and double the quotes in "
            "it."
        ) from error
