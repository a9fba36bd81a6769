"""Hands one module's attention call to the steering, together with the kernel that would have answered it.

The override is set for that module's call alone. Set for the whole model, it would displace the kernel that a
checkpoint prefers in every other call too.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.patching import Kernel, rerouted

OVERRIDE = "optimized_attention_override"
# Takes that kernel, then q, k and v as [clips, heads, tokens, dim], and the module's keyword arguments.
Attend = Callable[[Kernel, Tensor, Tensor, Tensor, dict[str, Any]], Tensor]


def route(module: Any, attend: Attend, key_norm: Any = None) -> AbstractContextManager[None]:
    """`attend` answers the module's unmasked attention calls or, with `key_norm`, only the prompt's.

    Other calls can have the same shapes, and other packs add calls. The prompt's is known for certain by its
    keys: the first tensor that the norm returns. NAG calls the norm again for its negative text.
    """
    forward = module.forward

    def routed(*args: Any, **inputs: Any) -> Any:
        if (options := inputs.get("transformer_options")) is None:
            return forward(*args, **inputs)
        normed: list[Tensor] = []  # gone when the module returns, as the memory compiler demands

        def override(
            default: Callable[..., Tensor], q: Tensor, k: Tensor, v: Tensor, *rest: Any, **kw: Any
        ) -> Any:
            own = key_norm is None or (normed and normed[0] is k)
            if not own or kw.get("mask") is not None or len(rest) > 1:
                return _chosen_kernel(module, options, default)(q, k, v, *rest, **kw)
            if key_norm is not None:
                _require_whole_batch(args[0], k)
            chosen = _chosen_kernel(module, options, default, unequal=True)
            call = _Call(chosen, rest, kw)
            q, k, v = map(call.from_host, (q, k, v))
            return call.to_host(attend(call.kernel, q, k, v, inputs))

        noting = key_norm.register_forward_hook(lambda _, __, keys: normed.append(keys)) if key_norm else None
        with noting or nullcontext():
            return forward(*args, **inputs | {"transformer_options": options | {OVERRIDE: override}})

    return rerouted(module, routed)


def prefers_sparse_kernel(module: Any) -> bool:
    """That kernel takes only as many queries as keys, which a steered call never has."""
    return getattr(getattr(module, "comfy_attention", None), "method", None) == "comfy_kitchen_sol"


def _chosen_kernel(
    module: Any, options: dict[str, Any], default: Callable[..., Tensor], unequal: bool = False
) -> Callable[..., Tensor]:
    """In ComfyUI's own order: another node's override, the checkpoint's preference, the command line's."""
    if (previous := options.get(OVERRIDE)) is not None:
        return functools.partial(previous, default)
    if unequal and prefers_sparse_kernel(module):
        return default
    return getattr(getattr(module, "comfy_attention", None), "function", None) or default


def _require_whole_batch(hidden: Tensor, keys: Tensor) -> None:
    if len(keys) < len(hidden):
        raise TSGError(
            "NAG takes the second half of this batch for the negative prompt, so those clips would "
            "not be steered. Make one clip at a time, or set its input_type to batch if it has one."
        )


class _Call:
    """Translates between the steering's tensors and the layout in which the model called its kernel."""

    def __init__(
        self, kernel: Callable[..., Tensor], rest: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        self._kernel, self._positional, self._keywords = kernel, bool(rest), keywords
        self._heads: int = rest[0] if rest else keywords["heads"]

    def from_host(self, x: Tensor) -> Tensor:
        return x if self._keywords.get("skip_reshape") else _split(x, self._heads)

    def to_host(self, out: Tensor) -> Tensor:
        return out if self._keywords.get("skip_output_reshape") else _joined(out)

    def kernel(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        heads, keywords = q.shape[1], self._keywords
        qkv = (q, k, v) if keywords.get("skip_reshape") else map(_joined, (q, k, v))
        if self._positional:
            out = self._kernel(*qkv, heads, **keywords)
        else:
            out = self._kernel(*qkv, **keywords | {"heads": heads})
        return out if keywords.get("skip_output_reshape") else _split(out, heads)


def _split(x: Tensor, heads: int) -> Tensor:
    return torch.unflatten(x, 2, (heads, -1)).transpose(1, 2)


def _joined(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)
