"""ComfyUI's own Wan 2.1 and 2.2."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from comfy.ldm.wan.model import WanModel
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.patching import shadowed
from .family import Family, Options, network_of, override_attention

if TYPE_CHECKING:
    from ....tsg_core.steering.prefix import Prefix
    from ....tsg_core.steering.run import Steering

_REPLACED_CROSS_ATTENTION = re.compile(r"blocks\.(\d+)\.cross_attn(\.forward)?$")


class Wan(Family):
    name = "Wan 2.1 or 2.2 (text-to-video, image-to-video, first-and-last-frame)"

    @staticmethod
    def accepts(patcher: Any) -> bool:
        return isinstance(network_of(patcher), WanModel)

    @property
    def layers(self) -> int:
        return len(self.network.blocks)

    @property
    def heads(self) -> int:
        return int(self.network.num_heads)

    def check(self, positive: Options) -> None:
        # The variants add frames, tokens or branches of their own, which the spec's frames would not match.
        if type(self.network) is not WanModel:
            variant = type(self.patcher.model).__name__.partition("_")[2] or type(self.network).__name__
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
        if any(map(_REPLACED_CROSS_ATTENTION.search, self.patcher.object_patches)):
            raise TSGError(
                "Another node has replaced this model's cross_attn.forward, as NAG and Prompt Relay do, so "
                "TSG cannot steer its attention to the prompt. Bypass that node for this model."
            )

    @contextmanager
    def steer(self, steering: Steering, options: Options) -> Iterator[None]:
        # Self, image and text attention can all have the same shapes, and other packs add calls. The text
        # call is known for certain by its keys: they are the tensor that the block's norm_k just returned.
        text_keys: dict[int, Tensor] = {}

        def note_keys(layer: int, module: Any, args: Any, keys: Tensor) -> None:
            text_keys.clear()
            text_keys[layer] = keys

        def attend(
            plain: Callable[..., Tensor], q: Tensor, k: Tensor, v: Tensor, *args: Any, **kw: Any
        ) -> Tensor:
            for layer, keys in text_keys.items():
                if keys is k:
                    q, k, v = (x.unflatten(2, (self.heads, -1)).transpose(1, 2) for x in (q, k, v))
                    return steering.cross(layer, q, k, v).transpose(1, 2).flatten(2)
            return plain(q, k, v, *args, **kw)

        override_attention(options, attend)
        with ExitStack() as hooks:
            for layer in steering.layers:
                norm_k = self.network.blocks[layer].cross_attn.norm_k
                hooks.enter_context(norm_k.register_forward_hook(functools.partial(note_keys, layer)))
            yield

    @contextmanager
    def share(self, prefix: Prefix, options: Options) -> Iterator[None]:
        replacements = options.setdefault("patches_replace", {}).setdefault("dit", {})
        for layer in range(prefix.first):
            key = ("double_block", layer)
            replacements[key] = functools.partial(_shared_block, prefix, layer, replacements.get(key))
        attention = self.network.blocks[prefix.first].self_attn
        forward = attention.forward
        with shadowed(attention, "forward", lambda *args, **kw: prefix.once(lambda: forward(*args, **kw))):
            yield


def _shared_block(
    prefix: Prefix, layer: int, replaced: Callable[..., Options] | None, inputs: Options, extra: Options
) -> Options:
    def compute() -> Any:
        return (replaced(inputs, extra) if replaced else extra["original_block"](inputs))["img"]

    return {"img": prefix.block(layer, compute, inputs["img"])}
