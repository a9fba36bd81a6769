"""Parses a whole spec, line by line, so that one bad line does not hide the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..errors import SpecError
from .concepts import Concept, Vocabulary
from .cursor import Cursor
from .lexer import Token, tokenize
from .limits import MAX_CHARACTERS, MAX_ERRORS, MAX_SENTENCES
from .lines import LineReader, Requirement, requirement
from .meanings import Plain
from .repairs import with_fixes
from .sentences import parse_sentence, settled
from .source import Source
from .statements import statements, with_sentences

__all__ = ["Parsed", "Requirement", "parse"]
_ERRORS_WITH_FIXES = 10  # each fix is tried out, which takes time


@dataclass(frozen=True)
class Parsed:
    source: Source
    tokens: tuple[Token, ...]
    requirements: tuple[Requirement, ...]  # the lines that parsed
    vocabulary: Mapping[str, Concept]
    errors: tuple[SpecError, ...]


def _too_long(cause: str) -> Parsed:
    error = SpecError(f"{cause}, and the limit is {MAX_CHARACTERS:,} characters. Shorten it.")
    return Parsed(Source(""), (), (), {}, (error,))


def _turn(statement: Sequence[Token]) -> int:
    """Declarations go first and sentences next, so that either may stand below the lines that name it."""
    if statement[-1].kind == "sentence":
        return 1
    return 0 if statement[0].kind == "word" and statement[0].text.lower() == "let" else 2


def _repeats(plain: Plain | None) -> int:
    return len(plain.subjects) * plain.count if plain else 1


def parse(text: str) -> Parsed:
    """Collects errors instead of raising them."""
    if len(text) > MAX_CHARACTERS:
        return _too_long(f"The spec has {len(text):,} characters")
    source, vocabulary = Source(text), Vocabulary()
    tokens = with_sentences(source, tokenize(text))
    requirements: list[Requirement] = []
    sentences: list[tuple[list[Token], Plain]] = []
    errors: list[SpecError] = []
    reader = LineReader(source, vocabulary)
    room = MAX_CHARACTERS
    for statement in sorted(statements(tokens), key=_turn):
        try:
            if _turn(statement) == 0:
                vocabulary.declare(Cursor(source, statement))
            elif _turn(statement) == 2:
                requirements.append(line := requirement(source, statement, reader.read(statement)))
                room -= len(line.source) * _repeats(line.plain)
            elif len(sentences) < MAX_SENTENCES:
                sentences.append((statement, parse_sentence(Cursor(source, statement), vocabulary)))
            else:
                raise source.error(
                    statement[0].span, f"The limit is {MAX_SENTENCES} timed sentences. Use fewer."
                )
        except SpecError as error:
            helped = with_fixes(source, statement, error) if len(errors) < _ERRORS_WITH_FIXES else error
            errors.append(helped.with_traceback(None))
        if room < 0:
            return _too_long(
                "The spec is too long once each line is counted for each of its phases or visits"
            )
        if len(errors) == MAX_ERRORS:
            break
    for (statement, _), plain in zip(sentences, settled([plain for _, plain in sentences]), strict=True):
        requirements.append(requirement(source, statement, plain))
    if not requirements and not errors:
        errors.append(SpecError("The spec has no requirement. Write one, such as: cat appears at 2s"))
    requirements.sort(key=lambda line: line.span)
    errors.sort(key=lambda error: (error.line, error.column))
    return Parsed(source, tuple(tokens), tuple(requirements), vocabulary.concepts, tuple(errors))
