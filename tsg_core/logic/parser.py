"""Parses a whole spec, line by line, so that one bad line does not hide the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..errors import SpecError
from .concepts import Concept, Vocabulary
from .cursor import Cursor, statements
from .expressions import FormulaParser
from .formula import Formula, Span
from .lexer import Token, tokenize
from .limits import MAX_CHARACTERS
from .plain import Plain, expand, parse_plain
from .source import Source


@dataclass(frozen=True)
class Requirement:
    formula: Formula
    plain: Plain | None
    source: str
    line: int
    span: Span = field(repr=False)


@dataclass(frozen=True)
class Parsed:
    source: Source
    tokens: tuple[Token, ...]
    requirements: tuple[Requirement, ...]  # the lines that parsed
    vocabulary: Mapping[str, Concept]
    errors: tuple[SpecError, ...]


def _requirement(cursor: Cursor, vocabulary: Vocabulary) -> Requirement:
    first = cursor.peek()
    parser = FormulaParser(cursor, vocabulary)
    formula = parser.formula()
    plain = parse_plain(cursor, parser, formula)
    if cursor.peek().kind != "end":
        raise cursor.expected("the end of the line", parser.leftover_fix())
    span = cursor.since(first)
    line, _ = cursor.source.place(span.start)
    return Requirement(expand(plain) if plain else formula, plain, cursor.source[span], line, span)


def _too_long(cause: str) -> Parsed:
    error = SpecError(f"{cause}, and the limit is {MAX_CHARACTERS:,} characters. Shorten it.")
    return Parsed(Source(""), (), (), {}, (error,))


def parse(text: str) -> Parsed:
    """Collects errors instead of raising them."""
    if len(text) > MAX_CHARACTERS:
        return _too_long(f"The spec has {len(text):,} characters")
    source, tokens, vocabulary = Source(text), tokenize(text), Vocabulary()
    cursors = [Cursor(source, statement) for statement in statements(tokens)]
    requirements, errors, room = [], [], MAX_CHARACTERS
    # Declarations go first, so that a `let` may stand below its uses.
    for cursor in sorted(cursors, key=lambda cursor: cursor.word() != "let"):
        try:
            if cursor.word() == "let":
                vocabulary.declare(cursor)
            else:
                requirements.append(line := _requirement(cursor, vocabulary))
                room -= len(line.source) * (len(line.plain.subjects) if line.plain else 1)
        except SpecError as error:
            errors.append(error.with_traceback(None))
        if room < 0:
            return _too_long("The spec is too long once each `then` line is counted for each of its phases")
    if not requirements and not errors:
        errors.append(SpecError("The spec has no requirement. Write one, such as: cat appears at 2s"))
    errors.sort(key=lambda error: (error.line, error.column))
    return Parsed(source, tuple(tokens), tuple(requirements), vocabulary.concepts, tuple(errors))
