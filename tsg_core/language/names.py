"""Reads a name of several words, and refuses one that holds a verb or a word about time."""

from collections.abc import Sequence

from ..logic.formula import Span
from .cursor import Cursor
from .inflection import stems
from .lexer import Token
from .source import shorten
from .words import BEFORE_A_NAME, DESCRIBING, NEVER_IN_NAMES, NEVER_LAST, PLURAL_NOUNS, PREPOSITIONS, VERBS

_INSIDE = ("word", "number", "X", "hold", "true", "false")  # `next` and `hold` are words there


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is", "'s")) and len(word) > 3


def _is_verb(words: Sequence[str], index: int, singular: bool, at_a_moment: bool) -> bool:
    """Whether the word is a verb, judged from the lists, its ending and its neighbours."""
    word, previous, following = words[index], words[index - 1], "".join(words[index + 1 : index + 2])
    is_participle = previous.endswith("ing") and not VERBS.isdisjoint(stems(previous))
    if (
        previous in DESCRIBING | PREPOSITIONS
        or is_participle
        or previous.endswith("'s")
        or previous.isdigit()
    ):
        return False
    ends_a_clause = not following or following in PREPOSITIONS or following in BEFORE_A_NAME
    if word.endswith("ed"):
        return not following and not VERBS.isdisjoint(stems(word))
    if not _is_plural(word) and word not in ("goes", "does", "has"):
        is_plural_subject = _is_plural(previous) or previous in ("people", "men", "women", "children", "they")
        return word in VERBS and is_plural_subject and ends_a_clause and previous != "sports"
    if word.endswith(("izes", "ifies", "tens", "dens")) and word not in PLURAL_NOUNS:
        return True
    if word in PLURAL_NOUNS:
        return (singular and ends_a_clause) or following in (
            "up",
            "off",
            "down",
            "out",
            "away",
            *BEFORE_A_NAME,
        )
    return not VERBS.isdisjoint(stems(word)) or (
        ends_a_clause and (singular or at_a_moment or bool(following))
    )


def find_verb(words: Sequence[str], at_a_moment: bool = False) -> int | None:
    """Where the first verb is among lower-case words, if they seem to hold one."""
    singular = words[0] in ("a", "an", "one", "he", "she", "it")
    start = 2 if words[0] in BEFORE_A_NAME else 1
    found = (
        i for i in range(start, len(words)) if _is_verb(words, i, singular and "of" not in words, at_a_moment)
    )
    return next(found, None)


def _check(cursor: Cursor, tokens: Sequence[Token]) -> None:
    words = [token.text.lower() for token in tokens]
    for token, word in zip(tokens, words, strict=True):
        if word in NEVER_IN_NAMES or (token is tokens[-1] and word in NEVER_LAST):
            raise cursor.error(
                token.span, f"`{token.text}` cannot be read here. If it is part of a name, quote it."
            )
    end = tokens[-1].span.end
    at_a_moment = cursor.source.text[end : end + 7].lower().startswith((" at ", " by ", " after "))
    if (index := find_verb(words, at_a_moment)) is not None:
        message = f"`{shorten(tokens[index].text)}` looks like a verb, and its timing is not guessed at."
        raise cursor.error(tokens[index].span, f"{message} If it is part of a name, quote the name.")


def long_name(cursor: Cursor) -> Token | None:
    """Takes a run of two or more words as one token, without its article."""
    if cursor.word() in BEFORE_A_NAME and cursor.peek(1).kind == "string":
        cursor.take()
        return cursor.take()
    count = 0
    while cursor.peek(count).kind in _INSIDE:
        count += 1
    if count < 2:
        return None
    tokens = [cursor.take() for _ in range(count)]
    _check(cursor, tokens)
    first = tokens[1 if tokens[0].text.lower() in BEFORE_A_NAME else 0]
    span = Span(first.span.start, tokens[-1].span.end)
    return Token("word", cursor.source[span], span)
