"""Finds words in a prompt, in any letter case and any script."""

import difflib
import html
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

from ..logic.formula import Span
from .folding import UNSPACED, fold_character
from .inflection import stems
from .words import CLAUSE_JOINERS, DETERMINERS, FILLERS, PREPOSITIONS, PRONOUNS

_UNSPACED = re.compile(f"[{UNSPACED}]")
_SAY_LITTLE = FILLERS | DETERMINERS | PRONOUNS | PREPOSITIONS | CLAUSE_JOINERS  # no name is meant by one
_LOST = "\ufffd"  # stands for characters that a tokenizer does not know
STOPS = ".!?…。！？"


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
    for index, character in enumerate(map(fold_character, text)):
        if character.isspace():
            gap = True
        elif character:
            added = " " * (gap and bool(folded) and _joins(folded[-1], character[0])) + character
            folded += added
            origins += [index] * len(added)
            gap = False
    return "".join(folded), origins


def _fold_phrase(phrase: str) -> str:
    return _fold(unicodedata.normalize("NFKC", phrase))[0]


class PromptText:
    """A prompt that can be searched for whole words. Spans are offsets into `text`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._folded, self._origins = _fold(self.text)

    def __getitem__(self, span: Span) -> str:
        return " ".join(self.text[span.start : span.end].split())

    def _span(self, start: int, stop: int) -> Span:
        return Span(self._origins[start], self._origins[stop - 1] + 1)

    def find(self, phrase: str) -> list[Span]:
        """Every occurrence, in order."""
        wanted = _fold_phrase(phrase)
        spans = []
        start = self._folded.find(wanted) if wanted else -1
        while start >= 0:
            stop = start + len(wanted)
            whole = self._is_edge(start) and self._is_edge(stop)
            if whole:
                spans.append(self._span(start, stop))
            start = self._folded.find(wanted, stop if whole else start + 1)
        return spans

    @cached_property
    def _words(self) -> list[tuple[set[str], int, int]]:
        return [(stems(word[0]), *word.span()) for word in re.finditer(r"\w+|\S", self._folded)]

    def find_forms(self, phrase: str) -> list[Span]:
        """Every occurrence with any of its English words in another form: `barks` for `bark`."""
        wanted = [stems(word) for word in re.findall(r"\w+|\S", _fold_phrase(phrase))]
        words, count = self._words, len(wanted)
        return [
            self._span(words[at][1], words[at + count - 1][2])
            for at in range(len(words) - count + 1)
            if wanted and all(forms & words[at + ahead][0] for ahead, forms in enumerate(wanted))
        ]

    def find_sentence(self, sentence: str) -> Iterator[Span]:
        """Every occurrence, also as tokenizers change it. The most literal come first; they may overlap."""
        bare = sentence.rstrip(STOPS) or sentence
        # Wan's pipeline reads entities, and ComfyUI takes brackets for weights.
        spellings = [sentence, bare, html.unescape(html.unescape(bare)), re.sub("[()]", " ", bare)]
        for spelling in dict.fromkeys(spellings):
            yield from self.find(spelling)
        if _LOST in self._folded:
            known = set(self._folded)
            lost = "".join(c if known.issuperset(_fold_phrase(c)) else _LOST for c in bare)
            if any(character.isalnum() for character in lost):
                yield from self.find(re.sub(f"{_LOST}+", _LOST, lost))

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
        candidates = {each for each in candidates if not _SAY_LITTLE.issuperset(each.split())}
        cutoff = 0.5 if _UNSPACED.search(wanted) else 0.6
        close = difflib.get_close_matches(wanted, sorted(candidates), n=3, cutoff=cutoff)
        parts = [word for word in words if word in wanted.split() or (len(wanted) > 2 and wanted in word)]
        return [each for each in dict.fromkeys(close + parts) if each not in _SAY_LITTLE][:3]

    def _is_edge(self, position: int) -> bool:
        if position in (0, len(self._folded)):
            return True
        left, right = self._folded[position - 1], self._folded[position]
        return not _joins(left, right) and not _is_mark(right)
