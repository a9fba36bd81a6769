"""Reads the spec file that a command was given."""

from pathlib import Path

from ..files import read_text
from ..language.limits import MAX_CHARACTERS

_BYTES_PER_CHARACTER = 4  # the most that any Unicode encoding takes


def read_spec_text(path: str | Path) -> str:
    return read_text(path, max_bytes=(MAX_CHARACTERS + 1) * _BYTES_PER_CHARACTER)
