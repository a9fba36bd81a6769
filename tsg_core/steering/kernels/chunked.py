"""Steered attention in plain PyTorch.

Keys that share one bias go through a fused kernel once and then act as a single key. What remains is a
softmax over a few keys, taken a bounded chunk of queries at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from .keys import TextKeys
from .logsumexp import Partial, PartialAttention, scratch_elements


def _chunks(frames: int, size: int, rows: int) -> Iterator[tuple[slice, slice]]:
    """(frames, queries) slices of at most `rows` queries: whole frames, or equal parts of one."""
    if rows >= size:
        for first in range(0, frames, rows // size):
            last = min(first + rows // size, frames)
            yield slice(first, last), slice(first * size, last * size)
        return
    parts = -(-size // rows)
    for frame in range(frames):
        for part in range(parts):
            start, stop = (frame * size + size * edge // parts for edge in (part, part + 1))
            yield slice(frame, frame + 1), slice(start, stop)


@dataclass(frozen=True)
class Call:
    """Queries that attend to the text keys and, in joint attention, to the video keys as well."""

    q: Tensor  # [clips, heads, frames * positions, dim]
    k: Tensor  # [clips, heads, keys, dim], text first
    v: Tensor
    keys: TextKeys
    frames: int
    scale: float
    video: Partial | None = None  # its `out` is overwritten with the result


def new_output(q: Tensor, v: Tensor) -> Tensor:
    """Laid out as hosts want it: joining its heads copies nothing."""
    clips, heads, queries, _ = q.shape
    return q.new_empty(clips, queries, heads, v.shape[-1]).transpose(1, 2)


class ChunkedAttention:
    def __init__(self, call: Call, partial_attention: PartialAttention) -> None:
        self.call = call
        keys = call.keys
        k, v = (x.index_select(2, keys.order) for x in (call.k, call.v))
        self._k = k[:, :, : keys.special].to(keys.log_counts.dtype) * call.scale
        self._v = v[:, :, : keys.special]
        self._partials = [] if call.video is None else [call.video]
        self._has_rest = keys.special < len(keys.order)
        if self._has_rest:
            rest = partial_attention(call.q, k[:, :, keys.special :], v[:, :, keys.special :], call.scale)
            self._partials.insert(0, rest)

    def traces(self) -> Tensor:
        """Eq. 2's raw traces, [clips, heads, concepts, frames]."""
        call = self.call
        traces = self._k.new_zeros((*call.q.shape[:2], len(call.keys.table), call.frames))
        for frames, _, weights in self._weights(None):
            self._add_traces(traces[..., frames], weights)
        return traces

    def attend(self, bias: Tensor | None = None, traces: Tensor | None = None) -> Tensor:
        """The output under `bias` [clips, heads, frames, keys] (Eq. 3). Adds its traces to `traces`."""
        special = self.call.keys.special
        # Each row is read before it is written, so the result takes the place of a partial one.
        out = self._partials[-1].out if self._partials else new_output(self.call.q, self._v)
        for frames, rows, weights in self._weights(bias):
            if traces is not None:
                self._add_traces(traces[..., frames], weights)
            shares = weights.flatten(3).to(out.dtype).mT
            mixed = shares[..., :special] @ self._v
            for key, part in enumerate(self._partials, special):
                target = out[:, :, rows] if part.out is out else mixed
                torch.addcmul(mixed, shares[..., key, None], part.out[:, :, rows], out=target)
            if not self._partials:
                out[:, :, rows] = mixed
        return out

    def _weights(self, bias: Tensor | None) -> Iterator[tuple[slice, slice, Tensor]]:
        """Softmax over special keys and partials, by chunk: [clips, heads, keys, frames, positions]."""
        q, keys, count = self.call.q, self.call.keys, self.call.frames
        clips, heads, queries, dim = q.shape
        # The first key of the rest speaks for them all. Video keys are never biased.
        text = keys.special + self._has_rest
        offsets = keys.log_counts[:text, None].expand(-1, count)
        if bias is not None:
            offsets = offsets + bias[..., :text].mT
        limit = max(1, scratch_elements(q) // (clips * heads * max(text + 1, keys.table.numel(), dim)))
        for frames, rows in _chunks(count, queries // count, limit):
            own = self._k @ q[:, :, rows].to(self._k.dtype).mT
            logits = torch.cat([own, *(part.lse[:, :, None, rows] for part in self._partials)], dim=2)
            logits = logits.unflatten(3, (frames.stop - frames.start, -1))
            logits[:, :, :text].add_(offsets[..., frames, None])
            yield frames, rows, logits.softmax(dim=2)

    def _add_traces(self, traces: Tensor, weights: Tensor) -> None:
        peaks = weights[:, :, self.call.keys.table].amax(dim=3)
        traces.add_(peaks.sum(dim=-1), alpha=self.call.frames / self.call.q.shape[2])
