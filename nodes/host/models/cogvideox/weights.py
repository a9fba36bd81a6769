"""Reads one part of a checkpoint through ComfyUI's own file reader."""

from collections.abc import Callable
from typing import Any

import comfy.utils
import torch
from torch import Tensor

from .....tsg_core.errors import TSGError
from .....tsg_core.models.checkpoint import Checkpoint


def read_weights(checkpoint: Checkpoint, part: str) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    for path in checkpoint.weight_files(part):
        weights |= comfy.utils.load_torch_file(str(path))
    return weights


def check_fit(
    checkpoint: Checkpoint, part: str, weights: dict[str, Tensor], build: Callable[[], Any]
) -> None:
    """ComfyUI only logs a missing weight, and would then sample with whatever was in memory."""
    problem = f"The weights in {checkpoint.folder / part} do not fit its config.json"
    try:
        with torch.device("meta"):
            expected = build().state_dict()
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise TSGError(f"{problem} ({error!r}). Download it again.") from error
    for name, tensor in expected.items():
        if name not in weights or weights[name].shape != tensor.shape:
            raise TSGError(f"{problem}: {name} is missing or has another shape. Download it again.")
