"""A prompt's beats, or the sentences of its prose, for a spec to time."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from ...logic.formula import Span
from ...logic.notation import format_bound
from ..saying import format_time
from .labels import description, keys_in
from .markers import has_words
from .reader import Beat, plain, read_prompt

# What is quoted or spoken stays whole, and ends a sentence if it ends in a stop.
_PART = re.compile(r'"[^"\n]*"|“[^”\n]*”|<d>[^<]*</d>|[.!?](?=\s|$)|[。\n]')
_ABBREVIATION = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|St|vs|e\.g|i\.e|[A-Z])\Z")


def sentences_of(prompt: str, most: int) -> list[str]:
    """Those before any closing label, such as `Audio:`. Neighbours are joined if there are too many."""
    text = plain(prompt)
    start, end = description(text)
    end = next((key.start for key in keys_in(text, Span(start + 1, end)) if key.closes), end)
    cuts = [start]
    for part in _PART.finditer(text, start, end):
        is_quoted = len(part[0]) > 1
        ends = part[0].removesuffix("</d>").rstrip('"”').endswith((".", "!", "?", "。", "\n"))
        goes_on = is_quoted and not re.match(r"\s*(?:[^\sa-z,]|$)", text[part.end() : part.end() + 9])
        if ends and not goes_on and not _ABBREVIATION.search(text, max(part.start() - 4, 0), part.start()):
            cuts += [part.end()] if has_words(text[cuts[-1] : part.end()]) else []
    cuts += [end] if has_words(text[cuts[-1] : end]) else []
    cuts = [*cuts[: -1 : max(math.ceil((len(cuts) - 1) / max(most, 1)), 1)], cuts[-1]]
    return [" ".join(prompt[a:b].split()) for a, b in pairwise(cuts)]


def _as_line(beat: Beat) -> str:
    low, high = beat.interval.low, beat.interval.high
    if low.in_seconds and high.in_seconds:
        return f"{format_bound(low).removesuffix('s')}-{format_bound(high)}: {beat.text}"
    return f"from {format_time(low)} to {format_time(high)}: {beat.text}"


def _shared(prompt: str, beats: Sequence[Beat]) -> str:
    cuts = [0, *(at for beat in beats for at in (beat.marker.head.start, beat.span.end)), len(prompt)]
    pieces = (prompt[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))
    return "\n".join(piece.strip(" \r\n;,)") for piece in pieces if has_words(piece)) if beats else prompt


def beats_apart(prompt: str) -> tuple[list[str], str]:
    """A prompt's beats as timed sentences, and the prompt to encode with those."""
    beats = read_prompt(prompt).beats
    # Only a plain range can be cut out. Shots, records and moments in prose are found where they stand.
    keeps_layout = any(m.label or m.stop or not (m.stamp and m.stamp.high) for m in (b.marker for b in beats))
    return list(map(_as_line, beats)), prompt if keeps_layout else _shared(prompt, beats)
