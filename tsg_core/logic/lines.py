"""Reads one statement as a requirement."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import SpecError
from .concepts import Vocabulary
from .cursor import Cursor, spelling
from .expressions import FormulaParser
from .forms import FORMS
from .formula import Formula, Span
from .lexer import Token
from .limits import MAX_LINE_WORDS, MAX_WORDS
from .meanings import Plain
from .plain import after_formula, in_words, trimmed
from .source import Source
from .statements import sentence_time


@dataclass(frozen=True)
class Requirement:
    formula: Formula
    plain: Plain | None
    source: str
    line: int
    span: Span = field(repr=False)


def requirement(source: Source, tokens: Sequence[Token], meaning: Plain | Formula) -> Requirement:
    span = Span(tokens[0].span.start, tokens[-1].span.end)
    line, _ = source.place(span.start)
    if isinstance(meaning, Plain):
        return Requirement(FORMS[meaning.form].expand(meaning), meaning, source[span], line, span)
    return Requirement(meaning, None, source[span], line, span)


def _as_formula(cursor: Cursor, vocabulary: Vocabulary) -> Plain | Formula:
    parser = FormulaParser(cursor, vocabulary)
    formula = parser.formula()
    plain = after_formula(cursor, parser, formula)
    if cursor.peek().kind != "end":
        if spelling(cursor.peek(-1)) in ("at", "before", "after", "from", "between", "to"):
            raise cursor.expected(
                "a time", "Write seconds (2.5s), a range (2-4s) or a part (the first half)."
            )
        raise cursor.expected("the end of the line", parser.leftover_fix())
    return plain or formula


class LineReader:
    """Reads the lines of one spec."""

    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self._source = source
        self._vocabulary = vocabulary
        self._words_left = MAX_WORDS

    def read(self, tokens: Sequence[Token]) -> Plain | Formula:
        """A formula with one-word names if it is one, and else a form of the table."""
        known = len(self._vocabulary)
        try:
            return _as_formula(Cursor(self._source, tokens), self._vocabulary)
        except SpecError:
            if len(tokens) > MAX_LINE_WORDS:
                raise
        self._vocabulary.keep(known)
        self._words_left -= len(tokens)
        if self._words_left < 0:
            message = f"The limit is {MAX_WORDS:,} words in plain-word lines. Use fewer lines."
            raise self._source.error(tokens[0].span, message)
        return self._in_words(trimmed(tokens))

    def _in_words(self, tokens: Sequence[Token]) -> Plain | Formula:
        if plain := in_words(Cursor(self._source, tokens), self._vocabulary):
            return plain
        if sentence_time(cursor := Cursor(self._source, tokens)) and cursor.peek().kind == "end":
            raise cursor.expected("what happens then", "Write it after the time: 0-2s: a baker kneads dough")
        return _as_formula(Cursor(self._source, tokens), self._vocabulary)
