"""Reads text files however an editor saved them, and writes files whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from .errors import TSGError

MAX_TEXT_BYTES = 16 << 20
LEDGER = ".tsg-written.json"  # in each folder: the SHA-256 of every file that a command left there


def read_text(path: str | Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, with every line ending turned into a newline."""
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise TSGError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > max_bytes:
        raise TSGError(f"{path} is larger than the limit of {max_bytes:,} bytes. Is it the right file?")
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TSGError(
            f"{path}, line {line}: the file is not UTF-8 or UTF-16 text, and a legacy code page cannot be "
            "told from its bytes. Save it as UTF-8."
        ) from error


def write_whole(path: str | Path, data: str | bytes) -> None:
    """Replace a file in one step, so that a killed process never leaves half of it. Links are followed."""
    path, content = Path(path), data.encode("utf-8") if isinstance(data, str) else data
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{target.name[:40]}.{os.getpid()}.partial"
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
            path.write_bytes(content)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        with suppress(OSError):
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise TSGError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def require_writable(folder: Path) -> None:
    """Fail now rather than after minutes of work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise TSGError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from error


def file_hash(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


@contextmanager
def writing(paths: Iterable[str | Path], overwrite: bool = False) -> Iterator[None]:
    """Around work that writes these files. It first refuses any that exists and is not as tsg left it."""
    targets = {Path(path): Path(os.path.realpath(path)) for path in paths}
    if folders := list(filter(Path.is_dir, targets)):
        raise TSGError(f"{folders[0]} is a folder. Name a file.")
    if not overwrite and (foreign := [str(path) for path, target in targets.items() if _is_foreign(target)]):
        others = f" The same goes for {', '.join(foreign[1:])}." if foreign[1:] else ""
        raise TSGError(
            f"{foreign[0]} exists, and tsg did not write it or it has been edited since.{others} Write "
            "somewhere else, or replace it with --overwrite."
        )
    before = {target: _identity(target) for target in targets.values()}
    try:
        yield
    finally:
        written = [target for target in before if _identity(target) not in (None, before[target])]
        for folder in {target.parent for target in written}:
            files = _ledger(folder) | {
                path.name: file_hash(path) for path in written if path.parent == folder
            }
            write_whole(folder / LEDGER, json.dumps({"version": 1, "files": files}, indent=1) + "\n")


def _identity(path: Path) -> tuple[int, int] | None:
    """It changes when the file is written."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None


def _is_foreign(path: Path) -> bool:
    has_content = path.is_file() and path.stat().st_size > 0
    return has_content and _ledger(path.parent).get(path.name) != file_hash(path)


def _ledger(folder: Path) -> dict[str, str | None]:
    """A missing or damaged ledger lists nothing."""
    try:
        return dict(json.loads((folder / LEDGER).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}
