"""Prompt Relay (arXiv 2604.10030), as a baseline for the benchmarks.

It gets planned mode's default timeline and phrases, so that the two differ only in the bias. A concept's
segments are its stretches that are not forbidden, and one that is never forbidden is in the global prompt.
"""

import math
from itertools import groupby

import torch
from torch import Tensor

from .planned import PlannedSteering
from .planned_bias import LOWER

_SIGMA = 1 / math.log(1 / 0.001)  # from its default epsilon
_LOWEST = -1e4  # stays finite in half precision


def published_bias(allowed: list[bool]) -> list[float]:
    """-max(|f - m| - w, 0)^2 / (2 sigma^2) with w = max(L // 2 - 2, 0), from the nearest segment."""
    if all(allowed):
        return [0.0] * len(allowed)
    segments = [list(run) for is_open, run in groupby(range(len(allowed)), allowed.__getitem__) if is_open]
    windows = [(run[0] + len(run) // 2, max(len(run) // 2 - 2, 0)) for run in segments]
    gaps = (
        min((max(abs(frame - middle) - width, 0) for middle, width in windows), default=math.inf)
        for frame in range(len(allowed))
    )
    return [max(-(gap**2) / (2 * _SIGMA**2), _LOWEST) for gap in gaps]


class RelaySteering(PlannedSteering):
    def _levels(self, wished: Tensor) -> Tensor:
        if self.settings.mode == "relay-hard":
            return LOWER * wished.clamp(max=0)
        return wished.new_tensor([[published_bias(row) for row in clip] for clip in (wished >= 0).tolist()])

    def _gains(self, wished: Tensor) -> Tensor:
        return torch.zeros_like(wished)
