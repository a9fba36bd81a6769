"""Keeps labels by frames, description and labeller, so that a change of timing asks the model nothing."""

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..errors import TSGError
from ..files import write_whole
from ..media.clip import Clip
from .labels import Labeller, Labels, Progress, Subject, Trace

_VERSION = 1


class Store(Protocol):
    def get(self, key: str) -> str | None: ...

    def put(self, key: str, entry: str) -> None: ...


class MemoryStore:
    """The entries used last."""

    def __init__(self, capacity: int = 1024) -> None:
        self._capacity = capacity
        self._entries: dict[str, str] = {}

    def get(self, key: str) -> str | None:
        entry = self._entries.pop(key, None)
        if entry is not None:
            self._entries[key] = entry
        return entry

    def put(self, key: str, entry: str) -> None:
        self._entries[key] = entry
        if len(self._entries) > self._capacity:
            del self._entries[next(iter(self._entries))]


@dataclass(frozen=True)
class FolderStore:
    """One small file an entry. A folder that cannot be used only costs time."""

    folder: Path

    @classmethod
    def of_user(cls) -> "FolderStore":
        base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
        return cls(Path(base, "tsg", "labels"))

    def get(self, key: str) -> str | None:
        try:
            return (self.folder / f"{key}.json").read_text(encoding="utf-8", errors="replace")
        except OSError:
            return None

    def put(self, key: str, entry: str) -> None:
        with contextlib.suppress(TSGError):
            write_whole(self.folder / f"{key}.json", entry)


@dataclass(frozen=True)
class CachedLabeller:
    """A labeller that asks another only about what the store lacks."""

    inner: Labeller
    store: Store

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def identity(self) -> str | None:
        return self.inner.identity

    @property
    def joint(self) -> bool:
        return self.inner.joint

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        if self.identity is None:
            return self.inner.label(clip, subjects, progress)
        company = sorted(subjects) if self.joint else []
        keys = {subject: self._key(clip, subject, company) for subject in subjects}
        entries = {subject: _decode(self.store.get(key)) for subject, key in keys.items()}
        missing = [subject for subject, entry in entries.items() if entry is None]
        if missing:
            asked = subjects if self.joint else missing
            fresh = self.inner.label(clip, asked, progress)
            for subject in asked:
                trace = fresh.traces[subject.name]
                entries[subject] = trace, fresh.replies
                self.store.put(keys[subject], json.dumps({**vars(trace), "replies": fresh.replies}))
        found = {subject.name: entry for subject, entry in entries.items() if entry}
        replies = next((replies for _, replies in found.values()), ())
        return Labels({name: trace for name, (trace, _) in found.items()}, replies)

    def _key(self, clip: Clip, subject: Subject, company: Sequence[Subject]) -> str:
        parts = (_VERSION, self.identity, clip.digest, subject, company)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]


def _decode(entry: str | None) -> tuple[Trace, Sequence[Sequence[str]]] | None:
    """A damaged entry counts as none."""
    try:
        data = json.loads(entry or "")
        probabilities = data["probabilities"] and tuple(data["probabilities"])
        return Trace(tuple(data["labels"]), probabilities, data["warning"]), data["replies"]
    except (ValueError, KeyError, TypeError):
        return None
