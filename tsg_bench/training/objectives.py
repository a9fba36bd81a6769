"""The two tiny transformers' sizes, and the training objective of each family."""

from collections.abc import Callable
from typing import Any

import diffusers
import torch
from torch import Tensor

from tsg_core.testbed.architectures import COGVIDEOX_SCHEDULE, FLOW_SHIFT
from tsg_core.testbed.words import TEXT_LENGTH
from tsg_core.testbed.world import LENGTH, SIZE

from .flow import noised, shifted

TEXT_WIDTH = 32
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


OBJECTIVES: dict[str, Callable[[], Callable[..., Tensor]]] = {
    "wan": lambda: flow_loss,
    "cogvideox": VelocityLoss,
}
