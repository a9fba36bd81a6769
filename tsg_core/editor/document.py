"""A spec and its prompt as bars, on one clip. Lines with errors are left out, and the rest still count."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from ..errors import SpecError
from ..language.plain import Plain, Requirement
from ..language.spec import Spec, SpecGrid
from ..language.statements import statements
from ..logic.clock import Clock
from ..logic.formula import Atom, Hold
from ..logic.notation import format_formula
from .clauses import Clause, Kind, clauses
from .frames import nearest_frame

MAX_BARS = 400


@dataclass(frozen=True)
class Bar:
    concept: str
    kind: Kind
    present: bool  # for a change, the state that it ends in
    first: int
    last: int
    branch: int | None
    requirement: Requirement
    run: int = 1  # frames that a hold lasts
    clause: Clause | None = None  # None for a read-only bar
    atom: Atom | None = None  # its mention in that clause
    edges: tuple[Fraction, Fraction] | None = None  # a timed sentence's seconds, as they were written
    label: str | None = None  # what a line with no time asks of the concept

    @property
    def only(self) -> bool:
        """Whether the opposite is wanted outside the bar."""
        plain = self.requirement.plain
        return bool(self.clause and plain and plain.only)


def _labels(plain: Plain) -> Iterator[tuple[str, str]]:
    """For a line that orders or counts, each concept that it wants seen, and how."""
    facts = {
        "names": list(map(format_formula, plain.subjects)),
        "places": len(plain.subjects),
        "count": plain.count,
    }
    for place, subject in enumerate(plain.subjects, 1):
        if plain.form.labels and isinstance(subject, Atom):
            label = plain.form.labels[:place][-1]
            yield subject.name, label.format(place=place, or_more="" if plain.only else " or more", **facts)


class Document:
    def __init__(self, text: str, clock: Clock, prompt: str = "") -> None:
        self.text = text
        self.clock = clock
        self.prompt = prompt
        self.spec = Spec.read(text, prompt)
        self.clauses = {requirement.span: clauses(requirement) for requirement in self.spec.requirements}

    @property
    def errors(self) -> tuple[SpecError, ...]:
        """The syntax errors. A spec with no requirement cannot run, but it is where every user starts."""
        was_read = self.spec.text == self.text  # a text past the limits yields no tokens either
        if self.spec.requirements or self.prompt.strip() or not was_read:
            return self.spec.errors
        declared = sum(concept.declared for concept in self.spec.vocabulary.values())
        return () if declared == len(list(statements(self.spec.tokens))) else self.spec.errors

    def is_locked(self, requirement: Requirement) -> bool:
        return not self.clauses[requirement.span]

    @cached_property
    def lanes(self) -> list[str]:
        """The concepts that are declared or used, each once."""
        vocabulary = self.spec.vocabulary.values()
        return [each.name for each in vocabulary if each.declared or each.name in self.spec.concepts]

    @cached_property
    def bars(self) -> list[Bar]:
        """The beats and then the text's, up to a little over MAX_BARS. A bar's index is its id."""
        bars: list[Bar] = []
        for requirement in sorted(self.spec.requirements, key=lambda line: not line.beat):
            if len(bars) > MAX_BARS:
                break
            if self.is_locked(requirement):
                bars += self._locked_bars(requirement)
            for clause in self.clauses[requirement.span]:
                bars += self._clause_bars(requirement, clause)
        return bars

    def frames_of(self, clause: Clause) -> tuple[int, int]:
        """A window with no frame in it still gets one, so that dragging can repair it."""
        first, last = self.clock.offsets(clause.interval)
        first = min(max(first, int(clause.kind == "change")), self.clock.last)
        return first, max(first, last)

    def _clause_bars(self, requirement: Requirement, clause: Clause) -> Iterator[Bar]:
        if requirement.shape == "sentence":
            yield self._block(requirement, clause)
            return
        first, last = self.frames_of(clause)
        run = self.clock.run(clause.node.duration) + 1 if isinstance(clause.node, Hold) else 1
        for atom, present, branch in clause.meanwhile if first else ():
            yield Bar(atom.name, "throughout", present, 0, first - 1, branch, requirement)
        for atom, present, branch in clause.wanted:
            yield Bar(atom.name, clause.kind, present, first, last, branch, requirement, run, clause, atom)

    def _block(self, requirement: Requirement, clause: Clause) -> Bar:
        """A sentence's ends are the frames nearest to its times, so two that meet have an end in common."""
        atom, times = clause.wanted[0].atom, self.clock.edges(clause.interval)
        first, last = (nearest_frame(self.clock, time) for time in times)
        return Bar(atom.name, clause.kind, True, first, last, None, requirement, 1, clause, atom, times)

    def _locked_bars(self, requirement: Requirement) -> list[Bar]:
        if requirement.plain and (labels := list(_labels(requirement.plain))):
            whole = 0, self.clock.last
            return [
                Bar(name, "sometime", True, *whole, None, requirement, label=text) for name, text in labels
            ]
        try:
            grid = SpecGrid(replace(self.spec, requirements=(requirement,)), self.clock)
        except SpecError:  # too large, which the diagnostics say
            return []
        return [
            Bar(w.concept, w.kind, w.present, w.first, w.last, w.branch, requirement) for w in grid.windows()
        ]
