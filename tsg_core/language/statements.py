"""Groups tokens into statements, and sets the free text of timed sentences apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ..errors import SpecError
from ..logic.formula import Span
from .cursor import Cursor, spelling
from .lexer import Token
from .source import Source
from .whens import When, parse_when

TEMPORAL = {"X", "G", "F", "U", "hold"}
_OPERATORS = {"!", "&", "|", "->", ",", "=", *TEMPORAL}
_TIME_MARKS = {"number", "%"}
_AFTER_A_RANGE = {":", "-", ",", "->", "=", "|"}
_REACH = 32  # tokens from an operator to the end of its times, at the most


def is_temporal(token: Token) -> bool:
    return token.kind in TEMPORAL or (token.kind == "word" and token.text.lower() in ("x", "g", "f", "u"))


def is_bullet(token: Token) -> bool:
    """`-`, `*` or `1.`, as in a pasted list."""
    numbered = token.kind == "number" and token.text.endswith(".")
    return numbered or (token.kind != "string" and token.text in ("-", "*", "•", "·"))


def _continues(statement: Sequence[Token]) -> bool:
    last, earlier = statement[-1], statement[-_REACH:-1]
    # With no operator of time before them, `bus always` and `bus (2-4s)` are whole lines.
    is_formula = any(map(is_temporal, earlier))
    if last.kind in (")", "]"):  # an operator's interval, if a time comes just before
        return is_formula and any(token.kind in _TIME_MARKS for token in statement[-3:-1])
    if last.kind in ("G", "F", "!") and earlier and not is_formula:
        previous = earlier[-1]
        return previous.kind not in ("word", "string", ")") or previous.text.lower() in ("no", "then")
    joining_word = last.kind == "word" and last.text.lower() in ("then", "as") and len(statement) > 1
    return joining_word or last.kind in _OPERATORS


def sentence_time(cursor: Cursor) -> When | None:
    """Takes the range that opens a timed sentence, with the marks around it."""
    while is_bullet(cursor.peek()):
        cursor.take()
    start = cursor.index
    found = parse_when(cursor)
    if found and cursor.tokens[start].kind in ("(", "["):  # the brackets stay when the range is dragged
        inside = Span(cursor.tokens[start + 1].span.start, cursor.peek(-2).span.end)
        found = When(found.kind, replace(found.interval, span=inside))
    elif not found and cursor.accept("(", "["):  # (0-2s: a baker kneads dough)
        found = parse_when(cursor)
    written = cursor.tokens[start : cursor.index]
    marks: list[str] = []
    while spelling(cursor.peek()) == "*" or (":" not in marks and cursor.peek().kind in _AFTER_A_RANGE):
        marks.append(cursor.take().kind)
    if not found or found.kind not in ("span", "all", "in", "edge", "whole"):
        return None
    # Without a colon, `start -> end` and `always dog` are formulas.
    no_formula = any(t.kind == "number" for t in written) or any(
        a.kind == b.kind == "word" for a, b in pairwise(written)
    )
    return found if ":" in marks or (no_formula and found.kind != "whole") else None


def as_sentence(source: Source, line: Sequence[Token]) -> list[Token] | None:
    """The line with its free text as one token, if it starts with a time range."""
    cursor = Cursor(source, line)
    try:
        if not sentence_time(cursor) or cursor.peek().kind == "end":
            return None
    except SpecError:  # reported when the line is parsed
        return None
    head, start = line[: cursor.index], cursor.peek().span.start
    text = source.text[start : line[-1].span.end].rstrip()
    unclosed = sum((token.kind in ("(", "[")) - (token.kind in (")", "]")) for token in head)
    if unclosed:
        if text[-1] not in ")]）】":
            return None
        text = text[:-1].rstrip()
    return [*head, Token("sentence", text, Span(start, start + len(text)))]


def lines(tokens: Sequence[Token]) -> Iterator[tuple[list[Token], list[Token]]]:
    """Each line's tokens, and its line break."""
    line: list[Token] = []
    for token in tokens:
        if token.kind == "newline":
            yield line, [token]
            line = []
        else:
            line.append(token)
    yield line, []


def with_sentences(source: Source, tokens: Sequence[Token]) -> list[Token]:
    marked: list[Token] = []
    above: list[Token] = []
    for line, line_break in lines(tokens):
        # After `G` or `G[`, a range at the start of a line is that operator's interval.
        opened = above and (above[-1].kind == "(" or any(token.kind == "[" for token in above[-2:]))
        awaited = opened or (above and is_temporal(above[-1]) and _continues(above))
        sentence = as_sentence(source, line) if line and not awaited else None
        marked += (sentence or line) + line_break
        above = [token for token in sentence or line if token.kind != "comment"] or above
    return marked


def _matched_brackets(tokens: Sequence[Token]) -> set[int]:
    """Brackets that pair up. Only these join lines, so that one unclosed bracket spoils only its own."""
    matched, opened = set(), []
    for index, token in enumerate(tokens):
        if token.kind in ("(", "["):
            opened.append(index)
        elif token.kind in (")", "]") and opened:
            matched |= {opened.pop(), index}
        elif token.kind == "sentence":
            opened.clear()
    return matched


def statements(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """A statement ends with its line, unless a bracket is open or an operator trails."""
    matched = _matched_brackets(tokens)
    statement: list[Token] = []
    depth = line_start = 0
    for index, token in enumerate(tokens):
        if index in matched:
            depth += 1 if token.kind in ("(", "[") else -1
        if token.kind == "sentence" and line_start:  # it continues nothing
            yield statement[:line_start]
            statement = statement[line_start:]
        if token.kind not in ("newline", "comment"):
            statement.append(token)
            continue
        if statement and (statement[-1].kind == "sentence" or not (depth or _continues(statement))):
            yield statement
            statement, depth = [], 0
        line_start = len(statement)
    if statement:
        yield statement
