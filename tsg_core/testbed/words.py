"""The tiny models' tokenizer. It keeps the few words they were trained on and skips all others."""

import re

from .world import COLOURS

VOCABULARY = ("<pad>", *COLOURS, "light", "box", "or")
PAD = 0
TEXT_LENGTH = 16


def known_words(text: str) -> list[str]:
    """The words of a prompt that the model reads, one token each, cut off at TEXT_LENGTH."""
    return [word for word in re.findall(r"[^\W_]+", text.casefold()) if word in VOCABULARY][:TEXT_LENGTH]


def tokenize(text: str) -> list[int]:
    """TEXT_LENGTH indices into VOCABULARY, padded with PAD."""
    ids = [VOCABULARY.index(word) for word in known_words(text)]
    return ids + [PAD] * (TEXT_LENGTH - len(ids))
