"""What the pack must know about a family of video models."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from ..errors import TSGError
from ..logic.clock import Clock, exact


@dataclass(frozen=True)
class VideoModel:
    """A length counts video frames. A latent frame's time is that of the last video frame in it."""

    name: str  # as workflows and commands store it
    title: str
    fps: int  # the usual rate; a spec may give another
    attention: Literal["cross", "joint"]  # whether text has an attention call of its own, or shares video's
    text_tokens: int | None  # the most that the model reads, or None if it has no fixed limit
    strides: tuple[int, ...]  # video frames from one latent frame to the next, repeating
    lengths: tuple[int, int]  # (a, b): it makes clips of a * n + b frames
    rounds_up: bool = False  # which way ComfyUI's empty latent takes any other length
    overlap: int = 1  # the frames that a clip of a long video takes over from the one before

    def frame_indices(self, length: int) -> list[int]:
        """The video frame on which each latent frame falls."""
        indices = itertools.accumulate(itertools.cycle(self.strides), initial=0)
        return list(itertools.takewhile(lambda index: index < length, indices))

    def latent_frames(self, length: int) -> int:
        return len(self.frame_indices(length))

    def video_length(self, latent_frames: int) -> int:
        return 1 + sum(itertools.islice(itertools.cycle(self.strides), latent_frames - 1))

    def rounded(self, length: int) -> int:
        """The length that comes out when ComfyUI's empty latent is asked for `length`."""
        step, rest = self.lengths
        if self.rounds_up:
            return length + (rest - length) % step
        return self.video_length(max(self.latent_frames(length), 1))

    def check_length(self, length: int) -> None:
        step, rest = self.lengths
        shortest = rest if rest > 1 else rest + step
        if length < shortest or (length - rest) % step:
            below = max(length - (length - rest) % step, shortest)
            raise TSGError(
                f"This model makes clips of {step}n + {rest} frames, not {length}. "
                f"Use {below} or {below + step}."
            )

    def clock(self, length: int, fps: float | Fraction | None = None) -> Clock:
        """A clip's latent frames and their times, shared by the sampler, the checker and the editor."""
        rate = exact(self.fps if fps is None else fps, "The frame rate")
        if length > 1:
            Clock.of(length, (length - 1) / rate)  # refuses an absurd length before its frames are listed
        indices = self.frame_indices(self.rounded(length))
        if len(indices) < 2:
            raise TSGError(
                f"A length of {length} is one latent frame, which has no timing. "
                f"Use at least {self.video_length(2)}."
            )
        return self.rounding(Clock.at([index / rate for index in indices], rate))

    def rounding(self, clock: Clock, fps: float | Fraction | None = None) -> Clock:
        """The clock, told how far this model rounds a length at this rate."""
        return replace(clock, rounding=self.lengths[0] / exact(fps or clock.fps, "The frame rate"))


def check_size(width: int, height: int, multiple: int) -> None:
    """Refuses a size that a pipeline would round without asking, or fail on in mid-run."""
    for name, value in (("width", width), ("height", height)):
        if value < multiple or value % multiple:
            below = max(value // multiple, 1) * multiple
            raise TSGError(
                f"This model needs a {name} that is a multiple of {multiple}, not {value}. "
                f"Use {below} or {below + multiple}."
            )
