"""Reads the statements of one spec as requirements."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..errors import SpecError
from ..logic.formula import Constraint, Formula, Span
from .concepts import Vocabulary
from .cursor import Cursor, spelling
from .expressions import FormulaParser
from .forms import FORMS
from .lexer import Token
from .limits import MAX_LINE_WORDS, MAX_SENTENCES, MAX_WORDS
from .meanings import Plain
from .plain import after_formula, in_words, trimmed
from .sentences import parse_sentence, settled
from .source import Source
from .statements import sentence_time


@dataclass(frozen=True)
class Requirement(Constraint):
    plain: Plain | None
    source: str
    span: Span = field(repr=False)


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


def _turn(statement: Sequence[Token]) -> int:
    if statement[-1].kind == "sentence":
        return 1
    return 0 if statement[0].kind == "word" and statement[0].text.lower() == "let" else 2


def in_reading_order(statements: Iterable[list[Token]]) -> list[list[Token]]:
    """Declarations go first and sentences next, so that either may stand below the lines that name it."""
    return sorted(statements, key=_turn)


class Reader:
    """Reads the statements of one spec."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.vocabulary = self._vocabulary = Vocabulary()
        self.size = 0  # in characters, with a line counted once for each of its phases or visits
        self._words_left = MAX_WORDS
        self._lines: list[Requirement] = []
        self._sentences: list[tuple[Sequence[Token], Plain]] = []

    def read(self, statement: Sequence[Token]) -> None:
        cursor = Cursor(self._source, statement)
        if _turn(statement) == 0:
            self.vocabulary.declare(cursor)
        elif _turn(statement) == 2:
            self._lines.append(line := self._requirement(statement, self._meaning(statement)))
            self.size += len(line.source) * (len(line.plain.subjects) * line.plain.count if line.plain else 1)
        elif len(self._sentences) < MAX_SENTENCES:
            self._sentences.append((statement, parse_sentence(cursor, self.vocabulary)))
        else:
            raise cursor.error(statement[0].span, f"The limit is {MAX_SENTENCES} timed sentences. Use fewer.")

    def requirements(self) -> tuple[Requirement, ...]:
        """In the order of the text."""
        plains = settled([plain for _, plain in self._sentences])
        sentences = map(self._requirement, (statement for statement, _ in self._sentences), plains)
        return tuple(sorted([*self._lines, *sentences], key=lambda line: line.span))

    def _requirement(self, tokens: Sequence[Token], meaning: Plain | Formula) -> Requirement:
        span = Span(tokens[0].span.start, tokens[-1].span.end)
        line, text = self._source.place(span.start)[0], self._source[span]
        if isinstance(meaning, Plain):
            return Requirement(FORMS[meaning.form].expand(meaning), line, meaning, text, span)
        return Requirement(meaning, line, None, text, span)

    def _meaning(self, tokens: Sequence[Token]) -> Plain | Formula:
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
