"""Steering for CogVideoX, whether this pack's loader or ComfyUI's own loaded it."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from torch import Tensor

from .....tsg_core.logic.grid import Grid
from .....tsg_core.models import COGVIDEOX
from ..family import Family, Options, network_of, override_attention

if TYPE_CHECKING:
    from .....tsg_core.models import TimedSpec
    from .....tsg_core.steering.prefix import Prefix
    from .....tsg_core.steering.run import Steering

_COMFY_ID = "cogvideox"  # what ComfyUI's model detection calls it


class CogVideoX(Family):
    name = "CogVideoX"
    model = COGVIDEOX

    @staticmethod
    def accepts(patcher: Any) -> bool:
        # By its config: older ComfyUIs have no CogVideoX class, and ours would import diffusers.
        config = getattr(getattr(patcher.model, "model_config", None), "unet_config", {})
        return config.get("image_model") == _COMFY_ID and hasattr(network_of(patcher), "blocks")

    @property
    def layers(self) -> int:
        return len(self.network.blocks)

    @property
    def heads(self) -> int:
        return int(self.network.num_attention_heads)

    def grid(self, spec: TimedSpec, latent_frames: int) -> Grid:
        """The 1.5 models make one token frame of two latent frames."""
        clock = super().grid(spec, latent_frames).clock
        return Grid(
            spec.spec, replace(clock, frames=math.ceil(latent_frames / (self.network.patch_size_t or 1)))
        )

    @contextmanager
    def steer(self, steering: Steering, options: Options) -> Iterator[None]:
        # A block's one attention call says neither which block it is nor where the text ends.
        entered: list[tuple[int, int]] = []

        def enter(layer: int, block: Any, args: Any, keywords: Options) -> None:
            entered[:] = (
                [(layer, keywords["encoder_hidden_states"].shape[1])] if steering.selects(layer) else []
            )

        def attend(
            plain: Callable[..., Tensor], q: Tensor, k: Tensor, v: Tensor, heads: int, *args: Any, **kw: Any
        ) -> Tensor:
            if not entered:
                return plain(q, k, v, heads, *args, **kw)
            layer, text_keys = entered.pop()
            if not kw.get("skip_reshape"):
                q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (q, k, v))
            out = steering.joint(layer, q, k, v, text_keys)
            return out if kw.get("skip_output_reshape") else out.transpose(1, 2).flatten(2)

        override_attention(options, attend)
        with ExitStack() as hooks:
            for layer, block in enumerate(self.network.blocks):
                hook = functools.partial(enter, layer)
                hooks.enter_context(block.register_forward_pre_hook(hook, with_kwargs=True))
            yield

    def share(self, prefix: Prefix, options: Options) -> AbstractContextManager[None]:
        return prefix.blocks(list(self.network.blocks))
