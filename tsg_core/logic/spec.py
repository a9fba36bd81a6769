"""The way in: text to a spec, and a spec to a grid of frames."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from ..errors import SpecError
from .clock import DEFAULT_FPS, Clock
from .grid import Grid
from .parsed import ParsedSpec
from .parser import Parsed, parse


@dataclass(frozen=True)
class Spec(ParsedSpec):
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

    def on_grid(self, frames: int, seconds: float | Fraction, fps: float | Fraction = DEFAULT_FPS) -> Grid:
        """The spec on evenly spaced frames, of which the first and last are `seconds` apart.

        `fps` is the video's rate, and matters only to times written in video frames.
        """
        return Grid(self, Clock.of(frames, seconds, fps))
