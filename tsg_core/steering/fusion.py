"""Eq. 1: add the steered pass's residual to CFG, scaled to rho times CFG's own contribution."""

import torch
from torch import Tensor

# Below this share of the prediction's norm, a residual is rounding noise. A steered pass differs from
# the plain one by about 1e-6 in float32 even with no bias. In half precision real residuals are only a
# few epsilons, so the floor there is far below one: a few elements that rounded the other way.
_NOISE_FLOOR = {
    torch.float64: 1e-12,
    torch.float32: 1e-5,
    torch.float16: torch.finfo(torch.float16).eps / 32,
    torch.bfloat16: torch.finfo(torch.bfloat16).eps / 32,
}


def _norm(x: Tensor) -> Tensor:
    norm: Tensor = torch.linalg.vector_norm(x, dim=tuple(range(1, x.ndim)), keepdim=True)
    return norm


def apparent_scale(guided: Tensor, cond: Tensor, uncond: Tensor) -> float:
    """The CFG scale, at least 1, for which uncond + scale * (cond - uncond) comes nearest to `guided`."""
    direction, moved = (cond - uncond).float(), (guided - uncond).float()
    return max(float(((moved * direction).sum() / direction.square().sum()).nan_to_num(1, 1, 1)), 1.0)


def guidance(
    cond: Tensor, uncond: Tensor, steered: Tensor, cfg_scale: float, rho: float, cap: float = 0.0
) -> Tensor:
    """lambda_tsg * (steered - cond) in at least float32. Predictions are [clips, ...]; norms are per clip.

    A clip that is already right has a tiny residual, which Eq. 1 blows up. `cap` limits lambda_tsg to that
    multiple of the CFG scale.
    """
    floor = _NOISE_FLOOR[steered.dtype]
    cond = cond.to(torch.promote_types(cond.dtype, torch.float32))
    target = rho * abs(cfg_scale) * _norm(cond - uncond)
    residual = steered - cond
    size = _norm(residual)
    scale = (target / size).clamp(max=cap * max(abs(cfg_scale), 1.0)) if cap else target / size
    # Written so that a NaN in the steered pass shows in the result instead of turning steering off.
    return residual.mul_(torch.where(size <= floor * _norm(cond), 0.0, scale))
