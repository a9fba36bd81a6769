"""Concepts, and the `let` lines that declare them."""

import unicodedata
from dataclasses import dataclass, field, replace

from ..logic.formula import Span
from .cursor import Cursor
from .folding import fold
from .lexer import Token
from .limits import MAX_CONCEPTS
from .source import shorten

_EXAMPLE = 'For example: let sitting = "sits", "seated" as "a person who is sitting"'


@dataclass(frozen=True)
class Phrase:
    words: str
    occurrence: int | None = None  # from 1; None is every occurrence


@dataclass(frozen=True)
class Concept:
    name: str
    phrases: tuple[Phrase, ...]  # what to steer on in the prompt
    description: str  # what the checker looks for
    span: Span = field(compare=False, repr=False)  # its name, in its declaration or else its first use
    declared: bool = field(default=False, compare=False)  # it has a `let` line
    sentence: bool = False  # a timed sentence, which is added to a prompt that lacks it
    chosen: bool = field(default=False, compare=False)  # the user picked its words, so none are added
    beats: tuple[int, ...] = field(default=(), compare=False)  # those of the prompt that it is, from 0


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _own_words(name: str) -> str:
    return _tidy(name.replace("_", " "))


def _text(cursor: Cursor, token: Token) -> str:
    if not _own_words(token.text):
        raise cursor.error(token.span, "This names nothing. Write a word of the prompt here.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in _tidy(token.text)):
        raise cursor.error(token.span, "This holds a control or broken character. Type it again.")
    return _tidy(token.text)


def _string(cursor: Cursor, what: str) -> str:
    if not (token := cursor.accept("string")):
        raise cursor.expected(f"{what} in quotes", _EXAMPLE)
    return _text(cursor, token)


def _phrase(cursor: Cursor) -> Phrase:
    words = _string(cursor, "words of the prompt")
    if not cursor.accept("@"):
        return Phrase(words)
    number = cursor.peek().text
    if not (number.isascii() and number.isdigit() and len(number) < 6 and int(number) > 0):
        raise cursor.expected("which occurrence, from 1", 'For the second "dog", write "dog"@2.')
    return Phrase(words, int(cursor.take().text))


class Vocabulary:
    """The concepts of one spec. Names that differ only in case, or in `_` for a space, are one concept."""

    def __init__(self) -> None:
        self._concepts: dict[str, Concept] = {}

    @property
    def concepts(self) -> dict[str, Concept]:
        return {concept.name: concept for concept in self._concepts.values()}

    def _add(self, cursor: Cursor, concept: Concept) -> Concept:
        key = fold(concept.name)
        if key not in self._concepts and len(self._concepts) == MAX_CONCEPTS:
            raise cursor.error(concept.span, f"The limit is {MAX_CONCEPTS} concepts. Use fewer.")
        return self._concepts.setdefault(key, concept)

    def use(self, cursor: Cursor, token: Token) -> str:
        """The name of the concept that a word or quoted phrase stands for."""
        name = _text(cursor, token)
        words = _own_words(name)
        return self._add(cursor, Concept(name, (Phrase(words),), words, token.span)).name

    def use_sentence(self, cursor: Cursor, token: Token, *beat: int) -> str:
        """The name of a timed sentence's concept. A closing full stop does not make it another sentence."""
        name = _text(cursor, token)
        bare = name.rstrip(".。")
        twins = (fold(each) for each in (name, bare, f"{bare}.", f"{bare}。"))
        known = next((self._concepts[key] for key in twins if key in self._concepts), None)
        concept = known or self._add(cursor, Concept(name, (Phrase(name),), name, token.span))
        self._concepts[fold(concept.name)] = replace(concept, sentence=True, beats=concept.beats + beat)
        return concept.name

    def declare(self, cursor: Cursor) -> None:
        cursor.take()
        if not (token := cursor.accept("word", "string")):
            raise cursor.expected("a name that is not an operator", _EXAMPLE)
        name = _text(cursor, token)
        phrases = [Phrase(_own_words(name))]
        if chosen := cursor.word() != "as":
            cursor.accept(":")
            if not cursor.accept("="):
                raise cursor.expected("`=`", _EXAMPLE)
            phrases = [_phrase(cursor)]
            while cursor.accept(","):
                phrases.append(_phrase(cursor))
        description = _string(cursor, "a description") if cursor.accept_word("as") else phrases[0].words
        if cursor.peek().kind != "end":
            raise cursor.expected("a comma, `as` or the end of the line", _EXAMPLE)
        concept = Concept(name, tuple(phrases), description, token.span, chosen=chosen, declared=True)
        if (known := self._add(cursor, concept)) is not concept:
            line, _ = cursor.source.place(known.span.start)
            message = f"{shorten(name)} is already declared on line {line}. Keep one `let`, or rename one."
            raise cursor.error(token.span, message)
