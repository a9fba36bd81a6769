"""Steering for CogVideoX, whether this pack's loader or ComfyUI's own loaded it."""

from __future__ import annotations

import functools
import math
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from torch import Tensor

from .....tsg_core.language.spec import SpecGrid
from .....tsg_core.models import COGVIDEOX
from .....tsg_core.patching import Kernel
from ..attention import route
from ..family import Family, Options, Routes, network_of

if TYPE_CHECKING:
    from .....tsg_core.steering.base import BaseSteering, Frames
    from .....tsg_core.steering.prefix import Prefix

_COMFY_ID = "cogvideox"  # what ComfyUI's model detection calls it


class CogVideoX(Family):
    name = "CogVideoX"
    model = COGVIDEOX
    text_attention = r"blocks\.(\d+)"

    @staticmethod
    def accepts(patcher: Any) -> bool:
        # By its config: older ComfyUIs have no CogVideoX class, and ours would import diffusers.
        config = getattr(getattr(patcher.model, "model_config", None), "unet_config", {})
        return config.get("image_model") == _COMFY_ID and hasattr(network_of(patcher), "blocks")

    @staticmethod
    def size(network: Any) -> tuple[int, int]:
        return len(network.blocks), int(network.num_attention_heads)

    def _timed(self) -> tuple[SpecGrid, Frames]:
        """The 1.5 models make one token frame of two latent frames."""
        grid, _ = super()._timed()
        frames = math.ceil(grid.frames / (self.network.patch_size_t or 1))
        return SpecGrid(grid.spec, replace(grid.clock, frames=frames)), range(frames)

    def routes(self, steering: BaseSteering, options: Options, frames: Frames) -> Routes:
        def attend(layer: int, kernel: Kernel, q: Tensor, k: Tensor, v: Tensor, inputs: Options) -> Tensor:
            return steering.joint(layer, q, k, v, inputs["encoder_hidden_states"].shape[1], kernel=kernel)

        for layer in steering.layers:
            block = self.network.blocks[layer]
            # ComfyUI's own block has no attention module.
            yield route(getattr(block, "attn1", block), functools.partial(attend, layer))

    def share(self, prefix: Prefix, options: Options) -> AbstractContextManager[None]:
        return prefix.blocks(list(self.network.blocks))
