"""One clip's part of a spec. Its lines keep the numbers that they have in the whole."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..language.beats.reader import Prompt
from ..language.plain import Requirement
from ..language.prompt import is_in_prompt, lacking_sentences
from ..language.source import shorten
from ..language.spec import Spec
from ..logic.formula import Always, And, Formula, names_in, without
from ..logic.notation import format_formula
from ..models import TimedSpec

Duties = tuple[Requirement, Sequence[Formula]]  # a line of the whole, and what it asks of one clip


def spec_of(whole: Spec, lines: Iterable[Duties]) -> Spec:
    requirements = []
    for line, duties in lines:
        if duties:
            source = " & ".join(map(format_formula, duties))
            requirements.append(
                replace(line, formula=And(tuple(duties)), plain=None, source=source, spread=())
            )
    used = {name for line in requirements for name in names_in(line.formula)}
    vocabulary = {name: concept for name, concept in whole.vocabulary.items() if name in used}
    text = "\n".join(line.source for line in requirements)
    prompt = whole.prompt if whole.prompt.beats else Prompt()  # to find them by; the lines have their times
    return Spec(text, tuple(requirements), vocabulary, whole.source, prompt=prompt)


@dataclass(frozen=True)
class Part(TimedSpec):
    number: int = 1
    is_last: bool = True
    start: int = 0  # its first frame, in the finished video
    whole: TimedSpec | None = None

    def for_prompt(self, prompt: str) -> tuple[TimedSpec, list[str]]:
        """Without the concepts that the prompt lacks and that the clip can do without."""
        grid = self.grid()
        rows: dict[str, list[bool | None]] = {name: [None] * grid.frames for name in self.spec.concepts}
        absent: set[str] = set()
        late: set[str] = set()
        for name in self._lacking(prompt):
            never: list[bool | None] = [False] * grid.frames
            at_the_join = [*never[1:], None]
            may_wait = not (self.is_last or self.spec.concept(name).sentence)
            if grid.completion(rows | {name: never}) is not None:
                rows[name] = never
                absent.add(name)
            elif may_wait and grid.completion(rows | {name: at_the_join}) is not None:
                rows[name] = at_the_join
                late.add(name)
        warnings = [
            f"{shorten(name)} is due in the last frame of clip {self.number}, and this prompt lacks it, so "
            "it will come a frame late. Name it in this prompt, or give the checker a tolerance."
            for name in sorted(late)
        ]
        lines = [(line, self._kept(line, absent, late)) for line in self.spec.requirements]
        return replace(self, spec=spec_of(self.spec, lines)), warnings

    def _lacking(self, prompt: str) -> list[str]:
        concepts = map(self.spec.concept, self.spec.concepts)
        named = [concept for concept in concepts if not concept.sentence]
        unfound = [c.name for c in named if not is_in_prompt(c, prompt)]
        return unfound + lacking_sentences(self.spec, prompt)

    def _kept(self, line: Requirement, absent: set[str], late: set[str]) -> list[Formula]:
        assert isinstance(line.formula, And)
        duties = [without(duty, absent) for duty in line.formula.operands]
        if late:  # What was to make way for it at the join stays too.
            join = self.clock().bound(self.clock().last)
            duties = [duty for duty in duties if not (isinstance(duty, Always) and duty.interval.low == join)]
        return [duty for duty in duties if names_in(duty) and late.isdisjoint(names_in(duty))]
