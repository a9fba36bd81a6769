"""A published CogVideoX transformer as a ComfyUI MODEL."""

from typing import Any

import comfy.latent_formats
import comfy.model_base
import comfy.model_management
import comfy.model_patcher
import comfy.supported_models_base
import comfy.utils
import torch
from diffusers import CogVideoXDDIMScheduler, CogVideoXTransformer3DModel

from .....tsg_core.errors import TSGError
from .....tsg_core.models import COGVIDEOX
from .....tsg_core.models.checkpoint import Checkpoint
from .....tsg_core.models.video_model import check_size
from ..family import Options
from . import PIXELS_PER_LATENT
from .network import Network
from .weights import check_fit, read_weights

# The schedule ends at zero signal, an infinite sigma. This is the stand-in that ComfyUI uses for it.
_LEAST_SIGNAL = 4.8973451890853435e-08
_DTYPES = [torch.bfloat16, torch.float16, torch.float32]


class _LatentFormat(comfy.latent_formats.LatentFormat):  # type: ignore[misc]
    latent_dimensions = 3
    temporal_downscale_ratio = COGVIDEOX.strides[0]

    def __init__(self, vae_config: Options) -> None:
        self.scale_factor = vae_config.get("scaling_factor", 1.15258426)
        self.latent_channels = vae_config.get("latent_channels", 16)


class _Model(comfy.model_base.BaseModel):  # type: ignore[misc]
    """Plain v-prediction, so ComfyUI's own samplers work on it too."""

    def __init__(self, config: Any, schedule: Options) -> None:
        super().__init__(config, comfy.model_base.ModelType.V_PREDICTION, unet_model=Network)
        self.schedule = schedule
        signal = CogVideoXDDIMScheduler.from_config(schedule).alphas_cumprod.clamp(min=_LEAST_SIGNAL)
        self.model_sampling.set_sigmas(((1 - signal) / signal).sqrt())

    def extra_conds(self, **inputs: Any) -> Any:
        """ComfyUI calls this for each prompt before the first step."""
        config, noise, text = self.diffusion_model.config, inputs["noise"], inputs["cross_attn"]
        if noise.shape[1] != config.in_channels:
            raise TSGError("This latent is not CogVideoX's. Use the TSG CogVideoX Empty Latent node.")
        frames, height, width = noise.shape[2:]
        check_size(
            width * PIXELS_PER_LATENT, height * PIXELS_PER_LATENT, config.patch_size * PIXELS_PER_LATENT
        )
        COGVIDEOX.check_length(COGVIDEOX.video_length(frames))
        limit, tokens = config.max_text_seq_length, text.shape[1]
        if tokens < limit or text.shape[2] != config.text_embed_dim:
            raise TSGError(
                "This conditioning is not CogVideoX's. Encode both prompts with the loader's CLIP."
            )
        if tokens > limit:
            raise TSGError(
                f"A prompt has {tokens} tokens, and CogVideoX reads {limit}: the rest would be cut off. "
                "Shorten the prompt."
            )
        return super().extra_conds(**inputs)


def _check_kind(checkpoint: Checkpoint, config: Options) -> None:
    if config.get("patch_size_t") or config.get("use_learned_positional_embeddings"):
        raise TSGError(
            f"{checkpoint.folder} holds CogVideoX 1.5 or an image-to-video model, which this loader does "
            "not run. Use THUDM/CogVideoX-2b or THUDM/CogVideoX-5b."
        )


def load_model(checkpoint: Checkpoint, dtype: torch.dtype | None, disable_dynamic: bool = False) -> Any:
    """With no `dtype` for the weights, ComfyUI chooses one as it does for its own models."""
    management, sizes = comfy.model_management, checkpoint.config("transformer")
    _check_kind(checkpoint, sizes)
    weights = read_weights(checkpoint, "transformer")
    check_fit(checkpoint, "transformer", weights, lambda: CogVideoXTransformer3DModel.from_config(sizes))
    device = management.get_torch_device()
    storage = dtype or management.unet_dtype(
        model_params=comfy.utils.calculate_parameters(weights),
        supported_dtypes=_DTYPES,
        weight_dtype=comfy.utils.weight_dtype(weights),
    )
    # The 5b was trained in bfloat16 and the 2b in float16. From fp8, compute in that one.
    trained = comfy.utils.weight_dtype(weights)
    compute = [trained] if storage.itemsize == 1 and trained in _DTYPES else _DTYPES
    config = comfy.supported_models_base.BASE({"image_model": "cogvideox", "config": sizes})
    config.latent_format = _LatentFormat(checkpoint.config("vae"))
    config.set_inference_dtype(storage, management.unet_manual_cast(storage, device, compute))
    model = _Model(config, checkpoint.config("scheduler"))
    # ComfyUI reserves working memory by this factor. Its Wan, with blocks much like these, has width / 2222.
    network = model.diffusion_model.config
    model.memory_usage_factor = network.num_attention_heads * network.attention_head_dim / 2000

    patchers, offload_device = comfy.model_patcher, management.unet_offload_device()
    patcher = (patchers.ModelPatcher if disable_dynamic else patchers.CoreModelPatcher)(
        model, device, offload_device
    )
    if not management.is_device_cpu(offload_device):
        model.to(offload_device)
    model.diffusion_model.transformer.load_state_dict(weights, strict=False, assign=patcher.is_dynamic())
    patcher.cached_patcher_init = (load_model, (checkpoint, dtype))
    return patcher
