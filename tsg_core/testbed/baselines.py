"""Attention biases to compare the paper's gradient with."""

import torch

from ..logic.grid import Grid
from ..steering.bias import GradientRule, Rule
from ..steering.settings import Settings


def negated_gradient(grid: Grid, settings: Settings) -> Rule:
    """A control: the same disturbance as TSG, aimed away from the spec."""
    gradient = GradientRule(grid, settings)
    return lambda traces: -gradient(traces)


def fixed_schedule(grid: Grid, settings: Settings) -> Rule:
    """+eta in each window where a concept is wanted and -eta where it is not, whatever attention shows.

    A schedule cannot leave a choice open, so it takes the first side of an either/or.
    """
    bias = torch.zeros(len(grid.spec.concepts), grid.frames)
    for window in grid.windows():
        if not window.branch:
            row = grid.spec.concepts.index(window.concept)
            bias[row, window.first : window.last + 1] = settings.eta if window.present else -settings.eta
    return lambda traces: bias
