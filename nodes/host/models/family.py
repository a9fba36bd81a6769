"""The model-specific part of steering: where text and frames lie in a model's attention calls."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch

from ....tsg_core.errors import TSGError
from ....tsg_core.language.spec import SpecGrid
from ....tsg_core.models import TimedSpec, VideoModel

if TYPE_CHECKING:  # Steering is imported on first use, to keep start-up short.
    from ....tsg_core.steering.base import BaseSteering, Frames
    from ....tsg_core.steering.prefix import Prefix

Options = dict[str, Any]
Routes = Iterator[AbstractContextManager[None]]


@dataclass(frozen=True)
class Clip:
    """What a sampler is about to make."""

    spec: TimedSpec
    shapes: Sequence[torch.Size]  # of the latent's streams: the video, then any sound
    positive: Options
    refined: bool  # whether an earlier stage sampled it under this spec


class Family(ABC):
    """A family of video models. One instance serves one sampling run."""

    name: str  # the checkpoints that it steers, for errors
    model: VideoModel
    text_attention: str  # a pattern for the modules that attend to the prompt, with their block's number
    sound_has_own_call = False  # which the paper's method can then steer
    sound_rate, sound_axis = 0, 0  # of a latent with sound: its tokens a second, and where its time runs
    takes_windows = False  # whether it can be steered in context windows

    def __init__(self, patcher: Any, clip: Clip) -> None:
        self.network, self.clip = network_of(patcher), clip
        self.layers, self.heads = self.size(self.network)
        # The spec on its frames, and which of those each frame of the latent is.
        self.grid, self.timeline = self._timed()

    @staticmethod
    @abstractmethod
    def accepts(patcher: Any) -> bool: ...

    @staticmethod
    @abstractmethod
    def size(network: Any) -> tuple[int, int]:
        """The number of layers, and of heads."""

    @classmethod  # noqa: B027
    def check(cls, patcher: Any, positive: Options) -> None:
        """Raise TSGError if this model, with this conditioning, cannot be steered."""

    @abstractmethod
    def routes(self, steering: BaseSteering, options: Options, frames: Frames) -> Routes:
        """What sends the attention to text through `steering`, in one forward pass of the positive prompt.

        `options` is that pass's own copy of transformer_options.
        """

    def share(self, prefix: Prefix, options: Options) -> AbstractContextManager[None]:
        """Send the work before the first steered layer through `prefix`, for one forward pass."""
        return nullcontext()

    def keeping(self, patcher: Any, places: Collection[int]) -> AbstractContextManager[None]:
        """Around a run in which TSG's noise mask keeps these frames of the latent."""
        return nullcontext()

    def frames(self, window: list[int] | None) -> Frames:
        """Where in the spec each frame of a pass lies. `window` lists its latent frames, if not all."""
        return self.timeline if window is None else [self.timeline[frame] for frame in window]

    def warnings(self, options: Options) -> list[str]:
        spec = self.clip.spec
        if spec.model.strides == self.model.strides:
            return []
        return [
            f"Temporal Spec is set to {spec.model.title}, so its timeline and the checker use other frames "
            f"than were steered. Set its model to {self.model.name}"
        ]

    def _timed(self) -> tuple[SpecGrid, Frames]:
        return self._frame_for_frame(self.clip.shapes[0][2])

    def _frame_for_frame(self, latent_frames: int) -> tuple[SpecGrid, Frames]:
        """For a spec that must be timed for exactly these frames."""
        spec, length = self.clip.spec, self.model.video_length(latent_frames)
        if self.model.rounded(spec.length) != length:
            raise TSGError(
                f"The spec is timed for {spec.length} frames, but the latent being sampled makes {length}, "
                f"so its events would fall at the wrong times. Set length to {length} on Temporal Spec, or "
                "wire its length to the latent's. If this sampler makes a longer video in tiles, or follows "
                "a node that adds frames, keep the length: use ComfyUI's Context Windows in place of the "
                "tiles, or leave TSG off this sampler."
            )
        return SpecGrid(spec.spec, self.model.clock(length, spec.fps)), range(latent_frames)


def network_of(patcher: Any) -> Any:
    """The transformer, from under torch.compile's wrapper if it has one."""
    network = getattr(patcher.model, "diffusion_model", None)
    return getattr(network, "_orig_mod", network)
