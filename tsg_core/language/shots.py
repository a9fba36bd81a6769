"""Where a prompt asks for a new shot."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ..logic.clock import Clock
from .beats.labels import LABEL, Label
from .beats.reader import plain
from .plain import Requirement
from .spec import Spec

_LABEL = re.compile(rf"(?<![^\W\d]){LABEL}", re.IGNORECASE)
_CUTS = re.compile(
    r"(?:[\w'-]+\W+){0,4}?(?:cuts? (?:back )?to|(?:hard|jump|smash|fast|quick) cut)\b|.{0,6}切[到至换]", re.I
)
_NO_CUT = re.compile(
    r"\b(?:dissolv|fad(?:e|ing)|cross-?fad|morph|whip[- ]pan|wipe|transition|seamless|continuous|same shot|"
    r"(?:no|without(?: a| any)?) (?:hard )?cut)|一镜到底|叠化|转场",
    re.IGNORECASE,
)
_ONE_TAKE = re.compile(
    r"\b(?:(?:one|single)[- ](?:take|(?:continuous|unbroken) (?:shot|take))|no cuts)\b|一镜到底",
    re.IGNORECASE,
)
_OPENING = 80  # characters of a beat in which it says how it begins


@dataclass(frozen=True)
class Shot:
    line: Requirement
    earliest: Fraction
    latest: Fraction  # later than `earliest` if the shot before it overlaps it, or if it has no time
    needs_cut: bool  # if not, a cut may be there or not: a scene can change by a dissolve


def new_shots(spec: Spec, clock: Clock) -> Iterator[Shot]:
    """One for each beat or timed sentence but those that start the clip."""
    lines = [
        (line, clock.edges(line.plain.interval)) for line in spec.requirements if line.plain and line.sentence
    ]
    is_one_take = _ONE_TAKE.search(spec.prompt.text)
    for line, (start, _) in lines:
        words = plain(line.sentence)
        head = (
            plain(spec.source[line.plain.interval.span])
            if line.beat and line.plain and line.plain.interval.span
            else ""
        )
        is_labelled = any(Label.of(found).is_cut for found in _LABEL.finditer(head)) and not is_one_take
        is_soft = _NO_CUT.search(words[:_OPENING])
        needs_cut = bool(_CUTS.match(words) or is_labelled) and not is_soft
        if line.beat > 1 and spec.prompt.timing == "order":
            yield Shot(line, Fraction(0), clock.seconds, needs_cut)
        elif 0 < start < clock.seconds:
            ends = (
                end for other, (begins, end) in lines if other.beat == line.beat - 1 > 0 and begins < start
            )
            earliest, latest = sorted((start, next(ends, start)))
            yield Shot(line, earliest, latest, needs_cut)
