"""A parsed spec."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from ..errors import SpecError
from .clock import Clock, exact
from .concepts import Concept
from .formula import Atom, walk
from .grid import Grid
from .parser import Parsed, Requirement, parse
from .source import Source


@dataclass(frozen=True)
class Spec:
    text: str
    requirements: tuple[Requirement, ...] = field(compare=False, repr=False)
    vocabulary: Mapping[str, Concept] = field(compare=False, repr=False)  # unused declarations too
    source: Source = field(compare=False, repr=False)

    @classmethod
    def parse(cls, text: str) -> Spec:
        """Raises SpecError at the first fault."""
        if not isinstance(text, str):
            raise SpecError(f"A spec is text, not {type(text).__name__}. Pass a string.")
        parsed = parse(text)
        if parsed.errors:
            raise parsed.errors[0]
        return cls.of(parsed)

    @classmethod
    def of(cls, parsed: Parsed) -> Spec:
        """The lines that parsed, for an editor that reports the others itself."""
        return cls(parsed.source.text, parsed.requirements, parsed.vocabulary, parsed.source)

    @cached_property
    def concepts(self) -> tuple[str, ...]:
        """The names, in order of first use."""
        nodes = (node for requirement in self.requirements for node in walk(requirement.formula))
        return tuple(dict.fromkeys(node.name for node in nodes if isinstance(node, Atom)))

    def concept(self, name: str) -> Concept:
        return self.vocabulary[name]

    def on_grid(self, frames: int, seconds: float | Fraction) -> Grid:
        """The spec on evenly spaced frames, of which the first and last are `seconds` apart."""
        return Grid(self, Clock.of(frames, seconds))


@dataclass(frozen=True)
class TimedSpec:
    """A spec with the video that it was written for."""

    spec: Spec
    length: int
    fps: float

    def __post_init__(self) -> None:
        Clock.of(self.length, self.seconds)

    @property
    def seconds(self) -> Fraction:
        return (self.length - 1) / exact(self.fps, "The frame rate")
