"""Attention under a bias that is known beforehand and constant within a frame.

Each frame's queries become a row of the batch, which is a view. The bias is then a mask with one row, which
PyTorch's own fused attention takes. The queries are read once, and Triton is not needed.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .logsumexp import Partial, PartialAttention

# CUDA's kernels want a mask's rows to be a multiple of this long.
_ALIGNMENT = 8
# Fewer keys than this ahead of the prompt's are cheaper to mask than to attend to apart.
_WORTH_SPLITTING = 256


@dataclass(frozen=True)
class FrameBias:
    """Tensors are [clips, frames, heads, keys] in the queries' dtype. Clips and heads may be 1."""

    keys: slice  # which of the host's keys it covers
    logits: Tensor
    gains: Tensor | None = None  # on the values


def _aligned(count: int) -> int:
    return -(-count // _ALIGNMENT) * _ALIGNMENT


def collapsed(total: int, distinct: int, dtype: torch.dtype) -> Tensor:
    """Logit offsets with which the first few keys stand for all. Those after `distinct` are alike."""
    kept = min(total, _aligned(distinct + 2))
    offsets = torch.zeros(kept, dtype=torch.float64, device="cpu")
    if kept < total:
        # Half precision rounds the log of a count by up to 2%, so a second key makes up the difference.
        count = total - kept + 2
        offsets[-1] = torch.tensor(math.log(0.95 * count), dtype=dtype, device="cpu")
        offsets[-2] = (count - offsets[-1].exp()).log()
    return offsets


def around(first: int, last: int, total: int) -> slice:
    """The stretch of joint attention's `total` keys to mask, for a bias on the keys `first` to `last`."""
    start = first - first % _ALIGNMENT if first >= _WORTH_SPLITTING else 0
    return slice(start, min(_aligned(last + 1), total - 1))


def _folded(q: Tensor, k: Tensor, v: Tensor, bias: FrameBias) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """q, k, v and the mask, with clips and frames together as the batch."""
    clips, frames = len(q), bias.logits.shape[1]

    def batched(x: Tensor) -> Tensor:
        return x.expand(clips, frames, -1, -1, -1).flatten(0, 1)

    k, v = k[:, None, :, bias.keys], v[:, None, :, bias.keys]
    if bias.gains is not None:
        v = v * bias.gains[..., None]
    q = q.unflatten(2, (frames, -1)).transpose(1, 2)
    return batched(q), batched(k), batched(v), batched(bias.logits[:, :, :, None])


def _unfolded(x: Tensor, clips: int) -> Tensor:
    """[clips * frames, heads, positions, ...] as [clips, heads, frames * positions, ...]."""
    return x.transpose(1, 2).reshape(clips, -1, x.shape[1], *x.shape[3:]).transpose(1, 2)


def cross(q: Tensor, k: Tensor, v: Tensor, bias: FrameBias, scale: float) -> Tensor:
    """Attention to the keys that `bias` covers."""
    return _unfolded(scaled_dot_product_attention(*_folded(q, k, v, bias), scale=scale), len(q))


def _merge(into: Partial, other: Partial) -> None:
    share = (other.lse - into.lse).sigmoid()
    into.out.lerp_(other.out, share[..., None].to(into.out.dtype))
    into.lse.copy_(torch.logaddexp(into.lse, other.lse))


def unmasked(q: Tensor, k: Tensor, v: Tensor, keys: slice, scale: float, attend: PartialAttention) -> Partial:
    """Attention to all but `keys`: the bulk of joint attention, which so keeps the fastest kernel."""
    result = attend(q, k[:, :, keys.stop :], v[:, :, keys.stop :], scale)
    if keys.start:
        _merge(result, attend(q, k[:, :, : keys.start], v[:, :, : keys.start], scale))
    return result


def joint(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    first_video: int,
    rest: Partial,
    bias: FrameBias,
    scale: float,
    attend: PartialAttention,
) -> Tensor:
    """Adds the keys that `bias` covers to `rest`, in place. Queries ahead of the video get no bias."""
    text, video = slice(first_video), slice(first_video, None)
    _merge(rest.rows(text), attend(q[:, :, text], k[:, :, bias.keys], v[:, :, bias.keys], scale))
    *qkv, mask = _folded(q[:, :, video], k, v, bias)
    out, lse = attend(qkv[0], qkv[1], qkv[2], scale, mask)
    _merge(rest.rows(video), Partial(_unfolded(out, len(q)), _unfolded(lse, len(q))))
    return rest.out
