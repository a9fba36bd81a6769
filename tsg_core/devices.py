"""Chooses where a model runs, and in which precision."""

import torch

from .errors import TSGError


def choose_device(name: str | torch.device | None) -> torch.device:
    """The named device, or a GPU where there is one."""
    if not name:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise TSGError(f"The device {name} cannot be used ({reason}). Try cuda or cpu.") from error


def dtype_for(device: torch.device) -> torch.dtype:
    if device.type == "cpu":
        return torch.float32
    native = device.type != "cuda" or torch.cuda.get_device_capability(device)[0] >= 8
    return torch.bfloat16 if native else torch.float16
