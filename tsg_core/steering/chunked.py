"""Attention to the text keys in plain PyTorch, a bounded chunk of queries at a time.

Cross and joint attention differ only in `rest`: in joint attention, what each query gets from the video keys.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from .keys import TextKeys
from .logsumexp import Partial, scratch_elements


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
class ChunkedAttention:
    q: Tensor  # [clips, heads, frames * positions, dim]
    k: Tensor  # [clips, heads, at least keys.kept, dim]
    v: Tensor
    keys: TextKeys
    frames: int
    scale: float
    rest: Partial | None = None

    def traces(self) -> Tensor:
        """Eq. 2's raw traces, [clips, heads, concepts, frames]."""
        traces = self.keys.log_counts.new_zeros((*self.q.shape[:2], len(self.keys.table), self.frames))
        for frames, _, weights in self._weights(None):
            self._add_traces(traces[..., frames], weights)
        return traces

    def attend(self, bias: Tensor | None, out: Tensor, traces: Tensor | None = None) -> None:
        """Write the output under `bias` [clips, heads, frames, keys] (Eq. 3); add its traces to `traces`."""
        kept = self.keys.kept
        v = self.v[:, :, :kept].to(self.keys.log_counts.dtype).contiguous()
        for frames, rows, weights in self._weights(bias):
            if traces is not None:
                self._add_traces(traces[..., frames], weights)
            weights = weights.flatten(2, 3)
            mixed = weights[..., :kept] @ v
            if self.rest is not None:
                mixed.addcmul_(weights[..., kept:], self.rest.out[:, :, rows])
            out[:, :, rows] = mixed

    def _weights(self, bias: Tensor | None) -> Iterator[tuple[slice, slice, Tensor]]:
        """Each chunk's softmax, [clips, heads, frames, positions, keys]. `rest` is one more key."""
        clips, heads, queries, dim = self.q.shape
        kept, log_counts = self.keys.kept, self.keys.log_counts
        k = (self.k[:, :, :kept].to(log_counts.dtype) * self.scale).mT.contiguous()
        limit = max(1, scratch_elements(self.q) // (clips * heads * max(kept, dim)))
        for frames, rows in _chunks(self.frames, queries // self.frames, limit):
            shape = (frames.stop - frames.start, -1)
            logits = (self.q[:, :, rows].to(k.dtype) @ k).unflatten(2, shape)
            logits += log_counts if bias is None else bias[:, :, frames, None] + log_counts
            if self.rest is not None:
                logits = torch.cat([logits, self.rest.lse[:, :, rows, None].unflatten(2, shape)], dim=-1)
            yield frames, rows, logits.softmax(dim=-1)

    def _add_traces(self, traces: Tensor, weights: Tensor) -> None:
        # Keys go before positions, so that both reductions run along contiguous memory.
        picked = weights.mT[..., self.keys.table, :]
        traces.add_(picked.amax(dim=-2).sum(dim=-1).mT, alpha=self.frames / self.q.shape[2])
