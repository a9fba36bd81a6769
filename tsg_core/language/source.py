"""A spec's text with its prompt, and the line and column of any place in it."""

import re
from bisect import bisect_right

from ..errors import Fix, SpecError
from ..logic.formula import Span

LINE_BREAKS = "\r\n\x0b\x0c\x85\u2028\u2029"
_LINE_BREAK = re.compile(f"\r\n|[{LINE_BREAKS}]")


class Source:
    """The prompt follows the spec's own text, after a line break, so that an offset can point into either."""

    def __init__(self, text: str, prompt: str = "") -> None:
        self.text = f"{text}\n{prompt}" if prompt else text
        self.prompt_start = len(text) + 1
        # A byte-order mark is invisible, so it is no column.
        first = 1 if text.startswith("\ufeff") else 0
        self._starts = [first, *(found.end() for found in _LINE_BREAK.finditer(text))]
        self._prompt_starts = [
            self.prompt_start + at for at in (0, *(f.end() for f in _LINE_BREAK.finditer(prompt)))
        ]

    def __getitem__(self, span: Span) -> str:
        return self.text[span.start : span.end]

    @property
    def lines(self) -> int:
        """Of the spec's own text."""
        return len(self._starts)

    def in_prompt(self, span: Span) -> bool:
        return span.start >= self.prompt_start

    def of_prompt(self, span: Span) -> Span:
        """Where a span of the prompt lies here."""
        return Span(span.start + self.prompt_start, span.end + self.prompt_start)

    def place(self, offset: int) -> tuple[int, int]:
        """Line and column, from 1, in the spec or in the prompt."""
        starts = self._prompt_starts if offset >= self.prompt_start else self._starts
        line = max(bisect_right(starts, offset), 1)
        return line, max(offset - starts[line - 1], 0) + 1

    def error(self, span: Span, message: str, *fixes: Fix) -> SpecError:
        length = max(span.end - span.start, 1)
        return SpecError(message, *self.place(span.start), length, fixes, self.in_prompt(span))

    def span_of(self, error: SpecError) -> Span:
        start = (self._prompt_starts if error.in_prompt else self._starts)[error.line - 1] + error.column - 1
        return Span(
            start, min(start + error.length, len(self.text) if error.in_prompt else self.prompt_start - 1)
        )


def shorten(text: str, limit: int = 60) -> str:
    """Users' text, made fit to quote in a one-line message."""
    text = "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
    return text if len(text) <= limit else text[: limit - 1] + "…"
