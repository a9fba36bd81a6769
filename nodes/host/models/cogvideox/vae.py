"""A published CogVideoX VAE as a ComfyUI VAE. ComfyUI's own port decodes in other chunks, to other pixels."""

from typing import Any

import comfy.model_management
import comfy.model_patcher
import comfy.sd
import torch
from diffusers import AutoencoderKLCogVideoX
from torch import Tensor

from .....tsg_core.models import COGVIDEOX
from .....tsg_core.models.checkpoint import Checkpoint
from . import PIXELS_PER_LATENT
from .weights import check_fit, read_weights

# diffusers' own estimate of the values held for each pixel of a tile: 128 channels, 9 frames, 24 layers.
_VALUES_PER_PIXEL = 128 * 9 * 24


class _Autoencoder(torch.nn.Module):
    def __init__(self, vae: Any) -> None:
        super().__init__()
        self.vae = vae

    def encode(self, pixels: Tensor) -> Any:
        return self.vae.encode(pixels).latent_dist.mode()

    def decode(self, latents: Tensor) -> Any:
        return self.vae.decode(latents).sample


class CogVideoXVAE(comfy.sd.VAE):  # type: ignore[misc]
    def __init__(self, checkpoint: Checkpoint, tiling: bool) -> None:
        # ComfyUI's constructor only builds kinds that it knows. The weightless one sets all the defaults.
        super().__init__(sd={"pixel_space_vae": torch.tensor(1.0)})
        management, config = comfy.model_management, checkpoint.config("vae")
        weights = read_weights(checkpoint, "vae")
        check_fit(checkpoint, "vae", weights, lambda: AutoencoderKLCogVideoX.from_config(config))
        with torch.device("meta"):
            vae = AutoencoderKLCogVideoX.from_config(config)
        self.working_dtypes = [torch.bfloat16, torch.float32]
        self.vae_dtype = management.vae_dtype(self.device, self.working_dtypes)
        copies = {name: tensor.to(self.vae_dtype, copy=True) for name, tensor in weights.items()}
        vae.load_state_dict(copies, strict=False, assign=True)
        vae.enable_slicing()
        if tiling:
            vae.enable_tiling()
        self.first_stage_model = _Autoencoder(vae).eval().requires_grad_(False)
        self.patcher = comfy.model_patcher.ModelPatcher(
            self.first_stage_model, self.device, management.vae_offload_device()
        )
        self.disable_offload = True  # Its layers are diffusers' own, so it moves as a whole.
        self.size = None

        time, space = COGVIDEOX.strides[0], PIXELS_PER_LATENT
        self.latent_dim, self.latent_channels = 3, vae.config.latent_channels
        self.upscale_ratio = (lambda frames: max(0, frames * time - time + 1), space, space)
        self.downscale_ratio = (lambda frames: max(0, (frames + time - 1) // time), space, space)
        self.upscale_index_formula = self.downscale_index_formula = (time, space, space)
        tile = vae.tile_sample_min_height * vae.tile_sample_min_width if tiling else float("inf")

        def memory(frames: int, pixels: int, dtype: torch.dtype) -> float:
            return (min(pixels, tile) * _VALUES_PER_PIXEL + 9 * frames * pixels) * dtype.itemsize

        self.memory_used_encode = lambda shape, dtype: memory(shape[2], shape[3] * shape[4], dtype)
        self.memory_used_decode = lambda shape, dtype: memory(
            shape[2] * time, shape[3] * shape[4] * space**2, dtype
        )
