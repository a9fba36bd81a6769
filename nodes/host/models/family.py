"""The model-specific part of steering: where text and frames lie in a model's attention calls."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.logic.grid import Grid
from ....tsg_core.models import TimedSpec, VideoModel

if TYPE_CHECKING:  # Steering is imported on first use, to keep start-up short.
    from ....tsg_core.steering.prefix import Prefix
    from ....tsg_core.steering.run import Frames, Steering

Options = dict[str, Any]
OVERRIDE = "optimized_attention_override"


class Family(ABC):
    """A family of video models. One instance serves one sampling run."""

    name: str  # the checkpoints that it steers, for errors
    model: VideoModel
    steers_sound = False
    takes_windows = False  # whether it can be steered in context windows

    def __init__(self, patcher: Any) -> None:
        self.patcher = patcher
        self.network = network_of(patcher)

    @staticmethod
    @abstractmethod
    def accepts(patcher: Any) -> bool: ...

    @property
    @abstractmethod
    def layers(self) -> int: ...

    @property
    @abstractmethod
    def heads(self) -> int: ...

    def latent_frames(self, shapes: Sequence[torch.Size], positive: Options) -> int:
        """The clip's own frames, from the shapes of the latent's streams. It is a run's first call."""
        return shapes[0][2]

    def grid(self, spec: TimedSpec, latent_frames: int) -> Grid:
        """The spec on the frames that attention sees. It must be timed for this latent."""
        length = self.model.video_length(latent_frames)
        if self.model.rounded(spec.length) != length:
            raise TSGError(
                f"The spec is timed for {spec.length} frames, but the latent being sampled makes {length}, "
                f"so its events would fall at the wrong times. Set length to {length} on Temporal Spec, or "
                "wire its length to the latent's."
            )
        return Grid(spec.spec, self.model.clock(length, spec.fps))

    def frames(self, grid: Grid, window: list[int] | None) -> Frames | None:
        """Where in the spec each frame of the next pass lies, unless they are simply the spec's frames.

        `window` lists the latent's frames that the pass sees, if it does not see them all.
        """
        return window

    def warnings(self, spec: TimedSpec) -> list[str]:
        if spec.model.strides == self.model.strides:
            return []
        return [
            f"Temporal Spec is set to {spec.model.title}, so its timeline and the checker use other frames "
            f"than were steered. Set its model to {self.model.name}"
        ]

    def check(self, positive: Options) -> None:  # noqa: B027
        """Raise TSGError if this model, as patched and with this conditioning, cannot be steered."""

    @abstractmethod
    def steer(self, steering: Steering, options: Options) -> AbstractContextManager[None]:
        """Send the attention to text through `steering`, for one forward pass of the positive prompt.

        `options` is that pass's own copy of transformer_options.
        """

    def share(self, prefix: Prefix, options: Options) -> AbstractContextManager[None]:
        """Send the work before the first steered layer through `prefix`, for one forward pass."""
        return nullcontext()


def network_of(patcher: Any) -> Any:
    """The transformer, from under torch.compile's wrapper if it has one."""
    network = getattr(patcher.model, "diffusion_model", None)
    return getattr(network, "_orig_mod", network)


def override_attention(options: Options, attend: Callable[..., Tensor]) -> None:
    """Call `attend(plain, q, k, v, heads, **keywords)` in place of each attention call.

    ComfyUI has one slot for this. `plain` is what would have run: another pack's override, or its own kernel.
    """
    previous: Any = options.get(OVERRIDE)

    def override(kernel: Callable[..., Tensor], *args: Any, **keywords: Any) -> Tensor:
        return attend(functools.partial(previous, kernel) if previous else kernel, *args, **keywords)

    def in_containers(q: Any, k: Any, v: Any, *args: Any, **keywords: Any) -> Tensor:
        """ComfyUI's int8 attention has another entry, with other arithmetic, for inputs that it may free."""
        container = type(q)

        def plain(q: Tensor, k: Tensor, v: Tensor, *args: Any, **keywords: Any) -> Any:
            return previous.container_function(*map(container, (q, k, v)), *args, **keywords)

        return attend(plain, q.take(), k.take(), v.take(), *args, **keywords)

    if hasattr(previous, "container_function"):
        vars(override)["container_function"] = in_containers
    options[OVERRIDE] = override
