"""Keeps each job's verdicts, frames and preview on disk, in a folder of its own.

The folders lie where ComfyUI serves nothing. A folder's name is random and only its user is told it, since a
browser fetches pictures and videos without saying whose it is.
"""

import json
import logging
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import folder_paths

from ....tsg_core.errors import TSGError
from ....tsg_core.files import write_whole
from ..jobs import Job
from ..users import User

VERSION = 1
MOST_JOBS, MOST_BYTES = 64, 1 << 30
_FILE = "record.json"
_MEDIA = re.compile(r"[0-9a-f]{32}/[0-9a-f_]+\.(?:jpg|mp4)")


@dataclass
class Record:
    name: str  # of its folder
    id: str  # of its job
    user: User
    workflows: list[str]  # its own, and those that were saved from that
    graph: Mapping[str, Any]
    notices: list[dict[str, Any]] = field(default_factory=list)


class Records:
    """The executor writes and the server reads, each on its own thread."""

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, threading.RLock()
        self._records: list[Record] = []  # the oldest first
        self.on_delete: Callable[[Collection[str]], None] = lambda jobs: None
        for folder in sorted(root.glob("*/"), key=lambda folder: folder.stat().st_mtime_ns):
            try:
                data = json.loads((folder / _FILE).read_bytes())
                if data.pop("version") <= VERSION:
                    self._records.append(Record(**{**data, "name": folder.name}))
            except (OSError, ValueError, LookupError, TypeError):  # a crash came before its first verdict
                shutil.rmtree(folder, ignore_errors=True)

    def folder_of(self, job: Job) -> Path:
        with self._lock:
            if not (record := self._of(job)):
                record = Record(secrets.token_hex(16), job.id, job.user, [str(job.workflow)], job.as_wired)
                self._records.append(record)
            (self._root / record.name).mkdir(parents=True, exist_ok=True)
            return self._root / record.name

    def _of(self, job: Job) -> Record | None:
        return next((record for record in self._records if record.id == job.id), None)

    def update(self, job: Job, notices: Callable[[], list[dict[str, Any]]]) -> None:
        """Nothing is kept of a job that has shown no take."""
        with self._lock:
            if record := self._of(job):
                record.notices = notices()
                self._write(record)

    def _write(self, record: Record) -> None:
        try:
            write_whole(
                self._root / record.name / _FILE,
                json.dumps({"version": VERSION, **asdict(record)}, default=str),
            )
        except TSGError as error:  # a full disk must not end the job
            logging.warning("TSG: A result will not outlast a restart: %s", error)

    def of_workflow(self, workflow: str, user: User) -> list[Record]:
        """The latest first."""
        with self._lock:
            return [
                each for each in reversed(self._records) if each.user == user and workflow in each.workflows
            ]

    def share(self, workflow: str, copy: str, user: User) -> None:
        with self._lock:
            for record in self.of_workflow(workflow, user):
                if copy not in record.workflows:
                    record.workflows = [*record.workflows[:1], *record.workflows[1:][-15:], copy]
                    self._write(record)

    def delete(self, which: Callable[[Record], bool]) -> None:
        with self._lock:
            gone = [record for record in self._records if which(record)]
            self._records = [record for record in self._records if record not in gone]
            for record in gone:
                shutil.rmtree(self._root / record.name, ignore_errors=True)
        self.on_delete({record.id for record in gone})

    def trim(self) -> None:
        """The latest job stays, whatever its size."""
        with self._lock:
            kept, size = {record.name for record in self._records[-1:]}, 0
            for record in reversed(self._records[-MOST_JOBS:]):
                with suppress(OSError):
                    size += sum(file.stat().st_size for file in (self._root / record.name).iterdir())
                kept |= {record.name} if size <= MOST_BYTES else set()
            self.delete(lambda record: record.name not in kept)

    def media(self, name: str) -> Path | None:
        return self._root / name if _MEDIA.fullmatch(name) else None


@cache
def records() -> Records:
    return Records(Path(folder_paths.get_system_user_directory("tsg"), "results"))
