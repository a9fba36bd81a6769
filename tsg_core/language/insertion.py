"""Adds to a prompt the timed sentences that it lacks, each where the model expects it."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from fractions import Fraction
from itertools import groupby

from ..logic.clock import Clock
from ..logic.formula import Span
from ..logic.windows import windows
from .beats.labels import description, sound_start
from .beats.reader import plain, read_prompt
from .folding import UNSPACED, fold
from .prompt import lacking_sentences, sentence_text
from .search import STOPS
from .source import shorten
from .spec import Spec

_WORD = re.compile(rf"[{UNSPACED}]|\w+")
_CLAUSE = re.compile(r"[^.!?;:\n\]。！？；：]+")
_ALIKE = 0.66  # of two sentences' words, so that one word in three may differ


def _closed(text: str) -> str:
    if text.rstrip("\"'”’」』)").removesuffix("</d>")[-1:] in (*STOPS, *",;:，；："):
        return text
    return text + ("。" if "\u3040" <= text[-1] <= "\u9fff" else ".")


def _nominal_clock(spec: Spec) -> Clock:
    """The text must not depend on the clip's length, so shares are ordered on the length that is implied."""
    intervals = (line.plain.interval for line in spec.requirements if line.plain)
    seconds = [b.value for each in intervals for b in (each.low, each.high) if b.in_seconds]
    return Clock.of(1001, min(max([Fraction(5), *seconds]), Fraction(3600)))


def _place(prompt: str, start: Fraction, clock: Clock) -> int:
    """After the beat in which it starts. With no beats, at the end of the description, before the sound."""
    if beats := read_prompt(prompt).beats:
        begun = [beat for beat in beats if clock.in_seconds(beat.interval.low) <= start]
        return max(begun, key=lambda beat: clock.in_seconds(beat.interval.low), default=beats[0]).span.end
    text = plain(prompt)
    field = description(text)
    return len(prompt[: sound_start(text, Span(field.start + 1, field.end)) or field.end].rstrip())


def prompt_with_sentences(spec: Spec, prompt: str, escape: Callable[[str], str] = str) -> str:
    """The prompt with each timed sentence that it lacks, in order of time.

    `escape` keeps a sentence as text in a host whose prompts have a syntax of their own.
    """
    if not (lacking := lacking_sentences(spec, prompt)):
        return prompt
    clock = _nominal_clock(spec)
    starts = dict.fromkeys(lacking, clock.seconds)
    for window in windows(spec.requirements, clock):
        if window.present and window.concept in starts:
            starts[window.concept] = min(starts[window.concept], clock.time(window.first))
    placed = sorted(
        ((_place(prompt, starts[name], clock), starts[name], name) for name in lacking),
        key=lambda each: each[:2],
    )
    text, reached = "", 0
    for place, own in groupby(placed, lambda each: each[0]):
        parts = [
            text + prompt[reached:place],
            *(escape(sentence_text(spec.concept(name))) for *_, name in own),
        ]
        text, reached = " ".join(_closed(part) for part in parts if part), place
    rest = prompt[reached:]
    return f"{text}{' ' * rest[:1].isalnum()}{rest}".strip()


def near_twins(spec: Spec, prompt: str) -> Iterator[tuple[str, str]]:
    """Each sentence that will be added although the prompt has nearly the same, with a warning."""
    sentences = [sentence_text(spec.concept(name)) for name in spec.concepts if spec.concept(name).sentence]
    lacking = lacking_sentences(spec, prompt)
    timed = {fold(sentence).rstrip(STOPS) for sentence in sentences}
    clauses = [
        each for each in map(str.strip, _CLAUSE.findall(prompt) if lacking else ()) if fold(each) not in timed
    ]
    for name in lacking:
        sentence = sentence_text(spec.concept(name))
        matcher = SequenceMatcher(b=_WORD.findall(fold(sentence)), autojunk=False)
        for clause in clauses:
            matcher.set_seq1(_WORD.findall(fold(clause)))
            if (
                matcher.real_quick_ratio() >= _ALIKE
                and matcher.quick_ratio() >= _ALIKE
                and matcher.ratio() >= _ALIKE
            ):
                yield (
                    name,
                    (
                        f"“{shorten(sentence)}” is added to the prompt, which has “{shorten(clause)}” too, "
                        "with no time. If they are one sentence, word them alike."
                    ),
                )
                break
