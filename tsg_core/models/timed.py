"""A spec with the video that it was written for."""

from dataclasses import dataclass, replace
from fractions import Fraction

from ..language.prompt import steerable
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

    def grid(self) -> SpecGrid:
        return SpecGrid(self.spec, self.clock())

    def for_prompt(self, prompt: str) -> tuple["TimedSpec", list[str]]:
        """The spec to steer a prompt by, and any warnings."""
        spec, warnings = steerable(self.spec, prompt)
        return replace(self, spec=spec), warnings
