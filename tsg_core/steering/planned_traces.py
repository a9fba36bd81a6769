"""Eq. 2's traces, estimated from a few queries of each frame: to choose a plan, and for the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..logic.plan import Lean
from .bias import calibrate
from .kernels.framewise import FrameBias

_POSITIONS = 16  # of each frame, in each layer
_GOLDEN = (5**0.5 - 1) / 2  # steps of this share of a frame fall on no row or column in particular


@dataclass(frozen=True)
class Probe:
    """What stays the same from layer to layer, on the device."""

    frames: Tensor  # the spec's frame for each of this pass
    table: Tensor  # [concepts, most tokens]: each concept's keys, filled up with its first
    offsets: Tensor  # [keys]: the logits' offsets without steering
    heads: Tensor  # those that are steered


class Watch:
    """Sums on the device, so that a layer never waits for it."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._sums: tuple[Tensor, Tensor] | None = None  # (before, after) by clip and concept; layers seen
        self._layers = 0

    def add(
        self, q: Tensor, k: Tensor, bias: FrameBias, probe: Probe, scale: float, rest: Tensor | None = None
    ) -> None:
        """One layer. `rest` is the log-sum-exp of each query over the keys that `bias` does not cover."""
        frames = len(probe.frames)
        picked = self._picked(q.shape[2] // frames, q.device)

        def sample(x: Tensor) -> Tensor:
            return torch.unflatten(x, 2, (frames, -1))[:, :, :, picked]

        logits = (sample(q).flatten(2, 3) * scale) @ k[:, :, bias.keys].mT
        logits = logits.unflatten(2, (frames, -1)).to(probe.offsets.dtype)
        traces = []
        for offsets in (probe.offsets, bias.logits.transpose(1, 2)[:, :, :, None]):
            moved = logits + offsets
            total = moved.logsumexp(-1) if rest is None else moved.logsumexp(-1).logaddexp(sample(rest))
            peaks = (moved[..., probe.table].amax(-1) - total[..., None]).exp()
            traces.append(peaks[:, probe.heads].mean(dim=(1, 3)).mT)
        self._note(torch.stack(traces), probe.frames)

    def _picked(self, positions: int, device: torch.device) -> Tensor | slice:
        if positions <= _POSITIONS:
            return slice(None)
        turns = torch.arange(_POSITIONS, device=device) + _POSITIONS * (self._layers % positions)
        return ((turns * _GOLDEN).frac() * positions).long().clamp(max=positions - 1)

    def _note(self, traces: Tensor, frames: Tensor) -> None:
        if self._sums is None or self._sums[0].shape[:3] != traces.shape[:3]:
            self._sums = traces.new_zeros(*traces.shape[:3], self._frames), traces.new_zeros(self._frames)
        sums, counts = self._sums = self._sums[0].to(traces.device), self._sums[1].to(traces.device)
        sums.index_add_(3, frames, traces)
        counts.index_add_(0, frames, counts.new_ones(len(frames)))
        self._layers += 1

    def means(self) -> Tensor | None:
        """[before or after, clips, concepts, frames], on the CPU."""
        return None if self._sums is None else (self._sums[0] / self._sums[1].clamp(min=1)).float().cpu()

    def leans(self, concepts: Sequence[str]) -> list[Lean]:
        """For each clip, Eq. 2's z-scores of the unbiased traces."""
        means = self.means()
        rows = [] if means is None else calibrate(means[0], tau=1.0).nan_to_num(0, 0, 0).tolist()
        return [dict(zip(concepts, clip, strict=True)) for clip in rows]
