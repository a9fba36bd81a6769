"""ComfyUI's own MiniMax H3. One attention call covers text, keyframes, references, sound and then video."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import comfy.model_base
import torch
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.logic.grid import Grid
from ....tsg_core.models import MINIMAX_H3, TimedSpec
from ....tsg_core.steering.prefix import Prefix
from ....tsg_core.steering.run import Steering
from .family import Family, Options, override_attention


class MiniMaxH3(Family):
    name = "MiniMax H3 (experimental)"
    model = MINIMAX_H3

    @staticmethod
    def accepts(patcher: Any) -> bool:
        return isinstance(patcher.model, getattr(comfy.model_base, "MiniMaxH3", ()))

    @property
    def layers(self) -> int:
        return len(self.network.blocks)

    @property
    def heads(self) -> int:
        return int(self.network.blocks[0].attn.heads)

    def latent_frames(self, shapes: Sequence[torch.Size], positive: Options) -> int:
        sizes = zip(shapes[0][2:], self.network.patch_size, strict=True)
        self._video_rows = math.prod(math.ceil(size / patch) for size, patch in sizes)
        return shapes[0][2]

    def grid(self, spec: TimedSpec, latent_frames: int) -> Grid:
        if spec.fps != MINIMAX_H3.fps:
            raise TSGError(
                f"The spec is timed at {spec.fps:g} fps, but MiniMax H3 always makes {MINIMAX_H3.fps}, so "
                f"its events would fall at the wrong times. Set fps to {MINIMAX_H3.fps} on Temporal Spec."
            )
        return super().grid(spec, latent_frames)

    @contextmanager
    def steer(self, steering: Steering, options: Options) -> Iterator[None]:
        running: list[int] = []  # the steered layer whose attention module is in its forward pass

        def attend(
            plain: Callable[..., Tensor], q: Tensor, k: Tensor, v: Tensor, *args: Any, **keywords: Any
        ) -> Tensor:
            if not running:
                return plain(q, k, v, *args, **keywords)
            some_heads = (
                q.shape[1] < self.heads and len(steering.settings.select_heads(self.heads)) < self.heads
            )
            if keywords.get("mask") is not None or q.shape != k.shape or some_heads:
                raise TSGError(
                    "Another node masks or splits MiniMax H3's attention, so TSG cannot steer it. "
                    "Bypass that node for this model. If it splits only the heads, set heads to all."
                )
            # Every row before the video counts as text: only the prompt's have a concept.
            out = steering.joint(running[0], q, k, v, q.shape[2] - self._video_rows)
            return out.transpose(1, 2).flatten(2)

        override_attention(options, attend)
        with ExitStack() as hooks:
            for layer in steering.layers:
                module = self.network.blocks[layer].attn
                enter = functools.partial(lambda layer, *_: running.append(layer), layer)
                hooks.enter_context(module.register_forward_pre_hook(enter))
                hooks.enter_context(module.register_forward_hook(lambda *_: running.clear()))
            yield

    def share(self, prefix: Prefix, options: Options) -> AbstractContextManager[None]:
        return prefix.blocks(self.network.blocks)
