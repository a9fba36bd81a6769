"""Read a prompt back from its SentencePiece tokens, keeping the token under every character."""

import codecs
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ..language.search import PromptText
from ..logic.formula import Span

_UNKNOWN = "<unk>"
_BYTES = re.compile(r"(?:<0x[0-9A-Fa-f]{2}>)+")  # a byte-level tokenizer's pieces have several
_SPECIAL = re.compile(r"</?s>|<pad>|<[be]os>|<extra_id_\d+>")


@dataclass(frozen=True)
class Match:
    text: str  # as the prompt spells it
    tokens: tuple[int, ...]


def _unknown_texts(pieces: Sequence[str], prompt: str | None) -> list[str]:
    """What each unknown token stands for: the runs of the prompt's characters that no piece holds."""
    count = sum(piece == _UNKNOWN for piece in pieces)
    if count and prompt is not None:
        plain = (piece for piece in pieces if piece != _UNKNOWN and not _SPECIAL.fullmatch(piece))
        known = set("".join(plain) + "():.-0123456789")  # weights use these and leave no token
        text = unicodedata.normalize("NFKC", re.sub(r"\\(?=[()])", "", prompt))
        lost = groupby(text, lambda c: c not in known and not c.isspace() and c.isprintable())
        runs = ["".join(run) for is_lost, run in lost if is_lost]
        for texts in (runs, list("".join(runs))):
            if len(texts) == count:
                return texts
    return ["\ufffd"] * count


def characters(pieces: Sequence[str], prompt: str | None = None) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each character of the text, with the tokens that spell it."""
    unknown = iter(_unknown_texts(pieces, prompt))
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    pending: list[int] = []
    for index, piece in enumerate(pieces):
        parts: Iterable[str]
        if _BYTES.fullmatch(piece):
            parts = (decoder.decode(bytes.fromhex(byte)) for byte in piece[3:-1].split("><0x"))
        else:
            decoder.reset()
            pending = []
            parts = [next(unknown) if piece == _UNKNOWN else " " if _SPECIAL.fullmatch(piece) else piece]
        for text in parts:
            pending.append(index)
            if text:
                for character in unicodedata.normalize("NFKC", text.replace("▁", " ")):
                    yield character, tuple(pending)
                pending = []


class TokenText(PromptText):
    """A tokenised prompt, which knows the tokens under any part of its text."""

    def __init__(self, pieces: Sequence[str], prompt: str | None = None) -> None:
        spelt = list(characters(pieces, prompt))
        super().__init__("".join(character for character, _ in spelt))
        self.unknown = frozenset(index for index, piece in enumerate(pieces) if piece == _UNKNOWN)
        self._tokens = [tokens for _, tokens in spelt]
        # The known tokens that hold more than punctuation.
        self.worded = {
            at for c, tokens in spelt if unicodedata.category(c)[0] in "LNS" for at in tokens
        } - self.unknown

    def match(self, span: Span) -> Match:
        """Tokens that hold only a space are left out."""
        tokens = {token for at in range(*span) if not self.text[at].isspace() for token in self._tokens[at]}
        return Match(self[span], tuple(sorted(tokens)))
