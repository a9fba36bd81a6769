"""Cases from the user's CSV files: TempoControl's, or their own prompts and specs."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from tsg_core.errors import SpecError, TSGError
from tsg_core.language.insertion import prompt_with_sentences
from tsg_core.language.spec import Spec
from tsg_core.steering.binding import bind

from ..tables import Row, column_key, read_table, tidy_name
from . import tempocontrol
from .built_in import FIRST_SEED, Case

_OWN_COLUMNS = ("prompt", "spec")


def read_cases(paths: Sequence[Path], length: int = 81, fps: int = 16) -> list[Case]:
    """Each path is a CSV file or a folder of them. TempoControl's masks depend on the clip's duration."""
    rows = [row for file in _files(paths) for row in read_table(file, [_OWN_COLUMNS, tempocontrol.COLUMNS])]
    if len({row.has("spec") for row in rows}) > 1:
        raise TSGError("TempoControl's files and files of specs are scored differently. Run them separately.")
    cases: dict[str, Case] = {}
    counts: Counter[str] = Counter()
    for row in rows:
        try:
            if row.has("spec"):
                case = _own_case(row, len(cases) + 1)
            else:
                counts[kind := tempocontrol.category(row)] += 1
                case = tempocontrol.case_from(row, counts[kind], length, fps)
            _require_bound(case)
            if cases.setdefault(case.id.casefold(), case) is not case:
                raise TSGError(f"The id {case.id} is used twice. Give each case its own.")
        except TSGError as error:
            inside = "in the spec, " if isinstance(error, SpecError) else ""
            raise TSGError(f"{row.place}: {inside}{error}") from error
    return list(cases.values())


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    seen = set()
    for path in map(Path.expanduser, paths):
        files = _tables_in(path) if path.is_dir() else [path]
        if not files:
            raise TSGError(f"{path} holds no .csv file. Give the folder that does, or the files themselves.")
        for file in files:
            if file.resolve() not in seen:
                seen.add(file.resolve())
                yield file


def _tables_in(folder: Path) -> list[Path]:
    """Every table, except in TempoControl's folder, which also holds sets that the paper does not use."""
    tables = sorted(filter(_is_table, folder.iterdir()))
    published = [path for path in tables if column_key(path.stem) in map(column_key, tempocontrol.FILES)]
    if published and (others := [path.name for path in tables if path not in published]):
        print(
            f"tsg: Left out {', '.join(others)}: the paper uses only TempoControl's one-object and "
            "two-object files. To add another, name it after --cases.",
            file=sys.stderr,
        )
    return published or tables


def _is_table(path: Path) -> bool:
    # Spreadsheets and macOS leave hidden companions next to a file.
    return path.suffix.lower() in (".csv", ".tsv") and not path.name.startswith((".", "~$"))


def _own_case(row: Row, number: int) -> Case:
    name = row.get("id") or f"case-{number:03}"
    seed = _seed(row.get("seed")) if row.get("seed") else FIRST_SEED + number
    category = tidy_name(row.get("category")).lower() or "other"
    prompt, spec = row.require("prompt"), row.require("spec")
    # Steering adds timed sentences by itself, and the unsteered clip must have them too.
    return Case(name, category, prompt_with_sentences(Spec.parse(spec), prompt), spec, seed)


def _seed(text: str) -> int:
    plain = unicodedata.normalize("NFKC", text)
    if scientific := re.fullmatch(r"\d(?:[.,](\d{1,19}))?[Ee]\+?(\d{1,2})", plain):
        if len(scientific[1] or "") < int(scientific[2]):
            raise TSGError(
                f"The seed {text!r} is not a whole number written in full: a spreadsheet may have rounded "
                "it. Format the column as text, and write all its digits: 5001."
            )
        if (value := Decimal(plain.replace(",", "."))) == int(value):
            return int(value)
    # A seed is whole, so a mark before three digits can only be grouping thousands.
    whole = re.fullmatch(r"'?\+?(\d{1,3}(?:[ ,.'’_]\d{3}){1,6}|\d{1,19})(?:[.,]0{1,2})?", plain)
    if whole is None:
        raise TSGError(f"The seed {text!r} is not a whole number of 0 or more. Write all its digits: 5001.")
    return int(re.sub(r"\D", "", whole[1]))


def _require_bound(case: Case) -> None:
    """Whole words stand in for tokens, so that a missing concept is found before any model loads."""
    bind(Spec.parse(case.spec), [f"▁{word}" for word in case.prompt.split()], case.prompt)
