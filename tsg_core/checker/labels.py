"""What a labeller is given and what it returns. It sees frames and descriptions, never the schedule."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from PIL import Image

from ..media.clip import Clip

Label = bool | None  # present, absent, or None for unclear
LABEL_NAMES: Mapping[Label, str] = {True: "present", False: "absent", None: "unclear"}
# Called with the frames done and the frames in all. It may raise, to cancel.
Progress = Callable[[int, int], None]


@dataclass(frozen=True, order=True)
class Subject:
    """A concept's name, and the words that say what to look for."""

    name: str
    description: str


@dataclass(frozen=True)
class Trace:
    """One concept over the sampled frames."""

    labels: tuple[Label, ...]
    probabilities: tuple[float, ...] | None = None
    warning: str = ""


@dataclass(frozen=True)
class Labels:
    traces: Mapping[str, Trace]
    replies: Sequence[Sequence[str]] = field(default=())  # for each frame, every raw reply to it


class Labeller(Protocol):
    @property
    def name(self) -> str:
        """What reports call it."""

    @property
    def identity(self) -> str | None:
        """Equal only for labellers that label alike. None if its labels are not worth storing."""

    @property
    def joint(self) -> bool:
        """Whether one subject's labels may depend on which others are asked about."""

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        """A trace for each subject, by name. A request that fails raises; it never becomes a label."""


def each_frame(clip: Clip, progress: Progress | None) -> Iterator[Image.Image]:
    for done, frame in enumerate(clip.frames):
        if progress:
            progress(done, len(clip.frames))
        yield frame
    if progress:
        progress(len(clip.frames), len(clip.frames))
