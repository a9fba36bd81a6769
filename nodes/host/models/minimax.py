"""ComfyUI's own MiniMax H3. One attention call covers text, keyframes, references, sound and then video."""

from __future__ import annotations

import functools
import math
from contextlib import AbstractContextManager
from typing import Any

import comfy.model_base
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.language.spec import SpecGrid
from ....tsg_core.models import MINIMAX_H3
from ....tsg_core.patching import Kernel
from ....tsg_core.steering.base import BaseSteering, Frames
from ....tsg_core.steering.prefix import Prefix
from ....tsg_core.steering.sound import Soundtrack
from .attention import OVERRIDE, prefers_sparse_kernel, route
from .family import Family, Options, Routes


class MiniMaxH3(Family):
    name = "MiniMax H3 (experimental)"
    model = MINIMAX_H3
    text_attention = r"blocks\.(\d+)\.attn"
    sound_rate, sound_axis = 40, 3

    @staticmethod
    def accepts(patcher: Any) -> bool:
        return isinstance(patcher.model, getattr(comfy.model_base, "MiniMaxH3", ()))

    @staticmethod
    def size(network: Any) -> tuple[int, int]:
        return len(network.blocks), int(network.blocks[0].attn.heads)

    @property
    def video_rows(self) -> int:
        sizes = zip(self.clip.shapes[0][2:], self.network.patch_size, strict=True)
        return math.prod(math.ceil(size / patch) for size, patch in sizes)

    @functools.cached_property
    def soundtrack(self) -> Soundtrack:
        """The rows just before the video's: the whole of one channel, then the whole of the other."""
        *_, channels, tokens = self.clip.shapes[1]
        return Soundtrack(self.sound_rate, tuple(range(tokens)) * channels)

    def _timed(self) -> tuple[SpecGrid, Frames]:
        if (fps := self.clip.spec.fps) != MINIMAX_H3.fps:
            raise TSGError(
                f"The spec is timed at {fps:g} fps, but MiniMax H3 always makes {MINIMAX_H3.fps}, so "
                f"its events would fall at the wrong times. Set fps to {MINIMAX_H3.fps} on Temporal Spec."
            )
        return super()._timed()

    def warnings(self, options: Options) -> list[str]:
        found = super().warnings(options)
        if OVERRIDE not in options and any(
            prefers_sparse_kernel(block.attn) for block in self.network.blocks
        ):
            found.append(
                "This checkpoint prefers a sparse attention kernel, which cannot be steered, so steered "
                "steps used the slower, dense one. Set n_tsg to steer fewer steps"
            )
        return found

    def routes(self, steering: BaseSteering, options: Options, frames: Frames) -> Routes:
        for layer in steering.layers:
            yield route(self.network.blocks[layer].attn, functools.partial(self._attend, steering, layer))

    def share(self, prefix: Prefix, options: Options) -> AbstractContextManager[None]:
        return prefix.blocks(self.network.blocks)

    def _attend(
        self, steering: BaseSteering, layer: int, kernel: Kernel, q: Tensor, k: Tensor, v: Tensor, _: Options
    ) -> Tensor:
        some_heads = q.shape[1] < self.heads and len(steering.settings.select_heads(self.heads)) < self.heads
        if q.shape != k.shape or some_heads:
            raise TSGError(
                "Another node splits MiniMax H3's attention, so TSG cannot steer it. "
                "Bypass that node for this model. If it splits only the heads, set heads to all."
            )
        # Every row before the video counts as text: only the prompt's have a concept.
        text_keys = q.shape[2] - self.video_rows
        return steering.joint(layer, q, k, v, text_keys, kernel=kernel, sound=self.soundtrack)
