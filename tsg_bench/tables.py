"""Reads CSV files however a spreadsheet saved them, and writes ones that it opens as text."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from tsg_core.delimited import Table, find_table
from tsg_core.errors import TSGError
from tsg_core.files import read_text, write_whole

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060\x1a"))
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_FORMULA = re.compile(r"'*\s*[=+\-@]")


@dataclass(frozen=True)
class Row:
    place: str  # the file and line, for messages
    cells: Mapping[str, str]  # by `column_key`

    def has(self, column: str) -> bool:
        return column_key(column) in self.cells

    def get(self, column: str) -> str:
        return self.cells.get(column_key(column), "")

    def require(self, column: str) -> str:
        if not self.get(column):
            raise TSGError(f"{column} is empty. Fill it in, or delete the row if it is not a case.")
        return self.get(column)


def tidy_name(name: str) -> str:
    """A name without full-width letters, doubled spaces or a full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).removesuffix(".")


def column_key(name: str) -> str:
    """Equal for "Temp object", "temp_object" and "TEMP-OBJECT"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


def read_table(path: Path, layouts: Sequence[Collection[str]]) -> list[Row]:
    """The rows below the first header that has every column of one of the layouts."""
    if path.suffix.lower() in _WORKBOOKS:
        raise TSGError(f"{path} is a workbook. Save the sheet as CSV (UTF-8).")
    text = read_text(path).translate(_INVISIBLE).replace("\xa0", " ").replace("\u202f", " ")
    wanted = [set(map(column_key, layout)) for layout in layouts]

    def is_header(cells: Sequence[str]) -> bool:
        return any(layout <= set(map(column_key, cells)) for layout in wanted)

    try:
        table = find_table(text, is_header, strict=True)
    except TSGError as error:
        raise TSGError(f"{path}, {error}") from error
    if table is None:
        columns = ", or ".join(" and ".join(layout) for layout in layouts)
        raise TSGError(f"{path} has no header row with the columns {columns}. Add one, and save it as CSV.")
    return _rows(path, table)


def _rows(path: Path, table: Table) -> list[Row]:
    (place, names), *records = (
        (f"{path}, line {line}", list(map(_unescape, cells))) for line, cells in table.records
    )
    header = [column_key(name) for name in names]
    if twice := [name for name, key in zip(names, header, strict=True) if key and header.count(key) > 1]:
        raise TSGError(f"{place}: there are two columns called {twice[0]}. Delete or rename one.")
    rows = []
    for place, cells in records:
        if any(cells[len(header) :]):
            raise TSGError(
                f"{place}: the row has {len(cells)} cells and the header {len(header)}. "
                f"Put straight double quotes around any text that holds {table.delimiter!r}."
            )
        is_note = cells[0].startswith("#") and not any(cells[1:])
        if not is_note and list(map(column_key, cells)) != header:
            rows.append(Row(place, dict(zip_longest(header, cells[: len(header)], fillvalue=""))))
    if not rows:
        raise TSGError(f"{path} has a header but no rows. Add at least one.")
    return rows


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _escape(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_table(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    write_whole(path, table_bytes(rows))


def table_bytes(rows: Iterable[Mapping[str, object]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    escaped = [{column: _escape(value) for column, value in row.items()} for row in rows]
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(dict.fromkeys(column for row in escaped for column in row)))
    writer.writeheader()
    writer.writerows(escaped)
    # Without the byte-order mark Excel reads UTF-8 as the local code page.
    return buffer.getvalue().encode("utf-8-sig")
