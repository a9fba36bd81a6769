"""Reads a name of several words. The words before the time are the name, unless one of them is listed."""

import difflib
from collections.abc import Sequence

from ..logic.formula import Span
from .cursor import Cursor
from .inflection import ends_in_s, is_form_of, stems
from .lexer import Token
from .source import shorten
from .words import (
    ARTICLES,
    BEFORE_A_NAME,
    DESCRIBING,
    NEGATIONS,
    NEVER_IN_NAMES,
    NEVER_LAST,
    NOBODY,
    PEOPLE,
    PLURAL_NOUNS,
    PREPOSITIONS,
    VERB_PARTICLES,
    VERBS,
)

_INSIDE = ("word", "number", "X", "hold", "true", "false")  # `next` and `hold` are words there
_CHANGES = ("appears", "arrives", "disappears", "leaves", "vanishes")
_NEAR_MISS = 0.85


def is_negation(word: str) -> bool:
    return word in NEGATIONS or word in NOBODY or word.endswith("n't")


def _is_verb(previous: str, word: str, following: str) -> bool:
    """Whether this is a listed verb, in a place where it cannot be a noun."""
    if not previous:  # `stop the rain`, but `stop sign`
        return word in VERBS and following in ARTICLES
    is_participle = previous.endswith("ing") and is_form_of(previous, VERBS)
    if (
        previous in DESCRIBING | PREPOSITIONS
        or is_participle
        or previous.endswith("'s")
        or previous.isdigit()
    ):
        return False
    if word in VERBS:  # `birds fly away`
        return following in VERB_PARTICLES and (ends_in_s(previous) or previous in PEOPLE)
    if word.endswith("s"):
        return word not in PLURAL_NOUNS and is_form_of(word, VERBS)
    return word.endswith("ed") and not following and not VERBS.isdisjoint(stems(word))


def find_verb(words: Sequence[str]) -> int | None:
    """Where the first listed verb is among lower-case words."""
    start = int(words[0] in BEFORE_A_NAME)
    neighbours = zip(["", *words[start:]], words[start:], [*words[start + 1 :], ""], strict=False)
    return next((place for place, near in enumerate(neighbours, start) if _is_verb(*near)), None)


def _check(cursor: Cursor, tokens: Sequence[Token]) -> None:
    words = [token.text.lower() for token in tokens]
    for token, word in zip(tokens, words, strict=True):
        counts_none = word in ("zero", "0") and (ends_in_s(words[-1]) or words[-1] in PEOPLE)
        if is_negation(word) or counts_none or (token is tokens[-1] and word.endswith("-free")):
            raise cursor.error(
                token.span,
                f"`{token.text}` denies something, and cannot be part of a name. To keep a thing out, "
                "name it as in `no person before 2s` or `never rain`.",
            )
        if word in NEVER_IN_NAMES or (token is tokens[-1] and word in NEVER_LAST):
            raise cursor.error(
                token.span, f"`{token.text}` cannot be read here. If it is part of a name, quote it."
            )
    verb = find_verb(words)
    is_misspelt = words[-1] not in (*_CHANGES, "leave") and difflib.get_close_matches(
        words[-1], _CHANGES, 1, _NEAR_MISS
    )
    if verb is not None or is_misspelt:
        token = tokens[-1 if verb is None else verb]
        raise cursor.error(
            token.span,
            f"`{shorten(token.text)}` looks like a verb, and its timing is not guessed at. Write "
            "`appears at`, `leaves at` or a timed sentence, or quote the name.",
        )


def take_name(cursor: Cursor, several_words: bool) -> Token | None:
    """Takes the name that stands here, without its article, as one token."""
    if cursor.word() == "both" and cursor.word(1) == "the":
        cursor.take()
    if cursor.word() in BEFORE_A_NAME and cursor.peek(1).kind == "string":
        cursor.take()
        return cursor.take()
    count = 0
    while cursor.peek(count).kind in _INSIDE and not (count and _is_until(cursor, count)):
        count += 1
    has_article = count > 1 and cursor.word() in BEFORE_A_NAME
    if count < 2 or not (several_words or (has_article and count == 2)):
        if several_words and (cursor.word() in NOBODY or cursor.word().endswith("-free")):
            _check(cursor, [cursor.peek()])
        return cursor.accept("word", "string")
    tokens = [cursor.take() for _ in range(count)]
    _check(cursor, tokens)
    span = Span(tokens[has_article].span.start, tokens[-1].span.end)
    return Token("word", cursor.source[span], span)


def _is_until(cursor: Cursor, ahead: int) -> bool:
    """`u` is the operator between two names, and a name's own word elsewhere, as in `a u turn sign`."""
    is_between = ahead == 1 and cursor.peek(2).kind != "end" and cursor.peek(3).kind not in _INSIDE
    return cursor.word(ahead) == "u" and (
        is_between or cursor.peek(ahead + 1).kind in ("[", "(", "!", "string")
    )
