"""A run on disk. Each file is written whole and belongs to one case, so shards merge by copying.

run.json
cases/<case>/noise.safetensors, <arm>.mp4, <arm>.json
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...errors import TSGError
from ...files import file_hash, read_text, write_whole
from .plan import Plan, Task
from .records import Record

VERSION = 1
_MAX_PLAN_BYTES = 1 << 28
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


def versioned(data: dict[str, Any]) -> str:
    return json.dumps({"version": VERSION, **data}, indent=1) + "\n"


def write_versioned(path: Path, data: dict[str, Any]) -> None:
    write_whole(path, versioned(data))


def _require_known(path: Path, version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise TSGError(
            f"{path} has format version {version}, and this tsg reads up to {VERSION}. Update tsg."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One process at a time writes in a folder. The system frees the lock of a process that dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TSGError(f"Cannot create {folder}: {error.strerror}. Choose another --out.") from error
    with FileLock(folder / ".lock"):
        for leftover in folder.glob(".*.partial"):
            leftover.unlink(missing_ok=True)
        yield


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def _plan_file(self) -> Path:
        return self.path / "run.json"

    @property
    def begun(self) -> bool:
        return self._plan_file.is_file()

    def plan(self) -> Plan:
        path = self._plan_file
        if not self.begun:
            raise TSGError(f"{self.path} holds no run.json. Give the --out folder of `tsg bench run`.")
        version = None
        try:
            data = json.loads(read_text(path, _MAX_PLAN_BYTES))
            version = data["version"]
            return Plan.from_dict(data)
        except _MALFORMED as error:
            raise TSGError(
                f"{path} is damaged ({type(error).__name__}: {error}). Delete it and repeat the command that "
                "began the run; finished clips are kept."
            ) from error
        finally:
            _require_known(path, version)

    def begin(self, plan: Plan) -> None:
        """Store the plan, or add it to the one that is there."""
        self.require_free()
        with locked(self.path):
            whole = self.plan().continued_by(plan) if self.begun else plan
            write_versioned(self._plan_file, asdict(whole))

    def require_free(self) -> None:
        """A run takes a folder of its own."""
        ours = any(any(self.path.glob(name)) for name in ("run.json", "cases/*/noise.safetensors"))
        if not ours and any(self.path.glob("[!.]*")):
            raise TSGError(f"{self.path} holds other files. Choose a new or empty folder for --out.")

    def case_folder(self, task: Task) -> Path:
        return self.path / "cases" / task.case.id

    def noise(self, task: Task) -> Path:
        return self.case_folder(task) / "noise.safetensors"

    def video(self, task: Task) -> Path:
        return self.case_folder(task) / f"{task.arm.name}.mp4"

    def record(self, task: Task) -> Record:
        """A record that is missing, or was cut short by a power failure or a copy, is work still to do."""
        path, version = self.video(task).with_suffix(".json"), None
        try:
            data = json.loads(path.read_bytes())
            version = data["version"]
            return Record.from_dict(data)
        except (FileNotFoundError, *_MALFORMED):
            return Record()
        finally:
            _require_known(path, version)

    def save(self, task: Task, record: Record) -> None:
        write_versioned(self.video(task).with_suffix(".json"), asdict(record))

    def has_video(self, task: Task, record: Record) -> bool:
        return record.made is not None and file_hash(self.video(task)) == record.made.video
