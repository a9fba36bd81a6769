"""Which steps of a schedule are guided.

Steps are placed by their noise level. A sampler may see only a slice of the schedule, call the model several
times a step, or space its steps unevenly.
"""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .settings import Settings

# The model's noise level at a share of the way from pure noise (0) to the finished clip (1).
LevelAt = Callable[[float], float]

# Schedulers round to a table of 1,000 levels, so the step at 30% can lie at 29.9%.
_TABLE_SLACK = 0.0015
# Some samplers convert a level and back before they call the model.
_ROUNDING = 1e-5


def level_after(share: float, level_at: LevelAt) -> float:
    """Steps that start above this level lie in the first `share` of the schedule."""
    return float(level_at(share - _TABLE_SLACK))


@dataclass(frozen=True)
class Schedule:
    levels: tuple[float, ...]  # where each step starts, then where the last one ends
    guided: int  # how many of `levels`, from the first, lie in the guided window

    @classmethod
    def of(
        cls, levels: Sequence[float], level_at: LevelAt, settings: Settings, before: int = 0
    ) -> "Schedule":
        """Earlier samplers took `before` steps of the same clip."""
        if settings.n_tsg is not None:
            return cls(tuple(levels), max(0, settings.n_tsg - before))
        if settings.planned:
            return cls(tuple(levels), len(levels))
        last = level_after(settings.share, level_at)
        return cls(tuple(levels), sum(level > last for level in levels))

    @property
    def steps(self) -> int:
        return len(self.levels) - 1

    @property
    def guided_steps(self) -> int:
        return min(self.guided, self.steps)

    def step_at(self, level: float) -> int | None:
        """The guided step in which the model is called at this noise level, or None outside the window."""
        step = sum(start >= level * (1 - _ROUNDING) for start in self.levels[1:])
        return min(step, self.steps - 1) if step < self.guided else None


def _thousandths(level: float, level_at: LevelAt) -> int:
    return bisect.bisect_left(range(1000), True, key=lambda i: level_at(i / 1000) <= level * (1 + _ROUNDING))


def estimate_steps_before(levels: Sequence[float], level_at: LevelAt) -> int:
    """How many steps as long as the first would lead to its start. Exact for evenly spaced schedules."""
    start, end = _thousandths(levels[0], level_at), _thousandths(levels[-1], level_at)
    return round(start * (len(levels) - 1) / max(end - start, 1))


def cut_short(levels: Sequence[float], level_at: LevelAt) -> bool:
    """Whether a sampler stopped part of the way: it left noise, or jumped to the end in one long step."""
    if levels[-1] > 0 or len(levels) < 3:
        return True
    before_last, last = (_thousandths(level, level_at) for level in levels[-3:-1])
    return 1000 - last > 1.5 * (last - before_last)
