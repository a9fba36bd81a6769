"""Which of one sampler's steps are guided.

A sampler sees only its own slice of the schedule and may call the model several times a step, so each call
is placed by its noise level.
"""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ....tsg_core.steering.settings import DEFAULT_SHARE

# Schedulers round to a table of 1,000 levels, so the step at 30% can lie at 29.9%.
_TABLE_SLACK = 0.0015
# Some samplers convert sigma and back before they call the model.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Window:
    sigmas: tuple[float, ...]  # where each step starts, then where the last one ends
    guided: int  # how many of `sigmas`, from the first, lie in the window

    @property
    def steps(self) -> int:
        return len(self.sigmas) - 1

    @property
    def guided_steps(self) -> int:
        return min(self.guided, self.steps)

    def step_at(self, sigma: float) -> int | None:
        """The guided step in which the model is called at this noise level, or None outside the window."""
        step = sum(level >= sigma * (1 - _ROUNDING) for level in self.sigmas[1:])
        return min(step, self.steps - 1) if step < self.guided else None


def guided_window(sigmas: Sequence[float], sampling: Any, n_tsg: int | None, steps_before: int) -> Window:
    """`sampling` is the model's own model_sampling. Earlier samplers took `steps_before` steps."""
    if n_tsg is not None:
        return Window(tuple(sigmas), max(0, n_tsg - steps_before))
    last = float(sampling.percent_to_sigma(DEFAULT_SHARE - _TABLE_SLACK))
    return Window(tuple(sigmas), sum(sigma > last for sigma in sigmas))


def estimate_steps_before(sigmas: Sequence[float], sampling: Any) -> int:
    """How many steps as long as the first would lead to its start. Exact for evenly spaced schedules."""

    def thousandths(sigma: float) -> int:
        level = sigma * (1 + _ROUNDING)
        return bisect.bisect_left(
            range(1000), True, key=lambda i: sampling.percent_to_sigma(i / 1000) <= level
        )

    start, end = thousandths(sigmas[0]), thousandths(sigmas[-1])
    return round(start * (len(sigmas) - 1) / max(end - start, 1))
