"""Read a prompt back from its SentencePiece tokens, keeping the token under every character."""

import codecs
import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

_UNKNOWN = "<unk>"
_BYTES = re.compile(r"(?:<0x[0-9A-Fa-f]{2}>)+")  # a byte-level tokenizer's pieces have several
_SPECIAL = re.compile(r"</?s>|<pad>|<[be]os>|<extra_id_\d+>")
# Thai, Lao, Myanmar, Khmer, kana and Han put no space between words; Korean joins particles to them.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Match:
    text: str  # as the prompt spells it
    tokens: tuple[int, ...]


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _joins(left: str, right: str) -> bool:
    """Whether two neighbouring characters belong to one word."""
    return all((c.isalnum() or _is_mark(c)) and not _UNSPACED.match(c) for c in (left, right))


def _fold(text: str) -> tuple[str, list[int]]:
    """The form in which phrases are compared, and where each of its characters came from.

    Only spaces between words stay, since (word:1.2) weights add others around punctuation and in Chinese.
    """
    folded: list[str] = []
    origins: list[int] = []
    gap = False
    for index, character in enumerate(text.translate(_STRAIGHT_QUOTES)):
        if character.isspace() or character == "_":
            gap = True
        elif unicodedata.category(character) != "Cf":
            space = " " if gap and folded and _joins(folded[-1], character) else ""
            added = space + character.casefold()
            folded += added
            origins += [index] * len(added)
            gap = False
    return "".join(folded), origins


def _fold_phrase(phrase: str) -> str:
    return _fold(unicodedata.normalize("NFKC", phrase))[0]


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


def _characters(pieces: Sequence[str], prompt: str | None) -> Iterator[tuple[str, tuple[int, ...]]]:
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


class TokenText:
    """A tokenised prompt that can be searched for whole words in any letter case."""

    def __init__(self, pieces: Sequence[str], prompt: str | None = None) -> None:
        characters = list(_characters(pieces, prompt))
        self.unknown = frozenset(index for index, piece in enumerate(pieces) if piece == _UNKNOWN)
        self.text = "".join(character for character, _ in characters)
        self._tokens = [tokens for _, tokens in characters]
        self._folded, self._origins = _fold(self.text)

    def find(self, phrase: str) -> list[Match]:
        """Every occurrence, in order. Tokens that hold only a space are left out."""
        wanted = _fold_phrase(phrase)
        matches = []
        start = self._folded.find(wanted) if wanted else -1
        while start >= 0:
            stop = start + len(wanted)
            whole = self._is_edge(start) and self._is_edge(stop)
            if whole:
                origins = self._origins[start:stop]
                tokens = sorted({token for origin in origins for token in self._tokens[origin]})
                matches.append(Match(" ".join(self.text[origins[0] : origins[-1] + 1].split()), (*tokens,)))
            start = self._folded.find(wanted, stop if whole else start + 1)
        return matches

    def near(self, phrase: str) -> list[str]:
        """Up to three stretches of the prompt that the phrase may have meant."""
        wanted = _fold_phrase(phrase)
        words = re.findall(r"[^\W_]+(?:['-][^\W_]+)*", self._folded)
        candidates = {
            " ".join(words[i : i + n]) for n in (1, wanted.count(" ") + 1) for i in range(len(words))
        }
        if _UNSPACED.search(wanted):
            size = len(wanted)
            candidates = {word[i : i + size] for word in words for i in range(max(1, len(word) - size + 1))}
        cutoff = 0.5 if _UNSPACED.search(wanted) else 0.6
        close = difflib.get_close_matches(wanted, sorted(candidates), n=3, cutoff=cutoff)
        parts = [word for word in words if word in wanted.split() or (len(wanted) > 2 and wanted in word)]
        return list(dict.fromkeys(close + parts))[:3]

    def _is_edge(self, position: int) -> bool:
        if position in (0, len(self._folded)):
            return True
        left, right = self._folded[position - 1], self._folded[position]
        return not _joins(left, right) and not _is_mark(right)
