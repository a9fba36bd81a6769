"""The methods that ours are compared with: other people's settings, fixed schedules and a control."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from tsg_core.language.spec import SpecGrid
from tsg_core.logic.plan import Plan
from tsg_core.logic.runs import runs_of
from tsg_core.steering.base import BaseSteering
from tsg_core.steering.bias import GradientRule, Rule
from tsg_core.steering.binding import Binding
from tsg_core.steering.modes import OwnMethod
from tsg_core.steering.planned import PlannedSteering
from tsg_core.steering.planned_bias import LOWER, wishes
from tsg_core.steering.run import Steering
from tsg_core.steering.settings import Settings

_SIGMA = 1 / math.log(1 / 0.001)  # from Prompt Relay's default epsilon
_SIGNED_LOGITS = 2.0


def published_bias(allowed: list[bool]) -> list[float]:
    """-max(|f - m| - w, 0)^2 / (2 sigma^2) with w = max(L // 2 - 2, 0), from the nearest segment."""
    if all(allowed):
        return [0.0] * len(allowed)
    segments = [run for is_open, run in runs_of(allowed) if is_open]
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


class Baseline(OwnMethod):
    """Each gets planned mode's default timeline on every step.

    `signed` is +2 logits on a concept's words where it is wanted, and -2 where it is forbidden.
    """

    modes = ("relay", "relay-hard", "signed")

    def steering(
        self, grid: SpecGrid, binding: Binding, layers: int, plan: Plan, record: bool
    ) -> BaseSteering:
        if self.mode != "signed":
            return RelaySteering(grid, replace(binding, ors={}), self, layers, [plan], record)
        bias = _SIGNED_LOGITS * wishes(plan, grid.concepts)
        unclipped = replace(self, clip_min=-LOWER, clip_max=LOWER)
        return Steering(grid, binding, unclipped, layers, lambda traces: bias, record)


def settings_of(mode: str, **values: Any) -> Settings:
    """The settings of one of our modes, or of a baseline."""
    return (Baseline if mode in Baseline.modes else Settings)(mode=mode, **values)


def negated_gradient(grid: SpecGrid, settings: Settings) -> Rule:
    """A control: the same disturbance as TSG, aimed away from the spec."""
    gradient = GradientRule(grid, settings)
    return lambda traces: -gradient(traces)


def fixed_schedule(grid: SpecGrid, settings: Settings) -> Rule:
    """+eta in each window where a concept is wanted and -eta where it is not, whatever attention shows.

    A schedule cannot leave a choice open, so it takes the first side of an either/or.
    """
    bias = torch.zeros(len(grid.concepts), grid.frames)
    for window in grid.windows():
        if not window.branch:
            row = grid.concepts.index(window.concept)
            bias[row, window.first : window.last + 1] = settings.eta if window.present else -settings.eta
    return lambda traces: bias
