"""Offers lines that work in place of one that does not. An offer keeps the user's words, and parses."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from ..errors import Change, Fix, SpecError
from ..logic.formula import Span
from ..logic.notation import quote
from .cursor import Cursor, spelling
from .folding import fold
from .grammar import trimmed
from .inflection import stems
from .lexer import Token, tokenize
from .line_words import Word, tokens_of, words_of
from .lines import Reader, in_reading_order
from .names import is_negation
from .sentences import with_sentences
from .source import Source, shorten
from .statements import TEMPORAL, statements
from .times import UNITS, with_unit
from .wordings import pattern
from .words import ARTICLES, NEVER_IN_NAMES, NEVER_LAST, VERBS

_MAX_FIXES = 3
_MAX_TOKENS = 100  # of a line that is worth mending
_MISSPELT = """throughout sometime appears disappears leaves enters exits arrives vanishes between before
    after until during followed seconds frames always never twice only then"""
_BEFORE_A_NUMBER = ("/", ":", "@", "frame", "frames")
_AFTER_A_NUMBER = ("/", "times", *UNITS)
_JOINERS = ("then", "and", "or", "before", "after", "until", "followed", "by")


def _read(text: str) -> Reader | None:
    """The lines as they are read, or None if one of them does not parse."""
    source = Source(text + "\ntrue")  # a line that ran on into the next one would take this in
    reader = Reader(source)
    try:
        for statement in in_reading_order(statements(with_sentences(source, tokenize(source.text)))):
            reader.read(statement)
    except SpecError:
        return None
    return reader if text.strip() and reader.requirements()[-1].source == "true" else None


def parses(text: str) -> bool:
    return _read(text) is not None


def _keeps_the_sense(text: str) -> bool:
    """Whether it parses, and has not made a negation, a list or a word about time into part of a name."""
    if not (reader := _read(text)):
        return False
    for concept in reader.vocabulary.concepts.values():
        words = re.findall(r"[\w'-]+|,", fold(concept.name))
        if any(map(is_negation, words)) or not NEVER_LAST.isdisjoint(words[1:][-1:]):
            return False
        is_ours = (word in NEVER_IN_NAMES or pattern("LEAVE|,").fullmatch(f"{word} ") for word in words)
        if not concept.sentence and (any(is_ours) or re.search(r"\d ?s\b", concept.name)):
            return False
    return True


def label_for(text: str) -> str:
    lines = [f"`{shorten(line)}`" for line in text.splitlines()]
    return f"Write {' and '.join(lines[:2])}{' …' if lines[2:] else ''}"


def try_these(texts: Iterable[str]) -> str:
    """The end of a message that shows the fixes in full, except for very long ones."""
    shown = [" and ".join(f"`{line}`" for line in text.splitlines()) for text in texts if len(text) < 200]
    return f" Try {' or '.join(shown)}." if shown else ""


class _Draft:
    """A line that does not parse, and the ways to rewrite it."""

    def __init__(self, source: Source, tokens: Sequence[Token]) -> None:
        self._source = source
        self._tokens = tokens
        self._start = tokens[0].span.start
        self._text = self._of(tokens)

    def _of(self, tokens: Sequence[Token]) -> str:
        return self._source.text[tokens[0].span.start : tokens[-1].span.end] if tokens else ""

    def edited(self, edits: Iterable[Change]) -> str:
        moved = (Change(start - self._start, end - self._start, text) for start, end, text in edits)
        return Fix("", tuple(moved)).apply(self._text)

    def _quoted(self, tokens: Sequence[Token]) -> str:
        if len(tokens) > 1 and spelling(tokens[0]) in ARTICLES:
            tokens = tokens[1:]
        is_one = len(tokens) == 1 and tokens[0].kind in ("word", "string")
        return self._of(tokens) if is_one else quote(self._of(tokens))

    def _parts(self, *marks: str) -> list[str]:
        runs = groupby(self._tokens, lambda token: spelling(token) in marks)
        return [self._of(list(run)).strip(" ,") for is_mark, run in runs if not is_mark]

    def _bare_numbers(self) -> Iterator[Token]:
        cursor = Cursor(self._source, self._tokens)
        for index, token in enumerate(self._tokens):
            before, after = spelling(cursor.peek(index - 1)), spelling(cursor.peek(index + 1))
            is_minutes = after == ":" and cursor.peek(index + 2).kind == "number"
            is_explained = is_minutes or before in _BEFORE_A_NUMBER or after in _AFTER_A_NUMBER
            if token.kind == "number" and not is_explained:
                yield token

    def small_mends(self) -> Iterator[str]:
        """A missing unit, quote, bracket or `from`."""
        if bare := [
            Change(*token.span, with_unit(self._source[token.span])) for token in self._bare_numbers()
        ]:
            yield self.edited(bare)
        kinds = [token.kind for token in self._tokens]
        if "unclosed" in kinds or kinds.count("(") > kinds.count(")"):
            yield self._text + ('"' if "unclosed" in kinds else ")")
        if kinds[0] == "number" and ":" in kinds:  # 2s: a dog runs
            yield f"from {self._text}"
        if spelling(self._tokens[0]) == "let" and (equals := self._text.find("=")) > 0:
            yield f"{self._text[:equals]}= {quote(self._text[equals + 1 :])}"

    def respelt(self) -> Iterator[str]:
        known = _MISSPELT.split()
        for token in self._tokens[1:24]:
            word = spelling(token)
            is_a_word = word in known or is_negation(word) or not VERBS.isdisjoint(stems(word))
            if token.kind == "word" and not is_a_word and len(word) > 3:
                for close in difflib.get_close_matches(word, known, n=1, cutoff=0.8):
                    yield self.edited([Change(*token.span, close)])

    def split(self) -> Iterator[str]:
        """One line for each clause, or one timed sentence for each part of another pack's schedule."""
        for marks in ((";", "."), (";", ".", ","), (";", ".", ",", "and", "while", "but")):
            text = "\n".join(self._parts(*marks))
            if (
                "\n" in text
                and (read := _read(text))
                and all(line.plain for line in read.requirements()[:-1])
            ):
                yield text
        if not any(token.kind == "number" for token in self._tokens):
            for parts in (parts for parts in map(self._parts, ("|", "then")) if parts[1:]):
                edges = [round(100 * index / len(parts)) for index in range(len(parts) + 1)]
                yield "\n".join(f"{edges[i]}-{edges[i + 1]}%: {part}" for i, part in enumerate(parts))

    def for_each_time(self, words: Sequence[Word]) -> Iterator[str]:
        """`bus 1-2s and 3-4s` as two lines, and `bus at 2s for 1s` as a visit."""
        times = [word for word in words if word.when]
        start = words.index(times[0]) if times[1:] else 0
        if not start or not all(word.when or word.text in (",", "and") for word in words[start:]):
            return
        subject = self._of(tokens_of(words[:start]))
        if len(words[start:]) == len(times):
            yield f"{subject} appears {self._of(tokens_of(times))}"
        elif all(word.text != "only" for word in words):  # twice, it would clash
            yield "\n".join(f"{subject} {self._of(time.tokens)}" for time in times)

    def quoted_names(self, words: Sequence[Word]) -> str:
        def is_name(word: Word) -> bool:
            is_ours = word.when or word.text in _JOINERS or is_negation(word.text)
            return word.tokens[0].kind == "word" and not is_ours

        names = [tokens_of(run) for found, run in groupby(words, is_name) if found]
        return self.edited(
            Change(name[0].span.start, name[-1].span.end, self._quoted(name)) for name in names
        )

    def nearest_forms(self, words: Sequence[Word]) -> Iterator[str]:
        """All the words as a timed sentence or as one name, or with the word about time that they lack."""
        times = [word for word in words if word.when]
        if not times:
            yield from self._without_time()
        elif len(times) == 1 and (when := times[0].when):
            place, time = words.index(times[0]), self._of(times[0].tokens)
            sides = (self._of(tokens_of(side)).strip(" ,:-") for side in (words[:place], words[place + 1 :]))
            if said := " ".join(filter(None, sides)):
                low = when.interval.low.span
                yield f"{f'from {self._source[low]}' if when.kind == 'at' and low else time}: {said}"
                if not any(word.text == "then" for word in words):
                    yield f"{quote(said)} {time}"

    def _without_time(self) -> Iterator[str]:
        for token in self._tokens[1:]:
            leads = {"during": ["only"], "while": ["only"], "when": ["only"]}.get(spelling(token), [])
            for lead in ["at", "for", "appears at"] if token.kind == "number" else leads:
                yield self.edited([Change(token.span.start, token.span.start, f"{lead} ")])
        for word in ("throughout", "sometime"):
            yield (
                f"{self._text} {word}"
                if parses(f"{self._text} {word}")
                else f"{self._quoted(self._tokens)} {word}"
            )


def _candidates(draft: _Draft, cursor: Cursor) -> Iterator[list[str]]:
    """Groups of rewrites, from the most faithful. The first group that holds one that works is offered."""
    yield list(draft.small_mends())
    yield list(draft.respelt())
    yield list(draft.split())[:1]
    has_operator = any(token.kind in (*TEMPORAL, "->") and len(token.text) < 3 for token in cursor.tokens)
    is_wordy = not has_operator and cursor.word() != "let"
    try:
        words = words_of(cursor)
    except SpecError:
        return
    if is_wordy:
        yield list(draft.for_each_time(words))
        if any(word.text in ("then", "before", "after", "until", "followed") for word in words):
            yield [draft.quoted_names(words)]
        yield list(draft.nearest_forms(words))
    yield [draft.quoted_names(words)]


def with_fixes(source: Source, statement: Sequence[Token], error: SpecError) -> SpecError:
    """The error with fixes that were each tried and parse, and with those spelled out in its message."""
    whole = Span(statement[0].span.start, statement[-1].span.end)
    # A line that parses alone is past a limit of the whole spec, which no rewording mends.
    if len(statement) > _MAX_TOKENS or statement[-1].kind == "sentence" or parses(source[whole]):
        return error
    draft = _Draft(source, tokens := trimmed(statement))
    own = {draft.edited(fix.edits): fix.label for fix in error.fixes}
    working: list[str] = []
    for group in [list(own)] if own else _candidates(draft, Cursor(source, tokens)):
        if working := list(filter(_keeps_the_sense, dict.fromkeys(group)))[:_MAX_FIXES]:
            break
    labels = (f"{own[text]}: `{shorten(text)}`" if own else label_for(text) for text in working)
    fixes = tuple(Fix(label, (Change(*whole, text),)) for label, text in zip(labels, working, strict=True))
    return error.saying(error.message + try_these(working), fixes)
