"""Loads a published CogVideoX checkpoint, and makes its empty latent."""

from typing import Any

import comfy.model_management
import torch

from .....tsg_core.errors import require
from .....tsg_core.models import COGVIDEOX
from .....tsg_core.models.checkpoint import open_checkpoint
from .....tsg_core.models.video_model import check_size
from . import PIXELS_PER_LATENT
from .folders import locate

WEIGHT_DTYPES = {"default": None, "fp8_e4m3fn": torch.float8_e4m3fn}
_CHANNELS = 16


def load(name: str, weight_dtype: str, vae_tiling: bool) -> tuple[Any, Any, Any]:
    """MODEL, CLIP and VAE."""
    require("diffusers", "TSG CogVideoX Loader")
    from .model import load_model
    from .text import load_clip
    from .vae import CogVideoXVAE

    checkpoint = open_checkpoint(locate(name), "cogvideox")
    model = load_model(checkpoint, WEIGHT_DTYPES[weight_dtype])
    return model, load_clip(checkpoint), CogVideoXVAE(checkpoint, vae_tiling)


def empty_latent(width: int, height: int, length: int, batch_size: int) -> dict[str, Any]:
    check_size(width, height, 2 * PIXELS_PER_LATENT)
    COGVIDEOX.check_length(length)
    frames = COGVIDEOX.latent_frames(length)
    shape = batch_size, _CHANNELS, frames, height // PIXELS_PER_LATENT, width // PIXELS_PER_LATENT
    return {"samples": torch.zeros(shape, device=comfy.model_management.intermediate_device())}
