"""Reads the statements of one spec as requirements."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..logic.formula import Atom, Formula, Span
from .beats.reader import Beat
from .concepts import Vocabulary
from .cursor import Cursor
from .forms import SENTENCE
from .grammar import read_line
from .lexer import Token
from .limits import MAX_SENTENCES
from .plain import Plain, Requirement
from .sentences import parse_sentence, sentence_time, settled
from .source import Source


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
        self.vocabulary = Vocabulary()
        self.size = 0  # in characters, with a line counted once for each of its phases or visits
        self._lines: list[Requirement] = []
        self._sentences: list[tuple[Sequence[Token], Plain]] = []
        self._beats: list[tuple[Span, Plain]] = []

    def read(self, statement: Sequence[Token]) -> None:
        cursor = Cursor(self._source, statement)
        if _turn(statement) == 0:
            self.vocabulary.declare(cursor)
        elif _turn(statement) == 2:
            self._lines.append(line := self._requirement(statement, self._meaning(statement)))
            self.size += len(line.source) * (len(line.plain.subjects) * line.plain.count if line.plain else 1)
        elif len(self._sentences) + len(self._beats) < MAX_SENTENCES:
            self._sentences.append((statement, parse_sentence(cursor, self.vocabulary)))
        else:
            raise cursor.error(statement[0].span, f"The limit is {MAX_SENTENCES} timed sentences. Use fewer.")

    def read_beat(self, beat: Beat) -> None:
        """A beat is a timed sentence that stands in the prompt."""
        token = Token("sentence", beat.text, self._source.of_prompt(beat.span))
        name = self.vocabulary.use_sentence(Cursor(self._source, [token]), token, len(self._beats))
        head = self._source.of_prompt(beat.marker.head)
        low, high = (
            replace(each, digits=self._source.of_prompt(each.digits)) if each.digits else each
            for each in (beat.interval.low, beat.interval.high)
        )
        interval = replace(beat.interval, low=low, high=high, span=head)
        plain = Plain(SENTENCE, (Atom(name, span=token.span),), (interval,))
        self._beats.append((Span(head.start, token.span.end), plain))

    def requirements(self) -> tuple[Requirement, ...]:
        """In the order of the text, and then the beats."""
        plains = settled([plain for _, plain in (*self._sentences, *self._beats)])
        sentences = map(self._requirement, (statement for statement, _ in self._sentences), plains)
        beats = (
            Requirement(plain.formula, self._source.lines + number, plain, self._source[span], span, number)
            for number, ((span, _), plain) in enumerate(
                zip(self._beats, plains[len(self._sentences) :], strict=True), 1
            )
        )
        return (*sorted([*self._lines, *sentences], key=lambda line: line.span), *beats)

    def _requirement(self, tokens: Sequence[Token], meaning: Plain | Formula) -> Requirement:
        span = Span(tokens[0].span.start, tokens[-1].span.end)
        line, text = self._source.place(span.start)[0], self._source[span]
        if isinstance(meaning, Plain):
            return Requirement(meaning.formula, line, meaning, text, span, spread=meaning.spread)
        return Requirement(meaning, line, None, text, span)

    def _meaning(self, tokens: Sequence[Token]) -> Plain | Formula:
        cursor = Cursor(self._source, tokens)
        if sentence_time(cursor) and cursor.peek().kind == "end" and tokens[0].kind != "word":
            raise cursor.expected("what happens then", "Write it after the time: 0-2s: a baker kneads dough")
        return read_line(self._source, tokens, self.vocabulary)
