"""A spec: its text, read line by line so that one bad line does not hide the others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from ..errors import SpecError
from ..logic.clock import DEFAULT_FPS, Clock
from ..logic.formula import names_in
from ..logic.grid import Grid
from .concepts import Concept
from .diagnostics import Diagnostic, diagnose
from .lexer import Token, tokenize
from .limits import MAX_CHARACTERS, MAX_ERRORS
from .lines import Reader, in_reading_order
from .plain import Requirement
from .repairs import with_fixes
from .sentences import with_sentences
from .source import Source
from .statements import statements

_ERRORS_WITH_FIXES = 10  # each fix is tried out, which takes time


@dataclass(frozen=True)
class Spec:
    text: str
    requirements: tuple[Requirement, ...] = field(compare=False, repr=False)  # the lines that parsed
    vocabulary: Mapping[str, Concept] = field(compare=False, repr=False)  # unused declarations too
    source: Source = field(compare=False, repr=False)
    tokens: tuple[Token, ...] = field(default=(), compare=False, repr=False)
    errors: tuple[SpecError, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def parse(cls, text: str) -> Spec:
        """Raises SpecError at the first fault."""
        if not isinstance(text, str):
            raise SpecError(f"A spec is text, not {type(text).__name__}. Pass a string.")
        spec = cls.read(text)
        if spec.errors:
            raise spec.errors[0]
        return spec

    @classmethod
    def read(cls, text: str) -> Spec:
        """Collects the faults in `errors`, and keeps the other lines."""
        if len(text) > MAX_CHARACTERS:
            return _too_long(f"The spec has {len(text):,} characters")
        source = Source(text)
        tokens, reader = with_sentences(source, tokenize(text)), Reader(source)
        errors: list[SpecError] = []
        for statement in in_reading_order(statements(tokens)):
            try:
                reader.read(statement)
            except SpecError as error:
                helped = with_fixes(source, statement, error) if len(errors) < _ERRORS_WITH_FIXES else error
                errors.append(helped.with_traceback(None))
            if reader.size > MAX_CHARACTERS:
                return _too_long(
                    "The spec is too long once each line is counted for each of its phases or visits"
                )
            if len(errors) == MAX_ERRORS:
                break
        requirements = reader.requirements()
        if not requirements and not errors:
            errors.append(SpecError("The spec has no requirement. Write one, such as: cat appears at 2s"))
        errors.sort(key=lambda error: (error.line, error.column))
        return cls(text, requirements, reader.vocabulary.concepts, source, tuple(tokens), tuple(errors))

    @cached_property
    def concepts(self) -> tuple[str, ...]:
        """The names, in order of first use."""
        return tuple(names_in(*(line.formula for line in self.requirements)))

    def concept(self, name: str) -> Concept:
        return self.vocabulary[name]

    def on_grid(
        self, frames: int, seconds: float | Fraction, fps: float | Fraction = DEFAULT_FPS
    ) -> SpecGrid:
        """The spec on evenly spaced frames, of which the first and last are `seconds` apart.

        `fps` is the video's rate, and matters only to times written in video frames.
        """
        return SpecGrid(self, Clock.of(frames, seconds, fps))


def _too_long(cause: str) -> Spec:
    error = SpecError(f"{cause}, and the limit is {MAX_CHARACTERS:,} characters. Shorten it.")
    return Spec("", (), {}, Source(""), errors=(error,))


class SpecGrid(Grid):
    """A grid that knows the text of its lines, and so can say what is wrong with them."""

    def __init__(self, spec: Spec, clock: Clock) -> None:
        super().__init__(spec.requirements, clock)
        self.spec = spec

    def clash(self) -> tuple[Requirement, ...]:
        """Lines that cannot all hold; empty for a satisfiable spec."""
        return tuple(self.spec.requirements[place] for place in self.clashing)

    def diagnostics(self) -> list[Diagnostic]:
        spec = self.spec
        return diagnose(spec.source, spec.requirements, spec.vocabulary, self.clock, self.clash)

    def warnings(self) -> list[str]:
        """What the spec says and its writer may not have meant, each with its line and its fix."""
        return [f"Spec, line {d.line}: {d.message}" for d in self.diagnostics() if d.severity == "warning"]

    def require_usable(self) -> None:
        """Raises SpecError unless sampling toward this spec makes sense."""
        for diagnostic in self.diagnostics():
            if diagnostic.severity == "error":
                raise self.spec.source.error(diagnostic.span, diagnostic.message, *diagnostic.fixes)
