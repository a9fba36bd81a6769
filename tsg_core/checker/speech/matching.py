"""Finds a line among the words that were heard."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ...language.folding import UNSPACED
from .listener import Word

_PART = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELT = {str(number): word for number, word in enumerate(_NUMBERS.split())} | {"ok": "okay"}
_RESEMBLES = 0.5  # of the letters
_MOST_MATCHES = 3


def letters(text: str) -> str:
    """Without what cannot be heard: case, accents, spaces and punctuation."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not "\u0300" <= c <= "\u036f")
    return "".join(_SPELT.get(part, part) for part in _PART.findall(unicodedata.normalize("NFC", bare)))


@dataclass(frozen=True)
class Match:
    places: range  # among the heard words
    likeness: float  # 1 if the letters are the same


def _stretches(line: str, heard: Sequence[Word]) -> Iterator[Match]:
    wanted, spelt = letters(line), [letters(word.text) for word in heard]
    matcher = SequenceMatcher(b=wanted, autojunk=False)
    for first in range(len(spelt)):
        text = ""
        for last in range(first, len(spelt)):
            text += spelt[last]
            if len(text) > 1.5 * len(wanted) + 4:
                break
            matcher.set_seq1(text)
            if (
                spelt[first]
                and spelt[last]
                and 1.5 * len(text) >= len(wanted)
                and matcher.quick_ratio() >= _RESEMBLES
            ):
                yield Match(range(first, last + 1), matcher.ratio())


def matches(line: str, heard: Sequence[Word]) -> list[Match]:
    """The stretches that are most like the line, and that do not overlap. All exact ones are among them."""
    found: list[Match] = []
    for match in sorted(_stretches(line, heard), key=lambda match: -match.likeness):
        is_apart = all(
            match.places.stop <= m.places.start or m.places.stop <= match.places.start for m in found
        )
        if is_apart and (
            match.likeness == 1 or (match.likeness >= _RESEMBLES and len(found) < _MOST_MATCHES)
        ):
            found.append(match)
    return found


def corrected(line: str, heard: Sequence[Word]) -> str:
    """The heard text with the line's words where they differ, so that punctuation does not count."""
    wanted = re.findall(rf"[{UNSPACED}][^\w\s]*|\s?[^\s{UNSPACED}]+", f" {line}")
    matcher = SequenceMatcher(None, [letters(word.text) for word in heard], list(map(letters, wanted)), False)
    return "".join(
        "".join(word.text for word in heard[a:b]) if kind == "equal" else "".join(wanted[c:d])
        for kind, a, b, c, d in matcher.get_opcodes()
    )
