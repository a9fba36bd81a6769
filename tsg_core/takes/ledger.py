"""A folder of takes: those that passed, those that did not, and the list from which a run resumes."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from ..checker.report import Report
from ..errors import TSGError
from ..files import read_text, require_writable, write_whole
from .sheet import sheet_of

VERSION = 1
LEDGER, SHEET = "takes.json", "takes.html"
PASSED, NOT_SATISFIED, UNCHECKED = "passed", "not_satisfied", "unchecked"


@dataclass(frozen=True)
class Entry:
    file: str  # from the folder, with forward slashes
    recipe: str  # a digest of the graph, without its seed
    seed: int
    index: int  # in its batch
    batch: int  # how many clips its seed made
    satisfied: bool
    score: float
    headline: str
    reasons: list[str]
    prompt: str
    spec: str


class Ledger:
    """It lists every take in the folder, whichever graph made it."""

    def __init__(self, folder: Path, recipe: str) -> None:
        self.folder, self._recipe = folder, recipe
        require_writable(folder)
        self.load()

    def load(self) -> None:
        self.entries = [entry for entry in read_entries(self.folder) if (self.folder / entry.file).is_file()]

    def of_seed(self, seed: int) -> list[Entry]:
        """This recipe's takes of that seed, or none unless all of its batch are there."""
        own = [entry for entry in self.entries if (entry.recipe, entry.seed) == (self._recipe, seed)]
        return own if own and len(own) == own[0].batch else []

    def unchecked(self, seed: int, index: int) -> Path:
        """Where a take is saved before it is checked, since the check may fail or be cancelled."""
        (self.folder / UNCHECKED).mkdir(parents=True, exist_ok=True)
        return self.folder / UNCHECKED / f"seed{seed}{f'-{index}' * bool(index)}_{self._recipe[:8]}.mp4"

    def add(self, seed: int, index: int, batch: int, report: Report) -> None:
        """Moves a take to its folder, and lists it."""
        saved, spec = self.unchecked(seed, index), report.grid.spec
        file = f"{PASSED if report.satisfied else NOT_SATISFIED}/{saved.name}"
        (self.folder / file).parent.mkdir(exist_ok=True)
        saved.replace(self.folder / file)
        if not any(saved.parent.iterdir()):
            saved.parent.rmdir()
        reasons = [words for holds, words in report.findings() if not holds]
        verdict = report.satisfied, report.score, report.headline, reasons
        self.entries = [entry for entry in self.entries if entry.file != file]
        self.entries.append(
            Entry(file, self._recipe, seed, index, batch, *verdict, spec.prompt.text, spec.text)
        )
        self.write()

    def write(self) -> None:
        takes = [asdict(entry) for entry in self.entries]
        write_whole(self.folder / LEDGER, json.dumps({"version": VERSION, "takes": takes}, indent=1) + "\n")
        write_whole(self.folder / SHEET, sheet_of(takes))


def read_entries(folder: Path) -> list[Entry]:
    if not (path := folder / LEDGER).exists():
        return []
    try:
        data = json.loads(read_text(path))
        if data["version"] <= VERSION:
            return [Entry(*(take[field.name] for field in fields(Entry))) for take in data["takes"]]
    except (ValueError, LookupError, TypeError) as error:
        raise TSGError(f"{path} is not a list of takes. Move it away, or choose another folder.") from error
    raise TSGError(f"{path} is from a newer ComfyUI-TSG. Update the pack, or choose another folder.")
