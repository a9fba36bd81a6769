"""What every benchmark keeps in its folder: versioned JSON, written whole by one process at a time."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from tsg_core.errors import TSGError
from tsg_core.files import read_text, write_whole

VERSION = 1
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_MAX_BYTES = 1 << 28

Stored = TypeVar("Stored")


class Damaged(TSGError):
    """A stored file that cannot be read as what it should be."""


def versioned(data: Mapping[str, Any]) -> str:
    return json.dumps({"version": VERSION, **data}, indent=1) + "\n"


def write_versioned(path: Path, data: Mapping[str, Any]) -> None:
    write_whole(path, versioned(data))


def read_versioned(path: Path, build: Callable[[Any], Stored], advice: str = "") -> Stored:
    """What `build` makes of the file's JSON. `advice` says what to do with a damaged file."""
    try:
        data = json.loads(read_text(path, _MAX_BYTES))
        if data["version"] <= VERSION:
            return build(data)
    except MALFORMED as error:
        raise Damaged(f"{path} is damaged ({type(error).__name__}: {error}). {advice}") from error
    raise TSGError(
        f"{path} has format version {data['version']}, and this tsg reads up to {VERSION}. Update tsg."
    )


def require_own_folder(folder: Path, *ours: str) -> None:
    """A run takes a folder of its own: an empty one, or one with a file that matches `ours`."""
    if any(folder.glob("[!.]*")) and not any(any(folder.glob(name)) for name in ours):
        raise TSGError(f"{folder} holds other files. Choose a new or empty folder for --out.")


def require_same(before: Mapping[str, object], now: Mapping[str, object]) -> None:
    """Results under different settings must never be pooled."""
    for fact, value in now.items():
        if before.get(fact, value) != value:
            raise TSGError(
                f"This folder holds a run in which {fact} is {before[fact]!r}, not {value!r}. "
                "Repeat its settings to resume it, or choose another --out."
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
