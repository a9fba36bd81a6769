"""ComfyUI's own LTX-2.x, whose video and sound each attend to the text in a call of their own."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import comfy.model_base
import torch
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.logic.grid import Grid
from ....tsg_core.models import LTX, TimedSpec
from ....tsg_core.steering.prefix import Prefix
from ....tsg_core.steering.run import Frames, Steering
from ....tsg_core.steering.sound import frames_heard
from .context_windows import WINDOW
from .family import Family, Options
from .text_calls import Plain, route_text_calls

SOUND_RATE = 25  # audio latents a second, whatever the video's frame rate


class LTX2(Family):
    name = "LTX-2.x"
    model = LTX
    steers_sound = True
    takes_windows = True

    @staticmethod
    def accepts(patcher: Any) -> bool:
        return isinstance(patcher.model, getattr(comfy.model_base, "LTXAV", ()))

    @property
    def layers(self) -> int:
        return len(self.network.transformer_blocks)

    @property
    def heads(self) -> int:
        return int(self.network.num_attention_heads)

    def latent_frames(self, shapes: Sequence[torch.Size], positive: Options) -> int:
        """Guides are further frames at the end of the latent, and reference sound comes before the clip's."""
        *_, frames, height, width = shapes[0]
        guides, reference = positive.get("keyframe_idxs"), positive.get("ref_audio")
        frames -= 0 if guides is None else guides.shape[2] // (height * width)
        self._frame_queries, self._sound_shapes = height * width, shapes[1:]
        self._reference_queries = 0 if reference is None else reference["tokens"].shape[1]
        self._frame_rate = float(positive.get("frame_rate", LTX.fps))
        return frames

    def grid(self, spec: TimedSpec, latent_frames: int) -> Grid:
        if abs(spec.fps - self._frame_rate) > 0.002 * spec.fps:
            raise TSGError(
                f"The spec is timed at {spec.fps:g} fps, but the conditioning's frame rate is "
                f"{self._frame_rate:g}, so its events would fall at the wrong times. Wire Temporal Spec's "
                "fps to the frame_rate of LTXVConditioning."
            )
        return super().grid(spec, latent_frames)

    def frames(self, grid: Grid, window: list[int] | None) -> Frames | None:
        self._video_queries = (len(window) if window else grid.frames) * self._frame_queries
        return window

    def steer(self, steering: Steering, options: Options) -> AbstractContextManager[None]:
        windows = getattr(options.get(WINDOW), "modality_windows", None)
        self._sound_window = windows[1].index_list if windows else None
        calls = []
        for layer in steering.layers:
            block = self.network.transformer_blocks[layer]
            calls += [
                (block.attn2, block.attn2.k_norm, functools.partial(self._video, steering, layer)),
                (block.audio_attn2, block.audio_attn2.k_norm, functools.partial(self._sound, steering)),
            ]
        return route_text_calls(options, calls)

    def share(self, prefix: Prefix, options: Options) -> AbstractContextManager[None]:
        return prefix.blocks(self.network.transformer_blocks)

    def _video(self, steering: Steering, layer: int, plain: Plain, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        # A downscaled guide has fewer tokens than a frame, so the clip's own are counted from the front.
        clip, guides = q.tensor_split([self._video_queries], dim=2)
        out = steering.cross(layer, clip, k, v)
        return torch.cat([out, plain(guides, k, v)], dim=2) if guides.shape[2] else out

    def _sound(self, steering: Steering, plain: Plain, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        reference, clip = q.tensor_split([self._reference_queries], dim=2)
        tokens = self._sound_shapes[0][2] if self._sound_window else clip.shape[2]
        heard = frames_heard(steering.grid.clock, SOUND_RATE, tokens)
        if self._sound_window:
            heard = tuple(heard[token] for token in self._sound_window)
        out = steering.sound(clip, k, v, heard)
        return torch.cat([plain(reference, k, v), out], dim=2) if reference.shape[2] else out
