"""Other people's settings, for the benchmarks. Each gets planned mode's default timeline on every step."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from torch import Tensor

from ..logic.grid import Grid
from ..logic.plan import Plan
from .binding import Binding
from .planned import PlannedSteering
from .planned_bias import LOWER, wishes
from .run import Steering
from .settings import Settings

_SIGMA = 1 / math.log(1 / 0.001)  # from Prompt Relay's default epsilon
_SIGNED_LOGITS = 2.0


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
    return [-(gap**2) / (2 * _SIGMA**2) for gap in gaps]


class RelaySteering(PlannedSteering):
    """Prompt Relay's formula (arXiv 2604.10030), or a plain mask, on planned mode's phrases.

    A concept's segments are its stretches that are not forbidden.
    """

    sound_edge = 0.0

    def _levels(self, plan: Plan, boosts: Sequence[float]) -> Tensor:
        wished = wishes(plan, self._concepts)
        if self.settings.mode == "relay-hard":
            return LOWER * wished.clamp(max=0)
        return wished.new_tensor([published_bias(row) for row in (wished >= 0).tolist()])


def signed_steering(
    grid: Grid, binding: Binding, settings: Settings, layers: int, plan: Plan, record: bool
) -> Steering:
    """+2 logits on a concept's words where it is wanted, and -2 where it is forbidden."""
    bias = _SIGNED_LOGITS * wishes(plan, grid.spec.concepts)
    unclipped = replace(settings, clip_min=-LOWER, clip_max=LOWER)
    return Steering(grid, binding, unclipped, layers, lambda traces: bias, record)
