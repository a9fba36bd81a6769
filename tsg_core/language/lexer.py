"""Splits a spec into tokens, reading typographic and full-width characters as their plain twins."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from ..logic.formula import Span
from ..logic.notation import DOUBLE_QUOTES, OPERATORS, is_in_word
from .source import LINE_BREAKS

_SYMBOLS = sorted((spelling for spelling in OPERATORS if not spelling.isalpha()), key=len, reverse=True)
_TWINS = {
    **dict.fromkeys(LINE_BREAKS, "\n"),
    **dict.fromkeys("\ufeff\u200b\u200e\u200f\u2060\u202a\u202b\u202c", " "),
    **dict.fromkeys(DOUBLE_QUOTES, '"'),
    **dict.fromkeys("‘’‚‛`´", "'"),
    **dict.fromkeys("‐‑‒–—−", "-"),
    **dict(zip("【】、،。٫⁄∕〜", "[],,..//~", strict=True)),
}
_VULGAR = "¼-¾⅐-⅞"
_TOKEN = re.compile(
    rf"""(?P<space>[ ]+) | (?P<newline>\n) | (?P<comment>\#[^\n]*)
    | (?P<string>"(?:\\.|[^"\\\n])*" | '(?:\\.|'(?=\w)|[^'\\\n])*') | (?P<unclosed>["'][^\n]*)
    | (?P<number>\+?(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)? | [{_VULGAR}])
    | (?P<word>(?<=[0-9])(?:毫?秒钟?|帧|초|s(?=-)) | (?<=[0-9秒])[到至](?=[0-9]))  # what follows may touch it
    | (?P<symbol>{"|".join(map(re.escape, _SYMBOLS))})""",
    re.VERBOSE,
)
_TOUCHING_RANGE = re.compile(r"[0-9.]{1,8}秒?[-~][0-9.]{1,8}秒")


class Token(NamedTuple):
    """`kind` is an operator's plain spelling, or word, number, string, unclosed, comment, newline, stray.

    The free text of a timed sentence becomes one token later, of the kind sentence.
    """

    kind: str
    text: str
    span: Span


@lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    """One character for one, so that offsets stay those of the user's text."""
    if character in _TWINS:
        return _TWINS[character]
    if character.isspace():
        return " "
    if character.isdecimal():
        return str(int(character))
    folded = unicodedata.normalize("NFKC", character)
    return folded if len(folded) == 1 else character


def _word_end(text: str, end: int) -> int:
    while end < len(text):
        joins = text[end] in "-'" and text[end + 1 : end + 2].isalpha()
        opens_range = text[end - 1] > "\u2e7f" and _TOUCHING_RANGE.match(text, end)  # 猫2-4秒
        if opens_range or not (joins or is_in_word(text[end])):
            break
        end += 1
    return end


def _word_kind(word: str) -> str:
    # Lower-case x, g, f and u may be names, so the parser decides those by their place.
    return OPERATORS.get(word if len(word) == 1 else word.lower(), "word")


def _unescape(body: str) -> str:
    return re.sub(r"\\(.)", lambda m: m[1] if _plain(m[1]) in "\\\"'" else m[0], body)


def tokenize(text: str) -> list[Token]:
    """Never fails: what cannot be read becomes a token that the parser reports."""
    plain = "".join(map(_plain, text))
    tokens = []
    start = 0
    while start < len(plain):
        if found := _TOKEN.match(plain, start):
            kind, end, value = str(found.lastgroup), found.end(), found.group()
            if kind == "symbol":
                kind = OPERATORS[value]
            elif kind == "string":
                value = _unescape(text[start + 1 : end - 1])
        elif (end := _word_end(plain, start)) > start:
            value = unicodedata.normalize("NFC", plain[start:end])
            kind = _word_kind(value)
        else:
            kind, end, value = "stray", start + 1, plain[start]
        if kind != "space" and text[max(start - 1, 0) : end] != "\r\n":
            tokens.append(Token(kind, value, Span(start, end)))
        start = end
    return tokens
