"""Groups a line's tokens into the words that wordings are matched against."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .cursor import Cursor, spelling
from .expressions import PLAIN_WORDS
from .lexer import Token
from .names import is_negation
from .statements import is_temporal
from .times import starts_interval
from .whens import TIME_WORDS, When, parse_when
from .wordings import pattern

_OPAQUE = "_"  # a word that can only be part of a subject
_OPENERS = ("only", "then", "followed", "keep", "show", "reveal")
_BEFORE_AN_OPERAND = ("!", "&", "|", "->", "(", "X", "G", "F", "U", "hold")
_AFTER_AN_OPERAND = ("&", "|", "->", "U", "end")


@dataclass(frozen=True)
class Word:
    """A token, all the tokens of one time, or all those in a pair of brackets."""

    text: str
    tokens: Sequence[Token]
    when: When | None = None


def tokens_of(words: Iterable[Word]) -> list[Token]:
    return [token for word in words for token in word.tokens]


class Line:
    """Words, as the text that wordings are matched against."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.text = "".join(f"{word.text} " for word in words)

    def between(self, start: int, end: int) -> Sequence[Word]:
        return self.words[self.text.count(" ", 0, start) : self.text.count(" ", 0, end)]

    def group(self, found: re.Match[str], name: str) -> Sequence[Word]:
        return self.between(*found.span(name)) if found.groupdict().get(name) else []

    def split(self, joiner: str) -> list[Sequence[Word]]:
        """The parts between joiners. Once there is a joiner, a comma is one too."""
        own, other = pattern(joiner).pattern, pattern("THEN|,").pattern
        cuts = list(re.finditer(f"(?<= )(?:({own})|{other})", self.text))
        if not any(cut[1] for cut in cuts):
            return []
        edges = [0, *(edge for cut in cuts for edge in cut.span()), len(self.text)]
        return [self.between(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _bracketed(cursor: Cursor, start: int) -> int:
    """How far ahead the bracket that opens at `start` has closed, or the line has ended."""
    depth, end = 1, start + 1
    while depth and (kind := cursor.peek(end).kind) != "end":
        depth += (kind in ("(", "[")) - (kind in (")", "]"))
        end += 1
    return end


def _operator(cursor: Cursor) -> int:
    """How many tokens from here are an operator of time with its own interval or duration, if it has them."""
    if not is_temporal(cursor.peek()):
        return 0
    count = _bracketed(cursor, 1) if starts_interval(cursor, 1) else 1
    count += cursor.peek().kind == "hold" and cursor.word(count) == "for"
    return count if count > 1 else 0


def _is_lone_name(cursor: Cursor) -> bool:
    """A word that is all that stands in a subject's place is a name, even if the language has that word."""
    word, following = cursor.word(), cursor.word(1)
    if word == "then" and cursor.peek(-1).kind == "&":
        return False
    if following in ("leaves", "leave") and (word == "the" or is_negation(word)):  # the leaves of a tree
        return False
    is_keyword = word in TIME_WORDS or word in _OPENERS or is_negation(word)
    ends_a_subject = following in PLAIN_WORDS or following in ("is", "are")
    return is_keyword and (ends_a_subject or cursor.peek(1).kind in _AFTER_AN_OPERAND)


def _covers_the_line(cursor: Cursor) -> bool:
    """Whether `always` or `eventually` has only words after it. Beside signs it is an operator like them."""
    ahead = 1
    while (token := cursor.peek(ahead)).kind != "end":
        if (
            is_temporal(token)
            or token.kind == "->"
            or (token.kind in ("&", "|") and not token.text.isalpha())
        ):
            return False
        ahead = _bracketed(cursor, ahead) if token.kind == "(" else ahead + 1
    return True


def _opaque(cursor: Cursor, awaits_operand: bool) -> int:
    """How many tokens from here can only belong to a subject."""
    token = cursor.peek()
    if not awaits_operand:
        return 0 if spelling(token) == "always" else _operator(cursor)
    if token.kind == "(" and cursor.peek(1).kind != "number":
        return _bracketed(cursor, 0)
    is_operator = token.kind in ("G", "F") and cursor.peek(1).kind != "end" and spelling(token) != "finally"
    if is_operator and not (cursor.index == 0 and _covers_the_line(cursor)):
        return _operator(cursor) or 1
    return _operator(cursor) or _is_lone_name(cursor)


def _text(token: Token) -> str:
    sign = None if token.text.isalpha() else {"!": "!", "|": "or"}.get(token.kind)
    return sign or re.sub(r"^<|\s", _OPAQUE, spelling(token))


def words_of(cursor: Cursor) -> list[Word]:
    words = []
    awaits_operand = True
    while cursor.peek().kind != "end":
        start, token = cursor.index, cursor.peek()
        text, when = _text(token), None
        if count := _opaque(cursor, awaits_operand):
            cursor.index += count
            text = _OPAQUE
        elif not (awaits_operand and token.kind == "G") and (when := parse_when(cursor)):
            text = f"<{when.kind}>"
        else:
            cursor.index += _bracketed(cursor, 0) if token.kind == "(" else 1
        words.append(Word(text, cursor.tokens[start : cursor.index], when))
        opens_a_name = text in ("then", "no") or is_temporal(token) or (text == "the" and awaits_operand)
        awaits_operand = not when and token.kind != "(" and (opens_a_name or token.kind in _BEFORE_AN_OPERAND)
    return words
