"""Offers lines that work in place of one that does not, built from the user's own words."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from ..errors import Fix, SpecError
from .concepts import Vocabulary
from .cursor import Cursor, spelling
from .formula import Span
from .lexer import Token, quote, tokenize
from .limits import MAX_LINE_WORDS
from .lines import LineReader
from .meanings import Plain
from .names import ARTICLES, find_verb
from .plain import Word, trimmed, words_of
from .sentences import parse_sentence
from .source import Source, shorten
from .statements import TEMPORAL, statements, with_sentences
from .times import UNITS, with_unit
from .wordlists import NEVER_IN_NAMES, NEVER_LAST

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
_JOINERS = ("then", "and", "or", "before", "after", "until", "followed", "by", "no", "not", "never")


def _read(text: str) -> list[Plain | None] | None:
    """Each line's form, or None if one of them does not parse."""
    text += "\ntrue"  # a line that ran on into the next one would take this in
    source, vocabulary = Source(text), Vocabulary()
    found: list[Plain | None] = []
    try:
        for statement in statements(with_sentences(source, tokenize(text))):
            if statement[-1].kind == "sentence":
                found.append(parse_sentence(Cursor(source, statement), vocabulary))
            elif spelling(statement[0]) == "let":
                vocabulary.declare(Cursor(source, statement))
                found.append(None)
            else:
                meaning = LineReader(source, vocabulary).read(statement)
                found.append(meaning if isinstance(meaning, Plain) else None)
    except SpecError:
        return None
    return found[:-1] if found[1:] and len(statement) == 1 else None


def parses(text: str) -> bool:
    return _read(text) is not None


def label_for(text: str) -> str:
    return (
        "Write "
        + " and ".join(f"`{shorten(line)}`" for line in text.splitlines()[:2])
        + " …" * (text.count("\n") > 1)
    )


def try_these(texts: Iterable[str]) -> str:
    """The end of a message that shows the fixes in full, except for very long ones."""
    shown = [" and ".join(f"`{line}`" for line in text.splitlines()) for text in texts if len(text) < 200]
    return f" Try {' or '.join(shown)}." if shown else ""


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
        if len(tokens) > 1 and spelling(tokens[0]) in ARTICLES:
            tokens = tokens[1:]
        is_one = len(tokens) == 1 and tokens[0].kind in ("word", "string")
        return self._of(tokens) if is_one else quote(self._of(tokens))

    def small_mends(self) -> Iterator[str]:
        """Rewrites that keep every word."""
        cursor = Cursor(self._source, self._tokens)
        bare = []
        for index, token in enumerate(self._tokens):
            before, after = spelling(cursor.peek(index - 1)), cursor.peek(index + 1)
            is_joined = before in ("/", ":", "frame", "frames", "@") or spelling(after) in (
                *UNITS,
                "/",
                "times",
            )
            is_minutes = after.kind == ":" and cursor.peek(index + 2).kind == "number"
            if token.kind == "number" and not (is_joined or is_minutes):
                bare.append((token.span, with_unit(self._source[token.span])))
        if bare:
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
            runs = groupby(self._tokens, lambda token: spelling(token) in marks)  # noqa: B023
            text = "\n".join(self._of(list(run)) for is_mark, run in runs if not is_mark)
            if "\n" in text and all(_read(text) or [None]):
                yield text
        for mark in ("|", "then"):
            runs = groupby(self._tokens, lambda token: spelling(token) == mark)  # noqa: B023
            parts = [self._of(list(run)).strip(" ,") for is_mark, run in runs if not is_mark]
            if len(parts) > 1 and not any(token.kind == "number" for token in self._tokens):
                edges = [f"{round(100 * index / len(parts))}" for index in range(len(parts) + 1)]
                yield "\n".join(
                    f"{a}-{b}%: {part}" for a, b, part in zip(edges, edges[1:], parts, strict=False)
                )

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
        timed = next((word for word in words if word.when), None)
        said = [token for word in words if not word.when for token in word.tokens]
        said = [token for token in said if token.kind not in (":", ",")] or said
        said = said[1:] if said[1:] and spelling(said[0]) == "only" else said
        if not said:
            return
        spelt = [spelling(token) for token in said]
        verb = find_verb(spelt, at_a_moment=True)
        odd = (i for i, t in enumerate(said) if i and (spelt[i] in NEVER_IN_NAMES or t.kind == "number"))
        stop = min(next(odd, len(said)), verb or len(said))
        while stop > 1 and spelt[stop - 1] in NEVER_LAST:
            stop -= 1
        name = self._quoted(said[:stop])
        rest = self._of(said[stop:])
        in_one_piece = not any(w.when and said[0].span < w.tokens[0].span < said[-1].span for w in words)
        if timed is None or timed.when is None:
            if rest and said[stop].kind == "number":
                yield from (f"{name} {lead} {rest}" for lead in ("at", "for", "appears at"))
            if rest.lower().startswith(("during ", "while ", "when ")):
                yield f"{name} only {rest}"
            if in_one_piece:
                yield from (f"{self._quoted(said)} {word}" for word in ("throughout", "sometime"))
            return
        time, kind = self._of(timed.tokens), timed.when.kind
        if (change := _CHANGES.get(spelt[-1]) or _CHANGES.get(spelt[verb or 0])) and stop < len(said):
            yield f"{name} {change} {time}"
        if verb and in_one_piece:
            low = timed.when.interval.low.span
            span = f"from {self._source[low]}" if kind == "at" and low else time
            yield f"{span}: {self._of(said)}"
        if kind in ("at", "by") or time.lower().startswith("after"):
            yield from (f"{name} {change} {time}" for change in ("appears", "leaves"))
        if in_one_piece:
            yield f"{self._quoted(said)} {time}"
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
