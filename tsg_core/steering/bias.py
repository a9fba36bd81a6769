"""From raw traces to logit biases: calibration (Eq. 2), the score's gradient, centring and clipping."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..logic.grid import Grid
from .settings import Settings

EPSILON = 1e-6
NEGLIGIBLE = 1e-12

# Raw traces [clips, heads, concepts, frames] -> the bias b of each concept, broadcastable to that shape.
Rule = Callable[[Tensor], Tensor]


def calibrate(traces: Tensor, tau: float) -> Tensor:
    """Eq. 2 up to its sigmoid: z-scores over the frames, which are the last dimension."""
    spread, mean = torch.std_mean(traces, dim=-1, correction=0, keepdim=True)
    return (traces - mean) / (tau * spread + EPSILON)


def normalise(gradient: Tensor) -> Tensor:
    """g / max|g| over the frames, or zero where the gradient is negligible."""
    peak = gradient.abs().amax(dim=-1, keepdim=True)
    return torch.where(peak > NEGLIGIBLE, gradient / peak, 0.0)


@dataclass(frozen=True)
class GradientRule:
    """The paper's rule, b = eta * g / max|g|."""

    grid: Grid
    settings: Settings

    def __call__(self, traces: Tensor) -> Tensor:
        # With the statistics held fixed, dS/da is dS/du over a positive constant, which normalising removes.
        gradient = self.grid.logit_gradient(calibrate(traces, self.settings.tau))
        return self.settings.eta * normalise(gradient)


def key_bias(bias: Tensor, centred_members: Tensor, settings: Settings) -> Tensor:
    """B [..., frames, keys] from b [..., concepts, frames]: broadcast to the keys, centred, then clipped.

    Centring is linear, so it is folded into `centred_members` [concepts, keys].
    """
    # No matmul: hosts may allow TF32 for those.
    spread = (bias.unsqueeze(-1) * centred_members.unsqueeze(-2)).sum(dim=-3)
    return spread.clamp_(settings.clip_min, settings.clip_max)
