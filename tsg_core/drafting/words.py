"""Which words of a prompt a concept may be bound to."""

import re
import unicodedata
from itertools import pairwise

# Scripts that put no space between words, and Korean, which joins particles to them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_MAX_UNSPACED = 4
# These name nothing that a frame could show.
_EMPTY_WORDS = r"""
    a an the this that these those it its he she his her him they them their we who which there
    itself herself himself and or but nor either neither both so as if of in on at to for from by with into
    onto through during is are was were be been being has have had does do not no none nothing all only just
    also still now while then later after afterwards before until till once when eventually finally initially
    suddenly soon throughout always never halfway midway midpoint again one two three first seconds? thirds?
    last final next middle half quarter entire starts? begins? beginning ends? opening rest clip video shot
    frame scene camera stays remains (re|dis)?appears arrives enters leaves exits followed twice
    visible alone joins returns becomes turns s t \d+s?
"""
_EMPTY = re.compile("|".join(_EMPTY_WORDS.split()))


def fold(text: str) -> str:
    """The form in which words are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").replace("’", "'").lower().split())


def contains(text: str, words: str) -> bool:
    """Whether the words stand whole in the text, as steering needs them to."""
    wanted = fold(words)
    before = f"(?<!{_LETTER})" if re.match(_LETTER, wanted[:1]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, wanted[-1:]) else ""
    return any(c.isalnum() for c in wanted) and bool(
        re.search(before + re.escape(wanted) + after, fold(text))
    )


def names_something(word: str) -> bool:
    return not _EMPTY.fullmatch(word)


def candidates(prompt: str) -> list[str]:
    """The prompt's words and pairs of words that could name a concept."""
    text = fold(prompt)
    found: list[str] = []
    for run in re.findall(rf"[{_UNSPACED}]+", text):
        found += (run[i : i + n] for i in range(len(run)) for n in range(1, _MAX_UNSPACED + 1))
    for clause in re.findall(rf"(?:{_LETTER}|[\u0300-\u0dff ])+", text):
        words = [word if names_something(word) else None for word in clause.split()]
        found += filter(None, words)
        found += (f"{a} {b}" for a, b in pairwise(words) if a and b)
    return list(dict.fromkeys(found))
