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
from .limits import MAX_LINE_WORDS
from .meanings import Plain
from .plain import after_formula, in_words, trimmed
from .source import Source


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


def read_line(source: Source, tokens: Sequence[Token], vocabulary: Vocabulary) -> Plain | Formula:
    """A formula with one-word names if it is one, and else a form of the table."""
    known = len(vocabulary)
    try:
        return _as_formula(Cursor(source, tokens), vocabulary)
    except SpecError:
        if len(tokens) > MAX_LINE_WORDS:
            raise
    vocabulary.keep(known)
    tokens = trimmed(tokens)
    return in_words(Cursor(source, tokens), vocabulary) or _as_formula(Cursor(source, tokens), vocabulary)
