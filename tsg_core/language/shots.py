"""Where a prompt asks for a new shot."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ..logic.clock import Clock
from ..logic.formula import Span
from .beats.labels import LABEL, Label
from .beats.reader import plain
from .plain import Requirement
from .spec import Spec

_LABEL = re.compile(rf"(?<![^\W\d]){LABEL}", re.IGNORECASE)
_CUTS = re.compile(
    r"(?:[\w'-]+\W+){0,4}?(?:cuts? (?:back )?to|(?:hard|jump|smash|fast|quick) cut)\b|.{0,6}切[到至换]", re.I
)
_NO_CUT = re.compile(
    r"\b(?:(?:dissolve|fade|wipe)s? (?:to|from)|fade[- ]in|cross-?fade|whip[- ]pan|transitions?"
    r"|(?:same|continuous) (?:shot|take)|(?:no|without(?: a| any)?) (?:hard )?cut(?:s|ting)?)\b|叠化|转场",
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


def _labels(spec: Spec, line: Requirement) -> list[Label]:
    head = spec.prompt.beats[line.beat - 1].marker.head if line.beat else Span(0, 0)
    return [Label.of(found) for found in _LABEL.finditer(plain(spec.prompt.text[slice(*head)]))]


def new_shots(spec: Spec, clock: Clock) -> Iterator[Shot]:
    """The beats and timed sentences that start a shot or a scene, after the first."""
    lines = [
        (each, clock.edges(each.plain.interval)) for each in spec.requirements if each.plain and each.sentence
    ]
    for line, (start, _) in lines:
        words, labels = (
            plain(line.sentence),
            [] if _ONE_TAKE.search(spec.prompt.text) else _labels(spec, line),
        )
        says_cut = bool((cut := _CUTS.match(words)) and not _NO_CUT.search(cut[0]))
        if not (says_cut or any(label.is_shot for label in labels)):
            continue
        needs_cut = (says_cut or any(label.is_cut for label in labels)) and not _NO_CUT.search(
            words[:_OPENING]
        )
        if line.beat > 1 and spec.prompt.timing == "order":
            yield Shot(line, Fraction(0), clock.seconds, needs_cut)
        elif 0 < start < clock.seconds:
            ends = (
                end for other, (begins, end) in lines if other.beat == line.beat - 1 > 0 and begins < start
            )
            earliest, latest = sorted((start, next(ends, start)))
            yield Shot(line, earliest, latest, needs_cut)
