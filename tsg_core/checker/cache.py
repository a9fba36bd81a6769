"""Keeps labels by frame, description and labeller, so that a change of timing asks the model nothing."""

import contextlib
import hashlib
import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from ..errors import TSGError, require
from ..files import write_whole
from ..media.clip import Clip, digest_of
from .labels import Label, Labeller, Labels, Progress, Subject, Trace

_VERSION = 2


class Store(Protocol):
    def get(self, key: str) -> str | None: ...

    def put(self, key: str, entry: str) -> None: ...


class MemoryStore:
    """The entries used last."""

    def __init__(self, capacity: int = 20_000) -> None:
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
        platformdirs = require("platformdirs", "Storing labels")
        return cls(platformdirs.user_cache_path("tsg", appauthor=False) / "labels")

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
        digests = [digest_of([frame]) for frame in clip.frames]
        keys = {s: [_key(self.identity, digest, s, company) for digest in digests] for s in subjects}
        entries = {subject: [_decode(self.store.get(key)) for key in row] for subject, row in keys.items()}
        asked = [subject for subject in subjects if self.joint or None in entries[subject]]
        missing = [at for at in range(len(digests)) if any(entries[subject][at] is None for subject in asked)]
        if missing:
            fresh = self.inner.label(clip.at([clip.indices[at] for at in missing]), asked, progress)
            for subject, (number, at) in itertools.product(asked, enumerate(missing)):
                trace = fresh.traces[subject.name]
                probability = trace.probabilities[number] if trace.probabilities else None
                replies = list(fresh.replies[number]) if fresh.replies else []
                entries[subject][at] = entry = _Entry(
                    trace.labels[number], probability, trace.warning, replies
                )
                self.store.put(keys[subject][at], json.dumps(entry))
        found = {subject.name: [entry for entry in row if entry] for subject, row in entries.items()}
        all_replies = [entry.replies for entry in next(iter(found.values()), [])]
        return Labels(
            {name: _trace(row) for name, row in found.items()}, all_replies if any(all_replies) else ()
        )


def unwrapped(labeller: Labeller) -> Labeller:
    return labeller.inner if isinstance(labeller, CachedLabeller) else labeller


def remembered(
    store: Store, about: object, questions: Sequence[str], ask: Callable[[Sequence[str]], Sequence[float]]
) -> list[float]:
    """A number for each question. `ask` gets only those that the store lacks."""
    answers = {}
    for question in questions:
        with contextlib.suppress(ValueError):
            answers[question] = float(store.get(_key(about, question)) or "")
    if missing := [question for question in questions if question not in answers]:
        for question, answer in zip(missing, ask(missing), strict=True):
            answers[question] = answer
            store.put(_key(about, question), repr(answer))
    return [answers[question] for question in questions]


def _key(*parts: object) -> str:
    return hashlib.sha256(repr((_VERSION, *parts)).encode()).hexdigest()[:40]


class _Entry(NamedTuple):
    """One concept in one frame."""

    label: Label
    probability: float | None
    warning: str
    replies: list[str]


def _decode(text: str | None) -> _Entry | None:
    """A damaged entry counts as none."""
    try:
        return _Entry(*json.loads(text or ""))
    except (ValueError, TypeError):
        return None


def _trace(entries: Sequence[_Entry]) -> Trace:
    probabilities = tuple(entry.probability for entry in entries if entry.probability is not None)
    warning = next((entry.warning for entry in entries if entry.warning), "")
    return Trace(tuple(entry.label for entry in entries), probabilities or None, warning)
