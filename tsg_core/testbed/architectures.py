"""The two tiny transformers: diffusers' own classes, each with its family's pipeline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import diffusers
import torch

from ..errors import TSGError
from .checkpoint import Checkpoint

FLOW_SHIFT = 3.0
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


@dataclass(frozen=True)
class Recipe:
    """How one architecture is built and sampled."""

    transformer: Any
    pipeline: Any
    schedulers: Mapping[str, Callable[[], Any]]  # the default first
    cfg: float
    frame_axis: int  # of the pipeline's latents
    takes_t5: bool = False


RECIPES = {
    "wan": Recipe(
        diffusers.WanTransformer3DModel,
        diffusers.WanPipeline,
        {"euler": partial(diffusers.FlowMatchEulerDiscreteScheduler, shift=FLOW_SHIFT)},
        cfg=5.0,
        frame_axis=2,
        takes_t5=True,
    ),
    "cogvideox": Recipe(
        diffusers.CogVideoXTransformer3DModel,
        diffusers.CogVideoXPipeline,
        {
            "ddim": partial(diffusers.CogVideoXDDIMScheduler, **COGVIDEOX_SCHEDULE),
            "dpm": partial(diffusers.CogVideoXDPMScheduler, **COGVIDEOX_SCHEDULE),
        },
        cfg=6.0,
        frame_axis=1,
    ),
}
