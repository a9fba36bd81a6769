"""Which words of a prompt a concept may be bound to."""

import re
from itertools import pairwise

from ..language.folding import UNSPACED, fold
from ..language.words import NAMING_NOTHING

_LETTER = rf"[^\W_{UNSPACED}]"
_MAX_UNSPACED = 4


def names_something(word: str) -> bool:
    return word not in NAMING_NOTHING and not word.removesuffix("s").isdigit()


def candidates(prompt: str) -> list[str]:
    """The prompt's words and pairs of words that could name a concept."""
    text = fold(prompt)
    found: list[str] = []
    for run in re.findall(rf"[{UNSPACED}]+", text):
        found += (run[i : i + n] for i in range(len(run)) for n in range(1, _MAX_UNSPACED + 1))
    for clause in re.findall(rf"(?:{_LETTER}|[\u0300-\u0dff ])+", text):
        words = [word if names_something(word) else None for word in clause.split()]
        found += filter(None, words)
        found += (f"{a} {b}" for a, b in pairwise(words) if a and b)
    return list(dict.fromkeys(found))
