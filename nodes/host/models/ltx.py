"""ComfyUI's own LTX-2.x, whose video and sound each attend to the text in a call of their own."""

from __future__ import annotations

import functools
import math
from contextlib import AbstractContextManager
from typing import Any

import comfy.model_base
import torch
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.language.spec import SpecGrid
from ....tsg_core.models import LTX
from ....tsg_core.patching import Kernel
from ....tsg_core.steering.base import BaseSteering, Frames
from ....tsg_core.steering.prefix import Prefix
from ....tsg_core.steering.sound import Soundtrack
from .attention import route
from .context_windows import WINDOW
from .family import Family, Options, Routes

_SAME_RATE = 0.002


class LTX2(Family):
    name = "LTX-2.x"
    model = LTX
    text_attention = r"transformer_blocks\.(\d+)\.(?:audio_)?attn2"
    sound_has_own_call = True
    sound_rate, sound_axis = 25, 2  # whatever the video's frame rate
    takes_windows = True

    @staticmethod
    def accepts(patcher: Any) -> bool:
        return isinstance(patcher.model, getattr(comfy.model_base, "LTXAV", ()))

    @staticmethod
    def size(network: Any) -> tuple[int, int]:
        return len(network.transformer_blocks), int(network.num_attention_heads)

    def _timed(self) -> tuple[SpecGrid, Frames]:
        """Guides are further frames at the end of the latent. A temporal upscale adds frames between."""
        spec, (*_, frames, height, width) = self.clip.spec, self.clip.shapes[0]
        guides, rate = self.clip.positive.get("keyframe_idxs"), self.clip.positive.get("frame_rate", LTX.fps)
        frames -= 0 if guides is None else guides.shape[2] // (height * width)
        clock = LTX.clock(spec.length, spec.fps)
        finer = (frames - 1) / clock.last
        same_duration = math.isclose(rate, finer * spec.fps, rel_tol=_SAME_RATE)
        if same_duration or (self.clip.refined and finer > 1 and finer.is_integer()):
            return SpecGrid(spec.spec, clock), [
                -(-frame * clock.last // (frames - 1)) for frame in range(frames)
            ]
        if not math.isclose(rate, spec.fps, rel_tol=_SAME_RATE):
            raise TSGError(
                f"The spec is timed at {spec.fps:g} fps, but the conditioning's frame rate is "
                f"{rate:g}, so its events would fall at the wrong times. Wire Temporal Spec's "
                "fps to the frame_rate of LTXVConditioning."
            )
        return self._frame_for_frame(frames)

    def routes(self, steering: BaseSteering, options: Options, frames: Frames) -> Routes:
        *_, height, width = self.clip.shapes[0]
        windows = getattr(options.get(WINDOW), "modality_windows", None)
        for layer in steering.layers:
            block = self.network.transformer_blocks[layer]
            video = functools.partial(_video, steering, layer, len(frames) * height * width)
            yield route(block.attn2, video, block.attn2.k_norm)
            if len(self.clip.shapes) > 1:
                tokens = windows[1].index_list if windows else range(self.clip.shapes[1][2])
                sound = functools.partial(_sound, steering, layer, Soundtrack(self.sound_rate, tuple(tokens)))
                yield route(block.audio_attn2, sound, block.audio_attn2.k_norm)

    def share(self, prefix: Prefix, options: Options) -> AbstractContextManager[None]:
        return prefix.blocks(self.network.transformer_blocks)


def _video(
    steering: BaseSteering,
    layer: int,
    queries: int,
    kernel: Kernel,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    _: Options,
) -> Tensor:
    # A downscaled guide has fewer tokens than a frame, so the clip's own are counted from the front.
    clip, guides = q.tensor_split([queries], dim=2)
    out = steering.cross(layer, clip, k, v, kernel=kernel)
    return torch.cat([out, kernel(guides, k, v)], dim=2) if guides.shape[2] else out


def _sound(
    steering: BaseSteering,
    layer: int,
    sound: Soundtrack,
    kernel: Kernel,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    _: Options,
) -> Tensor:
    reference, clip = q.tensor_split([q.shape[2] - len(sound.tokens)], dim=2)
    out = steering.sound(layer, clip, k, v, sound, kernel)
    return torch.cat([kernel(reference, k, v), out], dim=2) if reference.shape[2] else out
