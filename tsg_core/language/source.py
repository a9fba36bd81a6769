"""A spec's text, and the line and column of any place in it."""

import re
from bisect import bisect_right

from ..errors import Fix, SpecError
from ..logic.formula import Span

LINE_BREAKS = "\r\n\x0b\x0c\x85\u2028\u2029"
_LINE_BREAK = re.compile(f"\r\n|[{LINE_BREAKS}]")


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        # A byte-order mark is invisible, so it is no column.
        first = 1 if text.startswith("\ufeff") else 0
        self._starts = [first, *(found.end() for found in _LINE_BREAK.finditer(text))]

    def __getitem__(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def place(self, offset: int) -> tuple[int, int]:
        """Line and column, from 1."""
        line = max(bisect_right(self._starts, offset), 1)
        return line, max(offset - self._starts[line - 1], 0) + 1

    def error(self, span: Span, message: str, *fixes: Fix) -> SpecError:
        return SpecError(message, *self.place(span.start), max(span.end - span.start, 1), fixes)

    def span_of(self, error: SpecError) -> Span:
        start = self._starts[error.line - 1] + error.column - 1
        return Span(start, min(start + error.length, len(self.text)))


def shorten(text: str, limit: int = 60) -> str:
    """Users' text, made fit to quote in a one-line message."""
    text = "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
    return text if len(text) <= limit else text[: limit - 1] + "…"
