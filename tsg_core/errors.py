"""Errors that a user can act on. Each message gives the cause and the fix."""

import importlib
from types import ModuleType
from typing import NamedTuple


class TSGError(ValueError):
    """Bad input or a setup that cannot work. The command prints it and exits with 2."""


class Change(NamedTuple):
    """Puts `text` in place of what lies between two offsets, in code points."""

    start: int
    end: int
    text: str


class Fix(NamedTuple):
    """An edit of a spec's text. If it gives a `prompt`, that takes the place of the spec's prompt."""

    label: str
    edits: tuple[Change, ...] = ()
    prompt: str | None = None

    def apply(self, text: str) -> str:
        for start, end, replacement in sorted(self.edits, reverse=True):
            text = text[:start] + replacement + text[end:]
        return text


class SpecError(TSGError):
    """A fault in a spec or in its prompt, at a line and column counted from 1."""

    def __init__(
        self,
        message: str,
        line: int = 1,
        column: int = 1,
        length: int = 1,
        fixes: tuple[Fix, ...] = (),
        in_prompt: bool = False,
    ) -> None:
        super().__init__(message, line, column, length, fixes, in_prompt)
        self.fixes = fixes
        self.message = message
        self.line = line
        self.column = column
        self.length = length
        self.in_prompt = in_prompt

    def saying(self, message: str, fixes: tuple[Fix, ...] = ()) -> "SpecError":
        """Another error at the same place."""
        return SpecError(message, self.line, self.column, self.length, fixes, self.in_prompt)

    def __str__(self) -> str:
        return f"{'prompt, ' * self.in_prompt}line {self.line}, column {self.column}: {self.message}"


def require(module: str, purpose: str, package: str | None = None) -> ModuleType:
    """Import an optional module, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise TSGError(
            f"{purpose} needs the package {package}, which could not be imported ({error}). "
            f"Install it in the same Python with: python -m pip install {package}"
        ) from error
