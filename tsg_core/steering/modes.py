"""The one place where a mode becomes the object that steers. Both hosts come through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ..errors import TSGError
from ..language.spec import SpecGrid
from ..logic.plan import Plan
from ..logic.planner import Planner
from .base import BaseSteering
from .bias import Rule
from .binding import Binding
from .planned import PlannedSteering
from .run import Steering
from .settings import Settings

RuleMaker = Callable[[SpecGrid, Settings], Rule]


class OwnMethod(Settings, ABC):
    """Settings that follow a plan in a way of their own, as the benchmarks' baselines do."""

    @abstractmethod
    def steering(
        self, grid: SpecGrid, binding: Binding, layers: int, plan: Plan, record: bool
    ) -> BaseSteering: ...


def steering_for(
    grid: SpecGrid,
    binding: Binding,
    settings: Settings,
    layers: int,
    rule: RuleMaker | None = None,
    record: bool = True,
    earlier: object = None,
    plan: Plan | None = None,
    cfg: float = 1.0,
) -> BaseSteering:
    """`rule` replaces the paper's gradient. `earlier` is the `carry()` of the sampler that this continues.

    `plan` is for planned mode to follow, in place of one of its own. It also allows for the scale `cfg`.
    """
    grid.require_usable()
    if not settings.planned:
        return Steering(grid, binding, settings, layers, rule(grid, settings) if rule else None, record)
    if rule:
        raise TSGError("A rule replaces the paper's gradient, which planned mode lacks. Use another mode.")
    if isinstance(settings, OwnMethod):
        return settings.steering(grid, binding, layers, plan or Planner(grid).options[0], record)
    carried = earlier if isinstance(earlier, tuple) else ()
    plans = [plan] if plan else [found for found in carried if found.frames == grid.frames]
    return PlannedSteering(grid, binding, settings, layers, plans, record, cfg)
