"""A spec with the video that it was written for."""

from dataclasses import dataclass, replace
from fractions import Fraction

from ..errors import TSGError
from ..language.prompt import lacking_sentences, steerable
from ..language.source import shorten
from ..language.spec import Spec, SpecGrid
from ..logic.clock import Clock, exact
from .families import DEFAULT_MODEL
from .video_model import VideoModel


@dataclass(frozen=True)
class TimedSpec:
    spec: Spec
    length: int  # as the user gave it; `made_length` is what will be made
    fps: float
    model: VideoModel = DEFAULT_MODEL

    def __post_init__(self) -> None:
        Clock.of(self.length, self.seconds)

    @property
    def seconds(self) -> Fraction:
        return (self.length - 1) / exact(self.fps, "The frame rate")

    @property
    def made_length(self) -> int:
        return self.model.rounded(self.length)

    def clock(self) -> Clock:
        """The latent frames that the sampler steers."""
        return self.model.clock(self.length, self.fps)

    def frame_clock(self, length: int) -> Clock:
        """Every frame of a video of this length, on which a time is read as it was written."""
        rate = exact(self.fps, "The frame rate")
        return self.model.rounding(Clock.of(length, (length - 1) / rate, rate))

    def grid(self) -> SpecGrid:
        return SpecGrid(self.spec, self.clock())

    def for_prompt(self, prompt: str) -> tuple["TimedSpec", list[str]]:
        """The spec to steer a prompt by, and any warnings."""
        if lost := [name for name in lacking_sentences(self.spec, prompt) if self.spec.concept(name).beats]:
            raise TSGError(
                f"This prompt lacks the beat “{shorten(lost[0])}”, so it is not the one that Temporal Spec "
                "read. Wire Temporal Spec's prompt output to this node, and put whatever rewrites the prompt "
                "before Temporal Spec."
            )
        spec, warnings = steerable(self.spec, prompt)
        return replace(self, spec=spec), warnings
