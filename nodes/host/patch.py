"""Attaches TSG to a model. All state lives in one sampling run, and goes when that run ends."""

from __future__ import annotations

import functools
from typing import Any

import comfy.samplers
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ...tsg_core.errors import TSGError
from ...tsg_core.steering.run import Steering
from ...tsg_core.steering.settings import DEFAULT_SHARE, Settings
from ...tsg_core.steering.summary import summarise
from ...tsg_core.steering.traces import Traces
from . import refusals, runs
from .families import family_of
from .family import Options
from .notices import tell
from .step import GuidedStep
from .text import KEY
from .window import estimate_steps_before, guided_window


def with_tsg(model: Any, settings: Settings, node_id: str | None) -> Any:
    """A clone of the model that steers whenever it is sampled. It replaces any TSG the model had."""
    family = family_of(model)
    settings.select_layers(family.layers)
    settings.select_heads(family.heads)
    model = model.clone()
    model.remove_wrappers_with_key(WrappersMP.OUTER_SAMPLE, KEY)
    model.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, KEY, functools.partial(_sample, settings, node_id))
    return model


def cfg_guider(model: Any, positive: Any, negative: Any, cfg: float) -> Any:
    guider = comfy.samplers.CFGGuider(model)
    guider.set_conds(positive, negative)
    guider.set_cfg(cfg)
    return guider


def _sample(
    settings: Settings,
    node_id: str | None,
    executor: Any,
    noise: Tensor,
    latent: Tensor,
    sampler: Any,
    sigmas: Tensor,
    *args: Any,
    **keywords: Any,
) -> Tensor:
    """Wraps the guider's outer_sample, which has yet to load the model."""
    run = None
    if settings.active and len(sigmas) > 1:
        run = _Run(executor.class_obj, settings, noise, latent, sigmas.tolist())
    result: Tensor = executor(noise, latent, sampler, sigmas, *args, **keywords)
    if len(sigmas) > 1:
        off = "off, because rho, eta or n_tsg is 0"
        record = run.finish() if run else runs.RunRecord(off, settings, len(sigmas) - 1)
        runs.keep(result, record)
        tell(node_id, record.summary, warn=settings.active and not record.steered_steps)
    return result


class _Run:
    def __init__(self, guider: Any, settings: Settings, noise: Tensor, latent: Tensor, sigmas: list[float]):
        self._settings = settings
        self._family = family = family_of(guider.model_patcher)
        self._bound = bound = refusals.bound_prompt(guider.conds)
        latent_frames = noise.shape[2]
        sampling = guider.model_patcher.get_model_object("model_sampling")
        self._earlier = earlier = _earlier_run(latent, sigmas, sampling)
        self._steps_before = earlier.steps if earlier else 0
        if earlier is None and not noise.any():  # It goes on from a sampler that had no TSG.
            self._steps_before = estimate_steps_before(sigmas, sampling)
        self._window = guided_window(sigmas, sampling, settings.n_tsg, self._steps_before)

        if self._window.guided:
            family.check(guider.conds["positive"][0])
            refusals.check_model_options(guider.model_options, latent_frames)
            if settings.mode != "direct":
                refusals.check_negative(guider.conds)
        refusals.check_length(bound.spec, family.video_length(latent_frames))
        self._grid = family.grid(bound.spec, latent_frames)
        self._grid.require_usable()
        self._steering = Steering(self._grid, bound.binding, settings, layers=family.layers)
        self._steering.collapse_padding(guider.conds["positive"][0]["cross_attn"])

        # These options are this run's own copy. We go first, so that no cache can answer for a guided step.
        wrappers = guider.model_options["transformer_options"].setdefault("wrappers", {})
        later = wrappers.get(WrappersMP.PREDICT_NOISE, {})
        wrappers[WrappersMP.PREDICT_NOISE] = {KEY: [self._predict], **later}

    def _predict(
        self, executor: Any, x: Tensor, sigma: Tensor, options: Options, seed: int | None = None
    ) -> Any:
        index = self._window.step_at(float(sigma.flatten()[0]))
        if index is None:
            return executor(x, sigma, options, seed)
        direct = self._settings.mode == "direct"
        step = GuidedStep(executor.class_obj, self._family, self._steering, direct, index)
        return step.predict(executor.original, x, sigma, options, seed)

    def finish(self) -> runs.RunRecord:
        steering, earlier = self._steering, self._earlier
        if self._window.guided and not steering.steps:
            raise TSGError(
                "The sampler never asked the guider for a prediction in the guided window, so nothing was "
                "steered. Use one of ComfyUI's own samplers."
            )
        steered_steps, traces = steering.steps, steering.traces()
        if earlier and earlier.binding is self._bound.binding:
            steered_steps += earlier.steered_steps
            parts = [part for part in (earlier.traces, traces) if part is not None]
            traces = Traces.merge(parts) if parts else None
        steps = self._steps_before + self._window.steps
        summary = self._summary(steered_steps)
        bound = self._bound
        return runs.RunRecord(
            summary, self._settings, steps, steered_steps, bound.spec, self._grid, bound.binding, traces
        )

    def _summary(self, steered_steps: int) -> str:
        if not steered_steps:
            n_tsg = self._settings.n_tsg
            window = f"{DEFAULT_SHARE:.0%} of the schedule" if n_tsg is None else f"{n_tsg} steps"
            return (
                f"no step was steered: this sampler starts after the guided window, the first {window}. "
                "Give TSG to the first sampler's model too. With denoise below 1, set n_tsg to a number of "
                "steps."
            )
        summary = summarise(self._grid, self._bound.binding, steered_steps, len(self._steering.layers))
        if steered_steps > self._steering.steps:
            summary += f" ({self._steering.steps} of those steps in this sampler)"
        return summary


def _earlier_run(latent: Tensor, sigmas: list[float], sampling: Any) -> runs.RunRecord | None:
    """The run that this one continues, if any. Starting from full noise continues nothing."""
    return runs.find(latent) if sigmas[0] < float(sampling.sigma_max) * 0.9999 else None
