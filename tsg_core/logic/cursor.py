"""Groups tokens into statements and steps through one."""

from collections.abc import Iterator, Sequence

from ..errors import SpecError
from .formula import Span
from .lexer import Token
from .source import Source, shorten

_OPERATORS = {"!", "&", "|", "->", "X", "G", "F", "U", "hold", ",", "="}
_TIME_MARKS = {"number", "%"}


def _matched_brackets(tokens: Sequence[Token]) -> set[int]:
    """Brackets that pair up. Only these join lines, so that one unclosed bracket spoils only its own."""
    matched, opened = set(), []
    for index, token in enumerate(tokens):
        if token.kind in ("(", "["):
            opened.append(index)
        elif token.kind in (")", "]") and opened:
            matched |= {opened.pop(), index}
    return matched


def _continues(statement: Sequence[Token]) -> bool:
    last = statement[-1]
    if last.kind in (")", "]"):  # an operator's interval, if a time comes just before
        return any(token.kind in _TIME_MARKS for token in statement[-3:-1])
    joining_word = last.kind == "word" and last.text.lower() in ("then", "as") and len(statement) > 1
    return joining_word or last.kind in _OPERATORS


def statements(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """A statement ends with its line, unless a bracket is open or an operator trails."""
    matched = _matched_brackets(tokens)
    statement: list[Token] = []
    depth = 0
    for index, token in enumerate(tokens):
        if index in matched:
            depth += 1 if token.kind in ("(", "[") else -1
        if token.kind not in ("newline", "comment"):
            statement.append(token)
        elif statement and not depth and not _continues(statement):
            yield statement
            statement = []
    if statement:
        yield statement


class Cursor:
    def __init__(self, source: Source, tokens: Sequence[Token]) -> None:
        self.source = source
        self._tokens = tokens
        self._index = 0
        end = tokens[-1].span.end
        self._end = Token("end", "", Span(end, end))

    def peek(self, ahead: int = 0) -> Token:
        index = self._index + ahead
        return self._tokens[index] if 0 <= index < len(self._tokens) else self._end

    def word(self, ahead: int = 0) -> str:
        """The lower-case word there, or an empty string."""
        token = self.peek(ahead)
        return token.text.lower() if token.kind == "word" else ""

    def take(self) -> Token:
        token = self.peek()
        self._index += 1
        return token

    def accept(self, *kinds: str) -> Token | None:
        return self.take() if self.peek().kind in kinds else None

    def accept_word(self, *words: str) -> Token | None:
        return self.take() if self.word() in words else None

    def since(self, first: Token) -> Span:
        """From `first` to the last token taken."""
        return Span(first.span.start, self.peek(-1).span.end)

    def error(self, span: Span, message: str) -> SpecError:
        return self.source.error(span, message)

    def expected(self, what: str, fix: str) -> SpecError:
        token = self.peek()
        if token.kind == "unclosed":
            return self.error(token.span, "This quote is never closed. Add the closing quote on this line.")
        if token.kind == "stray":
            shown = f"`{token.text}`" if token.text.isprintable() else f"U+{ord(token.text):04X}"
            fix = "Remove it, or put the name that holds it in quotes."
            return self.error(token.span, f"The character {shown} means nothing here. {fix}")
        found = "the line ends" if token.kind == "end" else f"found `{shorten(self.source[token.span])}`"
        return self.error(token.span, f"Expected {what}, but {found}. {fix}")
