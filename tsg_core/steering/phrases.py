"""Widens a concept's words to its phrase: from "cat" to "a ginger cat walks in".

A text encoder spreads a word's meaning over its neighbours, so hiding the word alone does not hide the thing.
The rules read English without a parser. Where they are in doubt they take fewer words, since hiding what the
scene needs is the worse mistake.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from ..language.inflection import ends_in_s
from ..language.words import BE_OR_HAVE, CLAUSE_JOINERS, DETERMINERS, LINKS, VERB_PARTICLES
from ..logic.runs import stretches
from .pieces import characters

_MOST_WORDS = 4  # on each side
_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*|\S")
_SPECIAL = re.compile("<(?!0x).+>")


@dataclass(frozen=True)
class Cover:
    """What planned mode raises and lowers for one concept."""

    tokens: tuple[int, ...]
    texts: tuple[str, ...]  # each stretch, as the prompt spells it


@dataclass(frozen=True)
class _Word:
    text: str
    tokens: frozenset[int]
    owners: frozenset[str]  # the concepts bound to it

    def is_a(self, *kinds: Collection[str]) -> bool:
        return any(self.text.casefold() in kind for kind in kinds)

    @property
    def may_be_verb(self) -> bool:
        """Or a plural, which is as good a reason to stop."""
        return self.is_a(BE_OR_HAVE) or ends_in_s(self.text.casefold())

    @property
    def ends_clause(self) -> bool:
        return not self.owners and (not self.text[0].isalnum() or self.is_a(CLAUSE_JOINERS))

    @property
    def is_plain(self) -> bool:
        """Whether it may describe the thing beside it, and starts nothing new."""
        return not (self.owners or self.ends_clause or self.is_a(DETERMINERS, VERB_PARTICLES, LINKS))


def _words(pieces: Sequence[str], bound: Mapping[str, Collection[int]]) -> Iterator[_Word]:
    # A special token, such as an image or the end of the text, ends a sentence.
    spelt = list(characters([" . " if _SPECIAL.fullmatch(piece) else piece for piece in pieces]))
    spaces = {at for at, piece in enumerate(pieces) if piece == "▁"}
    for match in _WORD.finditer("".join(character for character, _ in spelt)):
        tokens = {token for _, own in spelt[match.start() : match.end()] for token in own}
        owners = frozenset(name for name, own in bound.items() if not tokens.isdisjoint(own))
        tokens |= spaces & {min(tokens) - 1}  # T5 spells "a" as a space and a letter
        yield _Word(match[0], frozenset(tokens), owners)


def _mentions(words: Sequence[_Word], name: str) -> list[range]:
    return stretches(place for place, word in enumerate(words) if name in word.owners)


def _article(words: Sequence[_Word], mention: range) -> int | None:
    """Where the noun phrase starts, if the mention lies in one: "a ginger cat", but not "a man sits"."""
    head = words[mention.start]
    acts = head.may_be_verb or (head.text.endswith(("ing", "ed")) and len(head.text) > 5)
    for place in range(mention.start, max(mention.start - _MOST_WORDS, 0) - 1, -1):
        word = words[place]
        if word.is_a(DETERMINERS) and word.owners <= head.owners:
            return place
        if place < mention.start and (acts or not word.is_plain or word.may_be_verb):
            break
    return None


def _predicate_end(words: Sequence[_Word], stop: int) -> int:
    """Past what the thing does, and short of where or to what: "walks in", but "walks" into the kitchen."""
    most = min(stop + _MOST_WORDS, len(words))
    while stop < most and words[stop].is_plain:
        stop += 1
    if stop < len(words) and words[stop].is_a(VERB_PARTICLES) and not words[stop].owners:
        return stop + (stop + 1 == len(words) or words[stop + 1].ends_clause)
    return stop


def _phrase(sentence: Sequence[_Word], mention: range, shared: bool) -> range:
    start = _article(sentence, mention)
    if start is None:
        return mention
    before = sentence[max(start - 2, 0) : start]
    subject = not before or before[-1].ends_clause
    # In "a cat and a dog play", both play.
    second = len(before) == 2 and before[0].owners and before[1].text in ("and", "or")
    alone = subject and not second and not shared
    return range(start, _predicate_end(sentence, mention.stop) if alone else mention.stop)


def _sentences(words: Iterator[_Word]) -> Iterator[list[_Word]]:
    for is_stop, run in groupby(words, lambda word: word.text in ".!?;" and not word.owners):
        if not is_stop:
            yield list(run)


def cover(
    pieces: Sequence[str], bound: Mapping[str, Collection[int]], widen: Collection[str]
) -> dict[str, Cover]:
    """The phrases of the concepts in `widen` that have any. `bound` holds every concept's own tokens."""
    taken: dict[str, list[Sequence[_Word]]] = {name: [] for name in widen}
    for sentence in _sentences(_words(pieces, bound)):
        mentions = [(name, mention) for name in bound for mention in _mentions(sentence, name)]
        # A concept with no noun phrase of its own borrows another's: "a red light turns green".
        shared = any(_article(sentence, mention) is None for _, mention in mentions)
        for name, mention in mentions:
            if name in taken:
                phrase = _phrase(sentence, mention, shared)
                taken[name].append(sentence[phrase.start : phrase.stop])
    covers = {}
    for name, phrases in taken.items():
        added = {token for words in phrases for word in words if not word.owners for token in word.tokens}
        if added:
            texts = (" ".join(word.text for word in words) for words in phrases)
            covers[name] = Cover(tuple(sorted(added.union(bound[name]))), tuple(dict.fromkeys(texts)))
    return covers


def alternatives(pieces: Sequence[str], bound: Mapping[str, Collection[int]]) -> dict[int, frozenset[str]]:
    """The tokens of each "or" that stands between two concepts, with those concepts.

    Once one of them is hidden, the "or" would tell the model that it may leave the other out.
    """
    found: dict[int, frozenset[str]] = {}
    for sentence in _sentences(_words(pieces, bound)):
        named = [word for word in sentence if word.owners or word.text.casefold() == "or"]
        for left, word, right in zip(named, named[1:], named[2:], strict=False):
            if not word.owners and left.owners and right.owners and left.owners != right.owners:
                found |= dict.fromkeys(word.tokens, left.owners | right.owners)
    return found
