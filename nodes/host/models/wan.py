"""ComfyUI's own Wan 2.1 and 2.2, with their VACE, Fun and camera variants."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

import torch
from comfy.ldm.wan.model import CameraWanModel, VaceWanModel, WanModel
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.models import WAN
from .family import Family, Options, network_of
from .text_calls import Plain, route_text_calls

if TYPE_CHECKING:
    from ....tsg_core.logic.grid import Grid
    from ....tsg_core.steering.prefix import Prefix
    from ....tsg_core.steering.run import Frames, Steering

_REPLACED_CROSS_ATTENTION = re.compile(r"blocks\.(\d+)\.cross_attn(\.forward|\.__class__)?$")
_CLASS = "diffusion_model.__class__"
# The other variants add tokens or branches whose frames this adapter does not know.
_NETWORKS = (WanModel, VaceWanModel, CameraWanModel)


class Wan(Family):
    name = "Wan 2.1 or 2.2 (text-to-video, image-to-video, first-and-last-frame, VACE, Fun, camera)"
    model = WAN
    takes_windows = True

    @staticmethod
    def accepts(patcher: Any) -> bool:
        return issubclass(_unpatched_class(patcher), WanModel)

    @property
    def layers(self) -> int:
        return len(self.network.blocks)

    @property
    def heads(self) -> int:
        return int(self.network.num_heads)

    def latent_frames(self, shapes: Sequence[torch.Size], positive: Options) -> int:
        """VACE's reference images are the latent's first frames. Fun Control's is in the tokens alone."""
        pairs = zip(positive.get("vace_frames") or (), positive.get("vace_mask") or (), strict=False)
        self._references = max((_vace_references(*pair) for pair in pairs), default=0)
        self._reference_tokens = self.network.ref_conv is not None and bool(positive.get("reference_latents"))
        return shapes[0][2] - self._references

    def frames(self, grid: Grid, window: list[int] | None) -> Frames:
        shown = window or range(self._references + grid.frames)
        own = [frame - self._references if frame >= self._references else None for frame in shown]
        return [None, *own] if self._reference_tokens else own

    def check(self, positive: Options) -> None:
        if (kind := self.patcher.object_patches.get(_CLASS, _unpatched_class(self.patcher))) not in _NETWORKS:
            variant = type(self.patcher.model).__name__.partition("_")[2] or kind.__name__
            variant = kind.__name__ if _CLASS in self.patcher.object_patches else variant
            raise TSGError(f"TSG cannot steer Wan's {variant} variant. Load a {self.name}.")
        for key in ("time_dim_concat", "context_latents"):
            if positive.get(key) is not None:
                raise TSGError(
                    f"The conditioning has reference latents ({key}), which add tokens that belong to no "
                    "frame, so TSG cannot time the video. Use a start image, or VACE with a reference image."
                )
        patches = self.patcher.object_patches.items()
        if any(_REPLACED_CROSS_ATTENTION.search(key) and not _is_nag(patch) for key, patch in patches):
            raise TSGError(
                "Another node has replaced this model's cross_attn.forward, as Prompt Relay does, so "
                "TSG cannot steer its attention to the prompt. Bypass that node for this model."
            )

    def steer(self, steering: Steering, options: Options) -> AbstractContextManager[None]:
        def attend(layer: int, plain: Plain, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            return steering.cross(layer, q, k, v)

        blocks = [(layer, self.network.blocks[layer]) for layer in steering.layers]
        if steering.settings.planned:  # A forbidden word would otherwise come in through VACE's own blocks.
            beside = getattr(self.network, "vace_layers_mapping", {}).items()
            blocks += [(layer, self.network.vace_blocks[i]) for layer, i in beside if steering.selects(layer)]
        calls = [
            (block.cross_attn, block.cross_attn.norm_k, functools.partial(attend, layer))
            for layer, block in blocks
        ]
        return route_text_calls(options, calls)

    @contextmanager
    def share(self, prefix: Prefix, options: Options) -> Iterator[None]:
        if hasattr(self.network, "vace_blocks"):  # They change each block's output in place.
            yield
            return
        replacements = options.setdefault("patches_replace", {}).setdefault("dit", {})
        for layer in range(prefix.first):
            key = ("double_block", layer)
            replacements[key] = functools.partial(_shared_block, prefix, layer, replacements.get(key))
        with prefix.once(self.network.blocks[prefix.first].self_attn):
            yield


def _unpatched_class(patcher: Any) -> type:
    """Until this clone is loaded, the network that it shares may still wear another clone's patches."""
    kind: type = patcher.object_patches_backup.get(_CLASS, type(network_of(patcher)))
    return kind


def _vace_references(frames: Tensor, mask: Tensor) -> int:
    """How many frames in front are reference images. The conditioning does not say.

    Kept frames have a zero mask too, but only a reference has a second half that no VAE has encoded.
    """
    unencoded = frames[0, frames.shape[1] // 2 :].transpose(0, 1).flatten(2)
    flat = (unencoded == unencoded[..., :1]).flatten(1).all(1).tolist()
    kept = (mask[0] == 0).transpose(0, 1).flatten(1).all(1).tolist()
    return len(list(itertools.takewhile(all, zip(flat, kept, strict=False))))


def _is_nag(forward: Any) -> bool:
    """KJNodes' replacement still makes ComfyUI's attention call, with the prompt's keys first."""
    return getattr(forward, "__qualname__", "").startswith("WanCrossAttentionPatch.")


def _shared_block(
    prefix: Prefix, layer: int, replaced: Callable[..., Options] | None, inputs: Options, extra: Options
) -> Options:
    def compute() -> Any:
        return (replaced(inputs, extra) if replaced else extra["original_block"](inputs))["img"]

    return {"img": prefix.block(layer, compute, inputs["img"])}
