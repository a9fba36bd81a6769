"""Timed sentences: a range, then free text that is one concept."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..logic.formula import END, Atom, Bound, Interval
from .concepts import Vocabulary
from .cursor import Cursor
from .lexer import tokenize
from .meanings import Plain, gap
from .source import Source
from .statements import as_sentence, lines, sentence_time

_TIME = r"\d[\d.:]{0,8} ?(?:s|secs?|seconds?|秒)?"
_RANGE = rf"(?=[^\n]{{0,24}}?(?:\d ?(?:s|秒)|:\d\d)){_TIME} ?[-–—~～] ?{_TIME}"
_FURTHER_RANGE = re.compile(
    r"(?:(?<=[^\W\d]|[.!?,;\"”)])(?<!from)(?<!^\d\.)[ |;]{1,8}|(?<=[。，；！]))"  # after some text
    rf"(?=[\[(（【]{_RANGE}[\])）】] ?\S|{_RANGE} ?[:：](?!\d))",
    re.MULTILINE | re.IGNORECASE,
)


def parse_sentence(cursor: Cursor, vocabulary: Vocabulary) -> Plain:
    when, text = sentence_time(cursor), cursor.tokens[-1]
    assert when is not None
    return Plain("sentence", (Atom(vocabulary.use_sentence(cursor, text), span=text.span),), (when.interval,))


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


def one_to_a_line(text: str) -> str:
    """Breaks the line before each further `[2-4s]` or `2-4s:`, for sentences that were run together."""
    return _FURTHER_RANGE.sub("\n", text)


def split_prompt(prompt: str) -> tuple[str, str]:
    """A prompt's timed lines, which are a spec, and the rest of it."""
    prompt = one_to_a_line(prompt)
    source = Source(prompt)
    timed: list[str] = []
    rest: list[str] = []
    start = 0
    for line, line_break in lines(tokenize(prompt)):
        end = line_break[0].span.start if line_break else len(prompt)
        text = prompt[start:end].strip()
        sentence = as_sentence(source, line) if line else None
        # `After 2 seconds a cat walks in. It sits.` is prose.
        is_timed = sentence and (line[0].kind != "word" or any(token.kind == ":" for token in sentence))
        (timed if is_timed else rest).append(text)
        start = line_break[0].span.end if line_break else end
    return "\n".join(timed), "\n".join(rest).strip()
