"""Offers lines that work in place of one that does not, built from the user's own words."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..errors import Fix, SpecError
from ..logic.formula import Span
from ..logic.notation import quote
from .cursor import Cursor, spelling
from .lexer import Token, tokenize
from .limits import MAX_LINE_WORDS
from .lines import Reader, in_reading_order
from .meanings import Plain
from .names import find_verb
from .plain import Word, trimmed, words_of
from .source import Source, shorten
from .statements import TEMPORAL, statements, with_sentences
from .times import UNITS, with_unit
from .words import BEFORE_A_NAME, NEVER_IN_NAMES, NEVER_LAST

_MAX_FIXES = 3
_MISSPELT = """throughout sometime appears disappears leaves enters exits arrives vanishes between before
    after until during followed seconds frames always never twice only then"""
# The last word or the verb of `shows up`, `runs away` and the like, which are offered as these first.
_CHANGES = {
    **dict.fromkeys(("in", "up", "emerges", "starts", "begins", "joins", "lands"), "appears"),
    **dict.fromkeys(
        ("away", "off", "out", "departs", "stops", "ends", "fades", "escapes", "flees"), "leaves"
    ),
}
_BEFORE_A_NUMBER = ("/", ":", "@", "frame", "frames")
_AFTER_A_NUMBER = ("/", "times", *UNITS)
_JOINERS = ("then", "and", "or", "before", "after", "until", "followed", "by", "no", "not", "never")


def _read(text: str) -> list[Plain | None] | None:
    """Each line's form, or None if one of them does not parse."""
    source = Source(text + "\ntrue")  # a line that ran on into the next one would take this in
    reader = Reader(source)
    try:
        for statement in in_reading_order(statements(with_sentences(source, tokenize(source.text)))):
            reader.read(statement)
    except SpecError:
        return None
    *lines, last = reader.requirements()
    return [line.plain for line in lines] or [None] if last.source == "true" and text.strip() else None


def parses(text: str) -> bool:
    return _read(text) is not None


def label_for(text: str) -> str:
    lines = [f"`{shorten(line)}`" for line in text.splitlines()]
    return f"Write {' and '.join(lines[:2])}{' …' if lines[2:] else ''}"


def try_these(texts: Iterable[str]) -> str:
    """The end of a message that shows the fixes in full, except for very long ones."""
    shown = [" and ".join(f"`{line}`" for line in text.splitlines()) for text in texts if len(text) < 200]
    return f" Try {' or '.join(shown)}." if shown else ""


class _Clause(NamedTuple):
    """The words of a line apart from its times."""

    name: str  # its subject, as spec text
    rest: Sequence[Token]
    verb: str
    whole: Sequence[Token]  # empty if a time stands in the middle


def _subject_end(tokens: Sequence[Token]) -> tuple[int, str]:
    """How many of the words are the subject, and the verb if there is one."""
    words = [spelling(token) for token in tokens]
    verb = find_verb(words, at_a_moment=True)
    odd = (i for i in range(1, len(words)) if words[i] in NEVER_IN_NAMES or tokens[i].kind == "number")
    stop = min(next(odd, len(words)), verb or len(words))
    while stop > 1 and words[stop - 1] in NEVER_LAST:
        stop -= 1
    return stop, words[verb] if verb else ""


class _Draft:
    """A line that does not parse, and the ways to rewrite it."""

    def __init__(self, source: Source, tokens: Sequence[Token]) -> None:
        self._source = source
        self._tokens = tokens
        self._span = Span(tokens[0].span.start, tokens[-1].span.end)
        self._text = source[self._span]

    def _of(self, tokens: Sequence[Token]) -> str:
        return self._source.text[tokens[0].span.start : tokens[-1].span.end] if tokens else ""

    def _edited(self, edits: Sequence[tuple[Span, str]]) -> str:
        shift = self._span.start
        return Fix("", tuple((a - shift, b - shift, text) for (a, b), text in edits)).apply(self._text)

    def _quoted(self, tokens: Sequence[Token]) -> str:
        if len(tokens) > 1 and spelling(tokens[0]) in BEFORE_A_NAME:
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
        """Rewrites that keep every word."""
        if bare := [(token.span, with_unit(self._source[token.span])) for token in self._bare_numbers()]:
            yield self._edited(bare)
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
            if token.kind == "word" and word not in known and len(word) > 3:
                for close in difflib.get_close_matches(word, known, n=1, cutoff=0.8):
                    yield self._edited([(token.span, close)])

    def split(self) -> Iterator[str]:
        """One line for each clause, or one timed sentence for each part of another pack's schedule."""
        for marks in ((";", "."), (";", ".", ","), (";", ".", ",", "and", "while", "but", "then")):
            text = "\n".join(self._parts(*marks))
            if "\n" in text and all(_read(text) or [None]):
                yield text
        if not any(token.kind == "number" for token in self._tokens):
            for parts in (parts for parts in map(self._parts, ("|", "then")) if parts[1:]):
                edges = [round(100 * index / len(parts)) for index in range(len(parts) + 1)]
                yield "\n".join(f"{edges[i]}-{edges[i + 1]}%: {part}" for i, part in enumerate(parts))

    def for_each_time(self, words: Sequence[Word]) -> Iterator[str]:
        """`bus 1-2s and 3-4s` as two lines."""
        times = [word for word in words if word.when]
        start = words.index(times[0]) if times[1:] else 0
        if start and all(word.when or word.text in (",", "and", "again") for word in words[start:]):
            subject = self._of(
                [token for word in words[:start] if word.text != "only" for token in word.tokens]
            )
            yield "\n".join(f"{subject} {self._of(time.tokens)}" for time in times)

    def quoted_names(self, words: Sequence[Word]) -> str:
        runs = groupby(
            words, lambda word: word.tokens[0].kind == "word" and not word.when and word.text not in _JOINERS
        )
        names = [[token for word in run for token in word.tokens] for is_name, run in runs if is_name]
        return self._edited(
            [(Span(name[0].span.start, name[-1].span.end), self._quoted(name)) for name in names]
        )

    def nearest_forms(self, words: Sequence[Word]) -> Iterator[str]:
        """The subject and the first time, in each form that can take them."""
        said = [
            token for word in words if not word.when for token in word.tokens if token.kind not in (":", ",")
        ]
        said = said[1:] if said[1:] and spelling(said[0]) == "only" else said
        if not said:
            return
        times = [word for word in words if word.when]
        is_split = any(said[0].span < time.tokens[0].span < said[-1].span for time in times)
        stop, verb = _subject_end(said)
        clause = _Clause(self._quoted(said[:stop]), said[stop:], verb, [] if is_split else said)
        yield from self._with_time(clause, times[0]) if times else self._without_time(clause)

    def _without_time(self, clause: _Clause) -> Iterator[str]:
        rest = self._of(clause.rest)
        if rest and clause.rest[0].kind == "number":
            yield from (f"{clause.name} {lead} {rest}" for lead in ("at", "for", "appears at"))
        if rest and spelling(clause.rest[0]) in ("during", "while", "when"):
            yield f"{clause.name} only {rest}"
        yield from (f"{self._quoted(clause.whole)} {word}" for word in ("throughout", "sometime"))

    def _with_time(self, clause: _Clause, timed: Word) -> Iterator[str]:
        assert timed.when is not None
        name, time, kind = clause.name, self._of(timed.tokens), timed.when.kind
        if clause.rest and (change := _CHANGES.get(spelling(clause.rest[-1])) or _CHANGES.get(clause.verb)):
            yield f"{name} {change} {time}"
        if clause.verb and clause.whole:
            low = timed.when.interval.low.span
            span = f"from {self._source[low]}" if kind == "at" and low else time
            yield f"{span}: {self._of(clause.whole)}"
        if kind in ("at", "by") or time.lower().startswith("after"):
            yield from (f"{name} {change} {time}" for change in ("appears", "leaves"))
        if clause.whole:
            yield f"{self._quoted(clause.whole)} {time}"
        if kind != "count":
            yield f"{name} only {time}"
        yield f"{name} {time}"


def _candidates(source: Source, tokens: Sequence[Token], wordy: bool) -> Iterator[list[str]]:
    """Groups of rewrites, from the most faithful. The first group that holds one that parses is offered."""
    draft = _Draft(source, tokens)
    yield list(draft.small_mends())
    yield list(draft.respelt())
    yield list(draft.split())[:1]
    try:
        words = words_of(Cursor(source, tokens))
    except SpecError:
        return
    if wordy:
        yield list(draft.for_each_time(words))
        if any(word.text in ("then", "before", "after", "until", "followed") for word in words):
            yield [draft.quoted_names(words)]
        yield list(draft.nearest_forms(words))
    yield [draft.quoted_names(words)]


def _is_wordy(tokens: Sequence[Token]) -> bool:
    has_operator = any(token.kind in (*TEMPORAL, "->") and len(token.text) < 3 for token in tokens)
    return not has_operator and spelling(tokens[0]) != "let"


def with_fixes(source: Source, statement: Sequence[Token], error: SpecError) -> SpecError:
    """The error with fixes that were each tried and parse, and with those spelled out in its message."""
    if len(statement) > MAX_LINE_WORDS // 4 or statement[-1].kind == "sentence" or "limit" in error.message:
        return error
    tokens = trimmed(statement)
    span = Span(tokens[0].span.start, tokens[-1].span.end)
    own = [fix.apply(source.text[: span.end])[span.start :] for fix in error.fixes]
    working: list[str] = []
    for group in [own] if own else _candidates(source, tokens, _is_wordy(tokens)):
        if working := [text for text in dict.fromkeys(group) if _read(text)][:_MAX_FIXES]:
            break
    whole = Span(statement[0].span.start, statement[-1].span.end)
    fixes = tuple(Fix(label_for(text), ((*whole, text),)) for text in working)
    return SpecError(error.message + try_these(working), error.line, error.column, error.length, fixes)
