"""The form in which texts are compared, so that letter case, width and spacing make no difference."""

import unicodedata

from .words import ARTICLES

# Thai, Lao, Myanmar, Khmer, kana and Han put no space between words; Korean joins particles to them.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
)
_PLAINER = str.maketrans("‘’“”_", "''\"\" ")


def fold_character(character: str) -> str:
    """An underscore is a space, and an invisible character is nothing."""
    return "" if unicodedata.category(character) == "Cf" else character.translate(_PLAINER).casefold()


def fold(text: str) -> str:
    return " ".join("".join(map(fold_character, unicodedata.normalize("NFKC", text))).split())


def fold_label(text: str) -> str:
    """As `fold`, with a dash as a space too: labels are typed by hand, or by a model."""
    return fold("".join(" " if c == "\u2212" or unicodedata.category(c) == "Pd" else c for c in text))


def fold_name(text: str) -> str:
    """As `fold_label`, without a leading article."""
    first, _, rest = (folded := fold_label(text)).partition(" ")
    return rest if rest and first in ARTICLES else folded
