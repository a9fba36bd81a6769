"""Reads text files however an editor saved them, and writes files whole or not at all."""

import codecs
import os
from pathlib import Path
from tempfile import TemporaryFile

from .errors import TSGError

MAX_TEXT_BYTES = 16 << 20
# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0::2].count(0), data[1::2].count(0)
    # UTF-16 without a mark has a zero byte in every ASCII character; a stray one is just a bad character.
    if even + odd > max(1, len(data) // 20):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"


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
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TSGError(
            f"{path}, line {line}: the file is not UTF-8 or UTF-16 text, and a legacy code page cannot be "
            "told from its bytes. Save it as UTF-8."
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: str | Path, data: str | bytes) -> None:
    """Replace a file in one step, so that a killed process never leaves half of it."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data.encode("utf-8") if isinstance(data, str) else data)
        partial.replace(path)
    except OSError as error:
        raise TSGError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def require_writable(folder: Path) -> None:
    """Fail now rather than after minutes of work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise TSGError(f"Cannot write in {folder}: {error.strerror}. Choose another --out.") from error
