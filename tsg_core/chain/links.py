"""Where the clips of a chain lie in the finished video."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import TSGError
from ..logic.clock import Clock, exact
from ..models import TimedSpec

MAX_CLIPS = 200


@dataclass(frozen=True)
class Link:
    """One clip. The frames that it shares with the clip before belong to that one."""

    start: int  # its first video frame, in the finished video
    end: int  # the frame after the last one that the video takes from it
    length: int  # as it is sampled
    clock: Clock  # of its own latent frames
    lead: int  # how many of those come before the ones that it adds
    adds: range  # those, as frames of the finished video's clock

    def local(self, frame: int) -> int:
        return frame - self.adds.start + self.lead

    def row(self, whole: Sequence[bool | None]) -> tuple[bool | None, ...]:
        """A row of the finished video, on this clip's frames. Those that it does not add are None."""
        added = whole[self.adds.start : self.adds.stop]
        return (*[None] * self.lead, *added, *[None] * (self.clock.frames - self.local(self.adds.stop)))

    @property
    def is_cut(self) -> bool:
        """Whether it has latent frames past the part that the finished video takes."""
        return self.local(self.adds.stop) < self.clock.frames


def require_room(spec: TimedSpec, clip_length: int, overlap: int) -> None:
    spec.model.check_length(clip_length)
    if not 0 <= overlap < clip_length:
        raise TSGError(
            f"Clips of {clip_length} frames cannot share {overlap}. Make the clips longer than the overlap, "
            "which is the number of frames that each takes over from the one before."
        )
    if (clips := math.ceil((spec.length - overlap) / (clip_length - overlap))) > MAX_CLIPS:
        raise TSGError(
            f"This takes {clips:,} clips, and the limit is {MAX_CLIPS}. Make each clip longer, or the video "
            "shorter."
        )


def lay_out(
    spec: TimedSpec, clip_length: int, overlap: int, ends: Sequence[int] = ()
) -> tuple[Sequence[Link], Clock]:
    """The clips, and the finished video's clock: the latent frames that they add, one after another.

    Without `ends`, every clip but the last is as long as it may be.
    """
    model, rate = spec.model, exact(spec.fps, "The frame rate")
    require_room(spec, clip_length, overlap)
    ends = ends or [*range(clip_length, spec.length, clip_length - overlap), spec.length]
    step, rest = model.lengths
    links: list[Link] = []
    indices: list[int] = []
    for end in ends:
        start = links[-1].end - overlap if links else 0
        needed = max(end - start, 2)
        length = needed + (rest - needed) % step
        own = [start + index for index in model.frame_indices(length)]
        lead = sum(index < start + overlap for index in own) if links else 0
        added = sorted({min(index, end - 1) for index in own[lead:]})
        adds = range(len(indices), len(indices) + len(added))
        links.append(Link(start, end, length, model.clock(length, spec.fps), lead, adds))
        indices += added
    return links, model.rounding(Clock.at([index / rate for index in indices], rate))
