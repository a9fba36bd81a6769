"""Where the beats and timed sentences of a long video lie in each clip's own seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from ..language.dialogue import dialogue_in
from ..language.plain import Requirement
from ..language.spec import Spec
from ..logic.formula import Bound, Interval
from ..models import TimedSpec
from .links import Link

_JUST_AFTER = Fraction(1, 10_000)  # seconds; a shot that starts on a join follows the shared frame


class Share(NamedTuple):
    """What one clip shows of a sentence."""

    line: Requirement
    start: Fraction
    end: Fraction
    is_largest: bool  # any spoken words belong to the clip that has most of their time


Shares = Mapping[int, Share]  # by the line's number


def sentence_times(whole: TimedSpec, links: Sequence[Link]) -> list[Shares]:
    clock = whole.frame_clock(whole.length)
    joins = [0, *(link.end - 1 for link in links)]
    shares: list[dict[int, Share]] = [{} for _ in links]
    for line in whole.spec.requirements:
        if not (line.plain and line.sentence):
            continue
        first, last = (round(time * clock.fps) for time in clock.edges(line.plain.interval))
        sizes = [min(last, joins[at + 1]) - max(first, joins[at]) for at in range(len(links))]
        largest = sizes.index(max(sizes))
        for at, link in enumerate(links):
            if sizes[at] > 0 or at == largest:
                start = 0 if first < joins[at] else first - link.start  # it goes on from the clip before
                end = min(last, joins[at + 1]) - link.start
                begins = start / clock.fps or _JUST_AFTER * (0 < first == joins[at])
                shares[at][line.line] = Share(line, begins, end / clock.fps, at == largest)
    return [*shares]


def with_times(part: Spec, shares: Shares) -> Spec:
    """The part with its sentences' times, by which the checker listens for speech and looks for cuts."""

    def timed(line: Requirement) -> Requirement:
        share = shares.get(line.line)
        if not (share and share.line.plain) or (dialogue_in(share.line.sentence) and not share.is_largest):
            return line
        interval = Interval(Bound(share.start, in_seconds=True), Bound(share.end, in_seconds=True))
        plain = replace(share.line.plain, intervals=(interval,), gaps=())
        return replace(line, plain=plain, source=share.line.source)

    return replace(part, requirements=tuple(map(timed, part.requirements)))
