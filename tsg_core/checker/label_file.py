"""Labels from a file: a report, JSON by concept, a table, or lines of `name: labels`."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..errors import TSGError
from ..files import read_text
from ..media.clip import Clip
from .labels import Label, Labels, Progress, Subject, Trace, normalise

VERSION = 1
_SPELLINGS: Mapping[Label, str] = {
    True: "1 1.0 1,0 1.00 1,00 present true yes y t",
    False: "0 0.0 0,0 0.00 0,00 absent false no n f",
    None: "? unclear unknown none null n/a na nan",
}
_WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_FRAME_COLUMNS = ("frame", "frames", "index", "sample", "time", "seconds", "time (s)")
_ASIDE = re.compile(r"^[ \t]*(```|//|# ).*", re.MULTILINE)  # code fences and comments
_QUOTES = str.maketrans("“”„‘’", '"""\'\'')
_SHAPES = 'Write {"cat": "0001111"}, lines like cat: 0 0 1 1, or a table with a column for each concept.'

# A label as it was written, and where.
Cell = tuple[object, str]
Column = TypeVar("Column")
Columns = Sequence[tuple[str, Sequence[Cell]]]


@dataclass(frozen=True)
class FileLabeller:
    """Holds one label for each sampled frame, or one for each frame of the whole clip."""

    text: str
    name: str = "label file"
    identity = None
    joint = False

    @classmethod
    def read(cls, path: str | Path) -> "FileLabeller":
        return cls(read_text(path), Path(path).name)

    def clips(self) -> dict[str, list[str]]:
        """The concepts of each clip, in a JSON file that holds several clips under their file names."""
        data = _json(self.text)
        if not _by_clip(data):
            raise TSGError(f'{self.name} must name its clips, as in {{"clip.mp4": {{"cat": "0001111"}}}}.')
        return {name: list(entry) for name, entry in data.items()}

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        try:
            traces = _read(self.text, clip.name, subjects)
            return Labels({name: _fit(name, trace, clip) for name, trace in traces.items()})
        except TSGError as error:
            raise TSGError(f"{self.name}: {error}") from error


def _read(text: str, clip_name: str, subjects: Sequence[Subject]) -> dict[str, Trace]:
    text = unicodedata.normalize("NFKC", text).replace("\ufeff", "").replace("\u200b", "")
    text = _ASIDE.sub("", text)
    if not text.strip():
        raise TSGError(f"the file is empty. {_SHAPES}")
    if not text.lstrip().startswith(("{", "[")):
        columns = _table(text.translate(_QUOTES), subjects)
        return {subject.name: _trace(_column(columns, subject)) for subject in subjects}
    data = _json(text)
    labels = _clip_entry(data["labels"] if isinstance(data.get("labels"), dict) else data, clip_name)
    traces = {s.name: _trace(_cells(_column(list(labels.items()), s), s.name)) for s in subjects}
    return {name: _with_probabilities(trace, data, name) for name, trace in traces.items()}


def _fit(name: str, trace: Trace, clip: Clip) -> Trace:
    if len(trace.labels) == len(clip.frames):
        return trace
    if len(trace.labels) == clip.length:
        return Trace(tuple(trace.labels[index] for index in clip.indices))
    raise TSGError(
        f"{name} has {len(trace.labels)} labels, but {len(clip.frames)} of the clip's {clip.length} frames "
        "are sampled. Give one for each sampled frame or for each frame, or change how many are sampled."
    )


def _column(columns: Sequence[tuple[str, Column]], subject: Subject) -> Column:
    for wanted in (subject.name, subject.description):
        found = [cells for name, cells in columns if normalise(name) == normalise(wanted)]
        if len(found) > 1:
            raise TSGError(f"{subject.name} is labelled {len(found)} times. Keep one.")
        if found:
            return found[0]
    names = ", ".join(name for name, _ in columns[:20] if name) or "none"
    raise TSGError(f"there are no labels for {subject.name}; the names found are: {names}. {_SHAPES}")


def _word(value: object) -> str:
    return str(value).strip().strip("\"'").casefold()


def _trace(cells: Sequence[Cell]) -> Trace:
    for value, place in cells:
        if _word(value) not in _WORDS:
            raise TSGError(
                f"{place}: {str(value)[:40]!r} is not a label. Write 1 or present, 0 or absent, ? or unclear."
            )
    return Trace(tuple(_WORDS[_word(value)] for value, _ in cells))


def _cells(value: object, place: str) -> list[Cell]:
    """A list of labels, a string of words, or a string of the characters 0, 1 and ?."""
    if not isinstance(value, list | str):
        raise TSGError(
            f"{place}: {str(value)[:40]} is neither a list of labels nor a string of them in quotes."
        )
    if isinstance(value, str):
        words = re.split(r"\s*[,;|]\s*|\s+", value.strip("[],;| \t").replace('"', "").replace("'", ""))
        value = [part for word in words for part in (word if re.fullmatch(r"[01?]+", word) else [word])]
    return [(item, f"{place}, label {number}") for number, item in enumerate(value, 1)]


def _json(text: str) -> dict[str, Any]:
    try:
        data = json.loads(text if '"' in text else text.translate(_QUOTES), object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise TSGError(
            f"line {error.lineno}, column {error.colno}: {error.msg}. JSON needs straight double quotes, no "
            "comments and no comma before a closing bracket."
        ) from error
    except RecursionError as error:
        raise TSGError(f"the brackets are nested too deeply. {_SHAPES}") from error
    if not isinstance(data, dict):
        raise TSGError(f"the JSON is a list, not an object with a key for each concept. {_SHAPES}")
    version = data.get("version", VERSION)
    if re.fullmatch(r"[1-9][\d.]{0,3}", _word(version)) and _word(version) not in ("1", "1.0"):
        raise TSGError(f"its format is version {version}, and this release reads {VERSION}. Update the pack.")
    return data


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value:
            raise TSGError(f"the key {key} appears twice. Keep one.")
    return found


def _by_clip(labels: Mapping[str, Any]) -> bool:
    return bool(labels) and all(isinstance(entry, dict) for entry in labels.values())


def _clip_entry(labels: dict[str, Any], clip_name: str) -> dict[str, Any]:
    """A file may hold several clips, each under its file name."""
    if not _by_clip(labels):
        return labels
    wanted = unicodedata.normalize("NFKC", clip_name)
    for name in (wanted, Path(wanted).stem):
        if name in labels:
            return dict(labels[name])
    raise TSGError(f"it labels {', '.join(list(labels)[:20])}, and not {clip_name or 'a clip with no name'}.")


def _with_probabilities(trace: Trace, data: Mapping[str, Any], name: str) -> Trace:
    """A report's probabilities are kept, unless someone has since corrected its labels."""
    stored = data.get("probabilities")
    values = stored.get(name) if isinstance(stored, dict) else None
    if not (isinstance(values, list) and len(values) == len(trace.labels)):
        return trace
    for label, p in zip(trace.labels, values, strict=True):
        if not (isinstance(p, int | float) and 0 <= p <= 1 and label in (None, p >= 0.5)):
            return trace
    return Trace(trace.labels, tuple(values))


def _table(text: str, subjects: Sequence[Subject]) -> Columns:
    names = {normalise(word) for subject in subjects for word in (subject.name, subject.description)}
    lines = [
        (name, _cells(match[2].partition("#")[0], f"line {number}"))
        for number, line in enumerate(text.split("\n"), 1)
        if (match := re.match(r"([^:=]*)[:=](.*)", line)) and (name := match[1].strip().strip("\"'"))
    ]
    if any(normalise(name) in names for name, _ in lines):
        return lines
    tables = [_rows(text, delimiter) for delimiter in ",;\t| "]
    rows = max(tables, key=lambda rows: sum(normalise(cell) in names for _, row in rows for cell in row))
    for position, (_, row) in enumerate(rows):
        if named := [column for column, cell in enumerate(row) if normalise(cell) in names]:
            beside = " ".join(row[named[0] + 1 :])
            if _word(_cells(beside, "")[0][0]) in _WORDS and len(named) == 1:
                return _across(rows, named[0])
            return _down(row, rows[position + 1 :], names)
    return lines or [(name, []) for _, row in rows[:1] for name in row]


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows that hold anything, with their line numbers."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error:
        return []
    return [(n, row) for n, row in rows if "".join(row).strip("-:")]


def _across(rows: Sequence[tuple[int, list[str]]], column: int) -> Columns:
    """A row for each concept."""
    columns = []
    for number, row in rows:
        name, *values = row[column:] or [""]
        while values and not values[-1]:
            values.pop()
        columns.append((name, _cells(values[0] if len(values) == 1 else values, f"line {number}")))
    return columns


def _down(header: Sequence[str], rows: Sequence[tuple[int, list[str]]], names: set[str]) -> Columns:
    """A column for each concept."""
    columns = [
        (name, [(row[index] if index < len(row) else "", f"line {n}, column {name}") for n, row in rows])
        for index, name in enumerate(header)
    ]
    for name, cells in columns:
        if normalise(name) in _FRAME_COLUMNS and normalise(name) not in names:
            _require_rising(cells)
    return columns


def _require_rising(cells: Sequence[Cell]) -> None:
    previous = -1.0
    for value, place in cells:
        if number := re.fullmatch(r"(\d+(?:[.,]\d+)?) ?s?", _word(value)):
            if (current := float(number[1].replace(",", "."))) <= previous:
                raise TSGError(
                    f"{place}: the rows must be in the order of their frames, each once. Sort them."
                )
            previous = current
