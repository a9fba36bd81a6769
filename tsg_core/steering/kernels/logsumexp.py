"""Attention that also returns its log-sum-exp, from whichever kernel PyTorch would have picked."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend

_log = logging.getLogger(__name__)
_aten = torch.ops.aten


class Partial(NamedTuple):
    """Attention over some of the keys. To a later softmax it is one key with logit `lse` and value `out`."""

    out: Tensor  # [clips, heads, queries, dim]
    lse: Tensor  # [clips, heads, queries], at least float32

    def rows(self, queries: slice) -> "Partial":
        return Partial(self.out[:, :, queries], self.lse[:, :, queries])


def scratch_elements(like: Tensor) -> int:
    """The size of one scratch tensor: small enough for a CPU's cache, large enough to keep a GPU busy."""
    return 2**19 if like.device.type == "cpu" else 2**24


def _flash(q: Tensor, k: Tensor, v: Tensor, scale: float) -> tuple[Tensor, ...]:
    if q.device.type == "cpu":
        return tuple(_aten._scaled_dot_product_flash_attention_for_cpu(q, k, v, scale=scale))
    return tuple(_aten._scaled_dot_product_flash_attention(q, k, v, scale=scale))


def within_int32(x: Tensor) -> Tensor:
    """The memory-efficient kernel multiplies a token's index by its stride in 32 bits, which can wrap."""
    return x if x.shape[2] * x.stride(2) < 2**31 else x.contiguous()


def _efficient(q: Tensor, k: Tensor, v: Tensor, scale: float) -> tuple[Tensor, ...]:
    q, k, v = map(within_int32, (q, k, v))
    return tuple(_aten._scaled_dot_product_efficient_attention(q, k, v, None, True, scale=scale))


def _cudnn(q: Tensor, k: Tensor, v: Tensor, scale: float) -> tuple[Tensor, ...]:
    return tuple(_aten._scaled_dot_product_cudnn_attention(q, k, v, None, True, scale=scale))


_FUSED: dict[int, Callable[[Tensor, Tensor, Tensor, float], tuple[Tensor, ...]]] = {
    SDPBackend.FLASH_ATTENTION.value: _flash,
    SDPBackend.EFFICIENT_ATTENTION.value: _efficient,
    SDPBackend.CUDNN_ATTENTION.value: _cudnn,
}


def fused(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Partial | None:
    """The result of PyTorch's own choice of kernel, or None if that kernel gives no log-sum-exp."""
    # On ROCm the same operators have returned it in base 2 in some releases.
    if q.device.type not in ("cpu", "cuda") or (q.is_cuda and torch.version.hip):
        return None
    choice = torch._fused_sdp_choice(q, k, v, scale=scale)
    if choice not in _FUSED:
        return None
    out, lse, *_ = _FUSED[choice](q, k, v, scale)
    # cuDNN may add a last dimension, and the memory-efficient kernel pads the queries.
    return Partial(out, lse.flatten(2)[:, :, : q.shape[2]])


def by_rows(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Partial:
    """The exact fallback: one head and a bounded number of queries at a time."""
    dtype = torch.promote_types(q.dtype, torch.float32)
    clips, heads, queries, _ = q.shape
    out = q.new_empty(clips, queries, heads, v.shape[-1]).transpose(1, 2)
    lse = q.new_empty(clips, heads, queries, dtype=dtype)
    step = max(1, scratch_elements(q) // (clips * max(k.shape[2:])))
    for head in range(heads):
        keys, values = k[:, head].to(dtype).mT * scale, v[:, head].to(dtype)
        for start in range(0, queries, step):
            rows = slice(start, start + step)
            logits = q[:, head, rows].to(dtype) @ keys
            peak = logits.amax(dim=-1, keepdim=True)
            total = logits.sub_(peak).exp_().sum(dim=-1, keepdim=True)
            out[:, head, rows] = (logits @ values) / total
            lse[:, head, rows] = (peak + total.log()).squeeze(-1)
    return Partial(out, lse)


class PartialAttention:
    """Uses the fused kernel until it fails once. Its operators are private to PyTorch and may change."""

    def __init__(self) -> None:
        self._fused = True

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Partial:
        if self._fused:
            try:
                if (result := fused(q, k, v, scale)) is not None:
                    return result
            except torch.cuda.OutOfMemoryError:
                raise
            except (RuntimeError, AttributeError, TypeError) as error:
                _log.warning("TSG: using slower, exact attention, since the fused kernel failed: %s", error)
                self._fused = False
        return by_rows(q, k, v, scale)
