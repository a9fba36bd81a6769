"""The one place where a mode becomes the object that steers. Both hosts come through it."""

from collections.abc import Callable

from ..logic.grid import Grid
from .bias import Rule
from .binding import Binding
from .run import Steering
from .settings import Settings

RuleMaker = Callable[[Grid, Settings], Rule]


def steering_for(
    grid: Grid,
    binding: Binding,
    settings: Settings,
    layers: int,
    rule: RuleMaker | None = None,
    record: bool = True,
    earlier: object = None,
) -> Steering:
    """`rule` replaces the paper's gradient. `earlier` is the `carry()` of the sampler that this continues."""
    grid.require_usable()
    return Steering(grid, binding, settings, layers, rule(grid, settings) if rule else None, record)
