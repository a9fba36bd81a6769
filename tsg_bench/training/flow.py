"""Flow matching's arithmetic, which the tiny models and their students share."""

import torch
from torch import Tensor


def shifted(level: Tensor, shift: float) -> Tensor:
    return shift * level / (1 + (shift - 1) * level)


def per_clip(sigma: Tensor, stream: Tensor) -> Tensor:
    return sigma.view(-1, *[1] * (stream.ndim - 1))


def noised(clean: Tensor, sigma: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The input and the target, with one sigma for each clip."""
    noise = torch.randn(clean.shape) if noise is None else noise
    return torch.lerp(clean, noise, per_clip(sigma, clean)), noise - clean
