"""Sizes a run to a time budget, from the speed that it has had so far."""

import time
from dataclasses import dataclass
from pathlib import Path

from ..runs.folder import RunFolder
from ..runs.outcomes import Run
from ..store import read_versioned, write_versioned

FILE = "proof.json"


@dataclass
class Budget:
    """The seconds that all commands on one folder may take together."""

    folder: RunFolder
    seconds: float
    earlier: float  # spent by earlier commands
    started: float

    @classmethod
    def start(cls, folder: RunFolder, seconds: float) -> "Budget":
        clips = Run.read(folder).clips if folder.begun else []
        # A process that was killed stored no total, but each of its clips has its own time.
        sampling = sum(clip.record.made.seconds for clip in clips if clip.record.made)
        return cls(folder, seconds, max(_stored(folder.path / FILE), sampling), time.monotonic())

    @property
    def spent(self) -> float:
        return self.earlier + time.monotonic() - self.started

    def save(self) -> None:
        if self.folder.begun:
            write_versioned(self.folder.path / FILE, {"seconds": self.spent})

    def affords(self, cases: int) -> int:
        """How many more cases fit, after this many. Only time decides, never the verdicts."""
        spent = self.spent
        return max(int((self.seconds - spent) * cases / spent), 0)


def _stored(path: Path) -> float:
    if not path.exists():
        return 0.0
    return read_versioned(path, lambda data: float(data["seconds"]), "Delete it; the clips are kept.")
