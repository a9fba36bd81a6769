"""ComfyUI's own Wan 2.1 and 2.2."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from comfy.ldm.wan.model import WanModel
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.models import WAN
from .family import Family, Options, network_of
from .text_calls import Plain, route_text_calls

if TYPE_CHECKING:
    from ....tsg_core.steering.prefix import Prefix
    from ....tsg_core.steering.run import Steering

_REPLACED_CROSS_ATTENTION = re.compile(r"blocks\.(\d+)\.cross_attn(\.forward|\.__class__)?$")
_CLASS = "diffusion_model.__class__"


class Wan(Family):
    name = "Wan 2.1 or 2.2 (text-to-video, image-to-video, first-and-last-frame)"
    model = WAN

    @staticmethod
    def accepts(patcher: Any) -> bool:
        return issubclass(_unpatched_class(patcher), WanModel)

    @property
    def layers(self) -> int:
        return len(self.network.blocks)

    @property
    def heads(self) -> int:
        return int(self.network.num_heads)

    def check(self, positive: Options) -> None:
        # The variants add frames, tokens or branches of their own, which the spec's frames would not match.
        if (kind := self.patcher.object_patches.get(_CLASS, _unpatched_class(self.patcher))) is not WanModel:
            variant = type(self.patcher.model).__name__.partition("_")[2] or kind.__name__
            variant = kind.__name__ if _CLASS in self.patcher.object_patches else variant
            raise TSGError(
                f"TSG cannot steer Wan's {variant.replace('Vace', 'VACE')} variant. Load a plain {self.name}."
            )
        extra_tokens = ["time_dim_concat", "context_latents"]
        if self.network.ref_conv is not None:
            extra_tokens.append("reference_latents")
        for key in extra_tokens:
            if positive.get(key) is not None:
                raise TSGError(
                    f"The conditioning has reference latents ({key}), which add tokens that belong to no "
                    "frame, so TSG cannot time the video. Use a start image in place of the reference."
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

        modules = {layer: self.network.blocks[layer].cross_attn for layer in steering.layers}
        calls = [
            (module, module.norm_k, functools.partial(attend, layer)) for layer, module in modules.items()
        ]
        return route_text_calls(options, calls)

    @contextmanager
    def share(self, prefix: Prefix, options: Options) -> Iterator[None]:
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


def _is_nag(forward: Any) -> bool:
    """KJNodes' replacement still makes ComfyUI's attention call, with the prompt's keys first."""
    return getattr(forward, "__qualname__", "").startswith("WanCrossAttentionPatch.")


def _shared_block(
    prefix: Prefix, layer: int, replaced: Callable[..., Options] | None, inputs: Options, extra: Options
) -> Options:
    def compute() -> Any:
        return (replaced(inputs, extra) if replaced else extra["original_block"](inputs))["img"]

    return {"img": prefix.block(layer, compute, inputs["img"])}
