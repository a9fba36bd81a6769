"""diffusers' two CogVideoX schedulers as a ComfyUI sampler, and its dynamic CFG (appendix E.1)."""

import functools
import math
from typing import Any

import comfy.samplers
import torch
from comfy.patcher_extension import WrappersMP
from torch import Tensor
from tqdm.auto import trange

from .....tsg_core.errors import TSGError, require
from ...notices import tell
from ..family import Options

SAMPLERS = {"ddim": "CogVideoXDDIMScheduler", "dpm": "CogVideoXDPMScheduler"}
_DYNAMIC_CFG = "tsg_dynamic_cfg"
# What ComfyUI's own loader assumes, since a single file carries no scheduler config.
_STOCK_SCHEDULE = {"prediction_type": "v_prediction", "rescale_betas_zero_snr": True, "snr_shift_scale": 1.0}


def _scheduler(name: str, schedule: Options, steps: int) -> Any:
    scheduler_class = getattr(require("diffusers", "Sampling CogVideoX"), SAMPLERS[name])
    scheduler = scheduler_class.from_config(schedule, timestep_spacing="trailing")
    scheduler.set_timesteps(steps)
    return scheduler


def _sigmas(sampling: Any, scheduler: Any, steps: int) -> Tensor:
    # Rounding makes diffusers add a timestep of -1 at some step counts.
    timesteps = scheduler.timesteps[:steps]
    return torch.cat([sampling.sigmas.cpu()[timesteps], torch.zeros(1)])


def _first_step(sigmas: Tensor, whole: Tensor) -> int:
    first = int((whole - sigmas[0].cpu()).abs().argmin())
    part = whole[first : first + len(sigmas)]
    if len(part) != len(sigmas) or not torch.allclose(part, sigmas.cpu()):
        raise TSGError(
            "The CogVideoX sampler was given another schedule than its own. "
            "Connect the sigmas output of the same TSG CogVideoX Sampling node, whole or split."
        )
    return first


def _generator(seed: int | None, like: Tensor) -> torch.Generator:
    """As the pipeline has it: past the initial noise, which ComfyUI draws from the same seed."""
    generator = torch.Generator().manual_seed(seed or 0)
    torch.randn(like.shape, generator=generator)
    return generator


def _sample(
    name: str,
    schedule: Options,
    steps: int,
    model: Any,
    x: Tensor,
    sigmas: Tensor,
    extra_args: Options,
    callback: Any,
    disable: bool,
) -> Tensor:
    """ComfyUI's latent is `clean + sigma * noise`. The schedulers' has unit variance, and frames first."""
    sampling = model.inner_model.inner_model.model_sampling
    scheduler = _scheduler(name, schedule, steps)
    first = _first_step(sigmas, _sigmas(sampling, scheduler, steps))
    generator = _generator(extra_args.get("seed"), x)
    latents = x.transpose(1, 2) / (1 + sigmas[0] ** 2).sqrt()
    one, estimate, before = x.new_ones(()), None, None
    for i in trange(len(sigmas) - 1, disable=disable):
        sigma, t = sigmas[i], scheduler.timesteps[first + i]
        # The model's own conversions are linear, so they can be undone exactly, whichever loader made it.
        x = latents.transpose(1, 2) / sampling.calculate_input(sigma, one)
        denoised = model(x, sigma.expand(len(x)), **extra_args)
        from_input = sampling.calculate_denoised(sigma, torch.zeros_like(x), x)
        velocity = ((denoised - from_input) / sampling.calculate_denoised(sigma, one, 0 * one)).transpose(
            1, 2
        )
        callback({"x": x, "i": i, "sigma": sigma, "sigma_hat": sigma, "denoised": denoised})
        if name == "dpm":
            latents, estimate = scheduler.step(velocity, estimate, t, before, latents, generator=generator)
            before = t
        else:
            latents = scheduler.step(velocity, t, latents).prev_sample
    result: Tensor = latents.transpose(1, 2) * (1 + sigmas[-1] ** 2).sqrt()
    return result.contiguous()


def dynamic_scale(cfg: float, timestep: int, steps: int) -> float:
    """g(t) of appendix E.1. It takes the timestep's value, not the step's number, as diffusers does."""
    return 1 + cfg * (1 - math.cos(math.pi * ((steps - timestep) / steps) ** 5.0)) / 2


def _with_dynamic_cfg(
    steps: int, executor: Any, x: Tensor, sigma: Tensor, *args: Any, **keywords: Any
) -> Any:
    guider = executor.class_obj
    cfg = guider.cfg
    if cfg > 1:
        timestep = int(guider.inner_model.model_sampling.timestep(sigma.flatten()[:1]))
        guider.cfg = dynamic_scale(cfg, timestep, steps)
    try:
        return executor(x, sigma, *args, **keywords)
    finally:
        guider.cfg = cfg


def set_up(model: Any, name: str, steps: int, dynamic_cfg: bool) -> tuple[Any, Any, Tensor]:
    """The model, the sampler and the sigmas."""
    from .family import CogVideoX

    if not CogVideoX.accepts(model):
        raise TSGError(
            f"This model ({type(model.model).__name__}) is not a CogVideoX. Connect TSG CogVideoX Loader."
        )
    schedule = getattr(model.model, "schedule", _STOCK_SCHEDULE)
    if schedule is _STOCK_SCHEDULE and model.model.diffusion_model.patch_size_t is None:
        tell(
            None,
            "ComfyUI's own class misplaces the 2b's and 5b's positions. Use TSG CogVideoX Loader.",
            warn=True,
        )
    sigmas = _sigmas(model.get_model_object("model_sampling"), _scheduler(name, schedule, steps), steps)
    model = model.clone()
    model.remove_wrappers_with_key(WrappersMP.PREDICT_NOISE, _DYNAMIC_CFG)
    if dynamic_cfg:
        wrapper = functools.partial(_with_dynamic_cfg, steps)
        model.add_wrapper_with_key(WrappersMP.PREDICT_NOISE, _DYNAMIC_CFG, wrapper)
    return model, comfy.samplers.KSAMPLER(functools.partial(_sample, name, schedule, steps)), sigmas
