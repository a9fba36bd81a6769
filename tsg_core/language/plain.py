"""A plain-word line as data, and what each form of line knows about itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from ..logic.formula import (
    HALF_SECOND,
    WHOLE,
    And,
    Atom,
    Bound,
    Constraint,
    Formula,
    Interval,
    Span,
    Temporal,
    all_of,
    names_in,
    operands_of,
)

# What a timeline can drag: one window, a sentence's block, its changes, its phases, or one window of options.
Shape = Literal["window", "sentence", "changes", "phases", "choice", "untimed"]


@dataclass(frozen=True, eq=False)
class Form:
    name: str
    example: str
    means: str  # for the manual and the editor's help
    expand: Callable[[Plain], Formula]
    shape: Shape
    says: str = ""  # its standard wording, which `saying.in_words` fills in
    reads: str = "{formula}"  # the read-back, which `read_back` fills in
    words: tuple[str, ...] = ()  # for the editor to complete
    wordings: tuple[str, ...] = ()  # all that it is read from; see `wordings`
    joiner: str = ""  # for a list of any length, the wording between two subjects
    changes: tuple[bool, ...] = ()  # for each of its events, whether the subject is there afterwards
    labels: tuple[str, ...] = ()  # on the bar of each subject, if it is untimed; the last one repeats
    hint: str | None = None  # tells it from a form that looks alike


@dataclass(frozen=True)
class Plain:
    """An interval's span covers its words, such as `from 1s to 3s`."""

    form: Form
    subjects: tuple[Formula, ...]
    intervals: tuple[Interval, ...] = (WHOLE,)  # one for each event or phase
    only: bool = False
    duration: Bound = HALF_SECOND
    count: int = 1
    gaps: tuple[Interval, ...] = ()  # where a timed sentence is absent
    listed: bool = False  # its subject is `cat and dog` in words, of which each comes and goes by itself

    @property
    def subject(self) -> Formula:
        return self.subjects[0]

    @property
    def things(self) -> tuple[Formula, ...]:
        return operands_of(self.subject, And) if self.listed else (self.subject,)

    @property
    def interval(self) -> Interval:
        return self.intervals[0]

    @property
    def formula(self) -> Formula:
        if self.listed and self.form.changes:
            each = (replace(self, subjects=(thing,), listed=False) for thing in self.things)
            return all_of(*map(self.form.expand, each))
        return self.form.expand(self)

    @property
    def spread(self) -> tuple[tuple[str, ...], ...]:
        """See `Constraint.spread`."""
        if self.form.shape == "untimed" and self.form.joiner:
            return (tuple(names_in(*self.subjects)),)
        is_open = WHOLE in self.intervals and (self.only or len(self.form.changes) > 1)
        return tuple(tuple(names_in(thing)) for thing in self.things if is_open)


@dataclass(frozen=True)
class Requirement(Constraint):
    plain: Plain | None
    source: str
    span: Span = field(repr=False)
    beat: int = 0  # its place among the prompt's beats, from 1. Their `line` counts on after the spec's last

    @property
    def title(self) -> str:
        return f"beat {self.beat}" if self.beat else f"line {self.line}"

    @property
    def shape(self) -> Shape | None:
        return self.plain.form.shape if self.plain else None

    @property
    def sentence(self) -> str:
        """Its words, if it is a timed sentence or a beat."""
        subject = self.plain.subject if self.plain and self.shape == "sentence" else None
        return subject.name if isinstance(subject, Atom) else ""

    @property
    def stated(self) -> Formula:
        """Its formula without what its words only imply: absence at other times, and the order of phases."""
        parts = operands_of(self.formula, And)
        return all_of(*(part for part in parts if not (isinstance(part, Temporal) and part.interval.implied)))
