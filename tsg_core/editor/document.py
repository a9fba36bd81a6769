"""A spec's text with its bars, on one clip. Lines with errors are left out, and the rest still count."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from ..errors import SpecError
from ..language.lines import Requirement
from ..language.spec import Spec, SpecGrid
from ..language.statements import statements
from ..logic.clock import Clock
from ..logic.formula import Hold
from .clauses import Clause, Kind, Leaf, clauses
from .wording import edges, nearest_frame, untimed_labels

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
    place: tuple[Clause, Leaf] | None = None  # None for a read-only bar
    edges: tuple[Fraction, Fraction] | None = None  # a timed sentence's seconds, as they were written
    label: str | None = None  # what a line with no time asks of the concept

    @property
    def form(self) -> str | None:
        return self.requirement.plain.form if self.requirement.plain else None

    @property
    def only(self) -> bool:
        """Whether the opposite is wanted outside the bar."""
        plain = self.requirement.plain
        return bool(self.place and plain and plain.only and plain.form != "never")


class Document:
    def __init__(self, text: str, clock: Clock) -> None:
        self.text = text
        self.clock = clock
        self.spec = Spec.read(text)
        self.code = [token for token in self.spec.tokens if token.kind not in ("newline", "comment")]
        self.clauses = {requirement.span: clauses(requirement) for requirement in self.spec.requirements}

    @property
    def errors(self) -> tuple[SpecError, ...]:
        """The syntax errors. A spec with no requirement cannot run, but it is where every user starts."""
        was_read = self.spec.source.text == self.text  # a text past the limits yields no tokens either
        if self.spec.requirements or not was_read:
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
        """In the order of the text, up to a little over MAX_BARS. A bar's index is its id."""
        bars: list[Bar] = []
        for requirement in self.spec.requirements:
            if len(bars) > MAX_BARS:
                break
            if self.is_locked(requirement):
                bars += self._locked_bars(requirement)
            for clause in self.clauses[requirement.span]:
                bars += self._clause_bars(requirement, clause)
        return bars

    def _clause_bars(self, requirement: Requirement, clause: Clause) -> Iterator[Bar]:
        if requirement.plain and requirement.plain.form == "sentence":
            yield self._block(requirement, clause)
            return
        first, last = self.clock.offsets(clause.interval)
        # A window with no frame in it still gets a bar, so that dragging can repair it.
        first = min(max(first, int(clause.kind == "change")), self.clock.last)
        last = max(first, last)
        run = self.clock.run(clause.node.duration) + 1 if isinstance(clause.node, Hold) else 1
        for leaf in clause.meanwhile if first else ():
            yield Bar(leaf.atom.name, "throughout", leaf.present, 0, first - 1, leaf.branch, requirement)
        for leaf in clause.leaves:
            name, place = leaf.atom.name, (clause, leaf)
            yield Bar(name, clause.kind, leaf.present, first, last, leaf.branch, requirement, run, place)

    def _block(self, requirement: Requirement, clause: Clause) -> Bar:
        """A sentence's ends are the frames nearest to its times, so two that meet have an end in common."""
        (leaf,), times = clause.leaves, edges(self.clock, clause.interval)
        first, last = (nearest_frame(self.clock, time) for time in times)
        return Bar(
            leaf.atom.name, clause.kind, True, first, last, None, requirement, 1, (clause, leaf), times
        )

    def _locked_bars(self, requirement: Requirement) -> list[Bar]:
        if requirement.plain and (labels := list(untimed_labels(requirement.plain))):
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
