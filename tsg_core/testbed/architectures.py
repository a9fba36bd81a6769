"""The two tiny transformers: diffusers' own classes, each with the training objective of its family."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import diffusers
import torch
from torch import Tensor

from ..errors import TSGError
from .checkpoint import Checkpoint
from .flow import noised, shifted
from .words import TEXT_LENGTH
from .world import LENGTH, SIZE

TEXT_WIDTH = 32
FLOW_SHIFT = 3.0
_SHARED = {
    "num_layers": 3,
    "num_attention_heads": 4,
    "attention_head_dim": 24,
    "in_channels": 3,
    "out_channels": 3,
}
CONFIGS: dict[str, dict[str, Any]] = {
    "wan": {
        **_SHARED,
        "patch_size": [1, 4, 4],
        "text_dim": TEXT_WIDTH,
        "freq_dim": 64,
        "ffn_dim": 192,
        "rope_max_seq_len": 128,
    },
    "cogvideox": {
        **_SHARED,
        "patch_size": 4,
        "text_embed_dim": TEXT_WIDTH,
        "time_embed_dim": 32,
        "max_text_seq_length": TEXT_LENGTH,
        "sample_width": SIZE,
        "sample_height": SIZE,
        "sample_frames": LENGTH,
        "spatial_interpolation_scale": 1.0,
    },
}
# The noise schedule published with CogVideoX-2b.
COGVIDEOX_SCHEDULE = {
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "beta_schedule": "scaled_linear",
    "clip_sample": False,
    "prediction_type": "v_prediction",
    "rescale_betas_zero_snr": True,
    "snr_shift_scale": 3.0,
    "timestep_spacing": "trailing",
}


def build_transformer(checkpoint: Checkpoint) -> Any:
    kind = RECIPES[checkpoint.architecture].transformer
    try:
        # A trial without memory, since a damaged config may describe billions of parameters.
        with torch.device("meta"):
            kind(**checkpoint.config).load_state_dict(checkpoint.transformer, assign=True)
    except (RuntimeError, TypeError, ValueError) as error:
        raise TSGError(
            "The model's weights do not fit its config. Write it again with `tsg train`."
        ) from error
    transformer = kind(**checkpoint.config)
    transformer.load_state_dict(checkpoint.transformer)
    return transformer


def flow_loss(transformer: Any, clips: Tensor, text: Tensor, noise: Tensor, level: Tensor) -> Tensor:
    """Wan's flow matching. `level` is uniform in [0, 1), one for each clip."""
    sigma = shifted(level, FLOW_SHIFT)
    noisy, target = noised(clips, sigma, noise)
    return torch.nn.functional.mse_loss(transformer(noisy, sigma * 1000, text).sample, target)


class VelocityLoss:
    """CogVideoX's v-prediction, with frames before channels."""

    def __init__(self) -> None:
        self.scheduler = diffusers.CogVideoXDDIMScheduler(**COGVIDEOX_SCHEDULE)

    def __call__(self, transformer: Any, clips: Tensor, text: Tensor, noise: Tensor, level: Tensor) -> Tensor:
        clips, noise = clips.transpose(1, 2), noise.transpose(1, 2)
        timestep = (level * self.scheduler.config.num_train_timesteps).long()
        noisy = self.scheduler.add_noise(clips, noise, timestep)
        target = self.scheduler.get_velocity(clips, noise, timestep)
        return torch.nn.functional.mse_loss(transformer(noisy, text, timestep).sample, target)


@dataclass(frozen=True)
class Recipe:
    """How one architecture is built, trained and sampled."""

    transformer: Any
    pipeline: Any
    objective: Callable[[], Callable[..., Tensor]]
    schedulers: Mapping[str, Callable[[], Any]]  # the default first
    cfg: float
    frame_axis: int  # of the pipeline's latents
    takes_t5: bool = False


RECIPES = {
    "wan": Recipe(
        diffusers.WanTransformer3DModel,
        diffusers.WanPipeline,
        lambda: flow_loss,
        {"euler": partial(diffusers.FlowMatchEulerDiscreteScheduler, shift=FLOW_SHIFT)},
        cfg=5.0,
        frame_axis=2,
        takes_t5=True,
    ),
    "cogvideox": Recipe(
        diffusers.CogVideoXTransformer3DModel,
        diffusers.CogVideoXPipeline,
        VelocityLoss,
        {
            "ddim": partial(diffusers.CogVideoXDDIMScheduler, **COGVIDEOX_SCHEDULE),
            "dpm": partial(diffusers.CogVideoXDPMScheduler, **COGVIDEOX_SCHEDULE),
        },
        cfg=6.0,
        frame_axis=1,
    ),
}
