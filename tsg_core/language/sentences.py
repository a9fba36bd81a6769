"""Timed sentences: a range, then free text that is one concept."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ..errors import SpecError
from ..logic.formula import END, Atom, Bound, Interval, Span
from .concepts import Vocabulary
from .cursor import Cursor, spelling
from .forms import SENTENCE
from .grammar import denies_a_name, trimmed
from .lexer import Token
from .meanings import gap
from .plain import Plain
from .source import Source
from .statements import continues, is_bullet, is_temporal, lines
from .whens import When, parse_when
from .words import LABELS

_AFTER_A_RANGE = {":", "-", ",", "->", "=", "|"}


def _take_label(cursor: Cursor) -> None:
    """Takes `Shot 1` or `Intro:`, if a range that opens a sentence follows it."""
    start = cursor.index
    while spelling(cursor.peek()) == "*":
        cursor.take()
    if cursor.accept_word(*LABELS):
        is_numbered = cursor.peek(1).kind != "-" and bool(cursor.accept("number"))
        while cursor.peek().kind in (":", ",") or spelling(cursor.peek()) == "*":
            cursor.take()
        after = cursor.index
        if parse_when(cursor) and (is_numbered or cursor.peek().kind == ":") and cursor.peek().kind != "end":
            start = after
    cursor.index = start


def sentence_time(cursor: Cursor) -> When | None:
    """Takes the range that opens a timed sentence, with the marks around it."""
    while is_bullet(cursor.peek()):
        cursor.take()
    _take_label(cursor)
    start = cursor.index
    found = parse_when(cursor)
    if found and cursor.tokens[start].kind in ("(", "["):  # the brackets stay when the range is dragged
        inside = Span(cursor.tokens[start + 1].span.start, cursor.peek(-2).span.end)
        found = When(found.kind, replace(found.interval, span=inside))
    elif not found and cursor.accept("(", "["):  # (0-2s: a baker kneads dough)
        found = parse_when(cursor)
    written = cursor.tokens[start : cursor.index]
    marks: list[str] = []
    while spelling(cursor.peek()) == "*" or (":" not in marks and cursor.peek().kind in _AFTER_A_RANGE):
        marks.append(cursor.take().kind)
    if not found or found.kind not in ("span", "stay", "all", "in", "edge", "whole"):
        return None
    # Without a colon, `start -> end` and `always dog` are formulas.
    no_formula = any(t.kind == "number" for t in written) or any(
        a.kind == b.kind == "word" for a, b in pairwise(written)
    )
    return found if ":" in marks or (no_formula and found.kind != "whole") else None


def as_sentence(source: Source, line: Sequence[Token]) -> list[Token] | None:
    """The line with its free text as one token, if it starts with a time range.

    `after 1s: no rain` is the line `no rain after 1s`, since a model draws what a sentence names.
    """
    cursor = Cursor(source, line)
    try:
        if not sentence_time(cursor) or cursor.peek().kind == "end":
            return None
        if denies_a_name(Cursor(source, trimmed([token for token in line if token.kind != "comment"]))):
            return None
    except SpecError:  # reported when the line is parsed
        return None
    head, start = line[: cursor.index], cursor.peek().span.start
    text = source.text[start : line[-1].span.end].rstrip()
    unclosed = sum((token.kind in ("(", "[")) - (token.kind in (")", "]")) for token in head)
    if unclosed:
        if text[-1] not in ")]）】":
            return None
        text = text[:-1].rstrip()
    return [*head, Token("sentence", text, Span(start, start + len(text)))]


def with_sentences(source: Source, tokens: Sequence[Token]) -> list[Token]:
    marked: list[Token] = []
    above: list[Token] = []
    for line, line_break in lines(tokens):
        # After `G` or `G[`, a range at the start of a line is that operator's interval.
        opened = above and (above[-1].kind == "(" or any(token.kind == "[" for token in above[-2:]))
        awaited = opened or (above and is_temporal(above[-1]) and continues(above))
        sentence = as_sentence(source, line) if line and not awaited else None
        marked += (sentence or line) + line_break
        above = [token for token in sentence or line if token.kind != "comment"] or above
    return marked


def parse_sentence(cursor: Cursor, vocabulary: Vocabulary) -> Plain:
    when, text = sentence_time(cursor), cursor.tokens[-1]
    assert when is not None
    return Plain(SENTENCE, (Atom(vocabulary.use_sentence(cursor, text), span=text.span),), (when.interval,))


def _yielding(interval: Interval, starts: Sequence[Bound]) -> Interval:
    """Where two spans meet, the later one has the frame."""
    high = interval.high
    if interval.high_open or high == END or high == interval.low:
        return interval
    if any(high.compares_with(start) and high.value == start.value for start in starts):
        return replace(interval, high_open=True)
    # Whether `0-4s` meets `the last second` depends on the clip.
    unknown = tuple(start for start in starts if not high.compares_with(start) and start != interval.low)
    return replace(interval, high=replace(high, yields_to=unknown))


def _in_time_order(plains: Sequence[Plain], places: list[int]) -> list[int]:
    """Spans in different units are taken to be written in order."""
    lows = [plains[place].interval.low for place in places]
    if all(a.compares_with(b) for a in lows for b in lows):
        return sorted(places, key=lambda place: plains[place].interval.low.value)
    return places


def _ends_later(a: Interval, b: Interval | None) -> bool:
    return b is None or (b.high != END and not (a.high.compares_with(b.high) and a.high.value < b.high.value))


def settled(plains: Sequence[Plain]) -> list[Plain]:
    """The sentences of one spec, each with its share of the frames at which its text is absent."""
    starts = list(dict.fromkeys(plain.interval.low for plain in plains))
    result = [replace(plain, intervals=(_yielding(plain.interval, starts),)) for plain in plains]
    for subject in {plain.subject for plain in plains}:
        places = _in_time_order(result, [i for i, plain in enumerate(plains) if plain.subject == subject])
        reached: Interval | None = None
        for place in places:
            interval = result[place].interval
            gaps = gap(reached, interval)
            reached = interval if _ends_later(interval, reached) else reached
            result[place] = replace(
                result[place], gaps=gaps + (gap(reached, None) if place == places[-1] else ())
            )
    return result
