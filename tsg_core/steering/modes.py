"""The one place where a mode becomes the object that steers. Both hosts come through it."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import TSGError
from ..logic.grid import Grid
from ..logic.plan import Plan
from ..logic.planner import Planner
from .base import BaseSteering
from .baselines import RelaySteering, signed_steering
from .bias import Rule
from .binding import Binding
from .planned import PlannedSteering
from .run import Steering
from .settings import BASELINE_MODES, Settings

RuleMaker = Callable[[Grid, Settings], Rule]


def steering_for(
    grid: Grid,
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
    if settings.mode in BASELINE_MODES:
        plan = plan or Planner(grid).options[0]
        if settings.mode == "signed":
            return signed_steering(grid, binding, settings, layers, plan, record)
        return RelaySteering(grid, replace(binding, ors={}), settings, layers, [plan], record)
    carried = earlier if isinstance(earlier, tuple) else ()
    plans = [plan] if plan else [found for found in carried if found.frames == grid.frames]
    return PlannedSteering(grid, binding, settings, layers, plans, record, cfg)
