"""The model-specific part of steering: where text and frames lie in a model's attention calls."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from torch import Tensor

from ....tsg_core.models import WAN

if TYPE_CHECKING:
    from ....tsg_core.logic.grid import Grid
    from ....tsg_core.models import TimedSpec
    from ....tsg_core.steering.prefix import Prefix
    from ....tsg_core.steering.run import Steering

Options = dict[str, Any]


class Family(ABC):
    """A family of video models. One instance serves one sampling run."""

    name: str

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

    def video_length(self, latent_frames: int) -> int:
        return WAN.video_length(latent_frames)

    def grid(self, spec: TimedSpec, latent_frames: int) -> Grid:
        """The spec on the frames that attention sees."""
        return spec.spec.on_grid(latent_frames, spec.seconds)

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
    previous = options.get("optimized_attention_override")

    def override(kernel: Callable[..., Tensor], *args: Any, **keywords: Any) -> Tensor:
        return attend(functools.partial(previous, kernel) if previous else kernel, *args, **keywords)

    options["optimized_attention_override"] = override
