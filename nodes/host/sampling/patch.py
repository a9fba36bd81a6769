"""Attaches TSG to a model. All state lives in one sampling run, and goes when that run ends."""

from __future__ import annotations

import functools
from typing import Any

import comfy.samplers
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.models import TimedSpec
from ....tsg_core.steering.run import Steering
from ....tsg_core.steering.settings import DEFAULT_SHARE, Settings
from ....tsg_core.steering.summary import summarise
from ....tsg_core.steering.traces import Traces
from ..models.families import family_of
from ..models.family import Options
from ..notices import tell
from . import refusals, runs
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
    """One sampler's run. Creating it checks the graph, then hooks the guider."""

    def __init__(self, guider: Any, settings: Settings, noise: Tensor, latent: Tensor, sigmas: list[float]):
        self._settings = settings
        self._family = family = family_of(guider.model_patcher)
        self._bound = bound = refusals.bound_prompt(guider.conds)
        sampling = guider.model_patcher.get_model_object("model_sampling")
        self._earlier, self._steps_before = _continued(bound.spec, noise, latent, sigmas, sampling)
        self._window = guided_window(sigmas, sampling, settings.n_tsg, self._steps_before)

        positive, latent_frames = guider.conds["positive"][0], noise.shape[2]
        if self._window.guided_steps:  # An expert that starts after the window may have any patch.
            family.check(positive)
            refusals.check_model_options(guider.model_options, latent_frames)
            refusals.check_cfg(guider.conds, guider.cfg, direct=settings.mode == "direct")
        refusals.check_length(bound.spec, family.video_length(latent_frames))
        grid = family.grid(bound.spec, latent_frames)
        grid.require_usable()
        self._steering = Steering(grid, bound.binding, settings, layers=family.layers)
        self._steering.collapse_padding(positive["cross_attn"])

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
        if earlier and earlier.traces:
            steered_steps += earlier.steered_steps
            traces = Traces.merge([earlier.traces, traces]) if traces else earlier.traces
        return runs.RunRecord(
            summary=self._summary(steered_steps),
            settings=self._settings,
            steps=self._steps_before + self._window.steps,
            steered_steps=steered_steps,
            spec=self._bound.spec,
            grid=steering.grid,
            binding=steering.binding,
            traces=traces,
        )

    def _summary(self, steered_steps: int) -> str:
        steering, settings = self._steering, self._settings
        if not steered_steps:
            window = f"{settings.n_tsg} steps" if settings.n_tsg else f"{DEFAULT_SHARE:.0%} of the schedule"
            return (
                f"no step was steered: this sampler starts after the guided window, the first {window}. "
                "Give TSG to the first sampler's model too. With denoise below 1, set n_tsg to a number of "
                "steps."
            )
        summary = summarise(steering.grid, steering.binding, steered_steps, len(steering.layers))
        if steered_steps > steering.steps:
            summary += f" ({steering.steps} of those steps in this sampler)"
        strength = "direct" if settings.mode == "direct" else f"rho {settings.rho:g}"
        clip = f"clip {settings.clip_min:g} to {settings.clip_max:g}"
        return f"{summary}; {strength}, eta {settings.eta:g}, {clip}"


def _continued(
    spec: TimedSpec, noise: Tensor, latent: Tensor, sigmas: list[float], sampling: Any
) -> tuple[runs.RunRecord | None, int]:
    """The earlier run of this spec that a sampler carries on, if any, and how many steps came before it."""
    if sigmas[0] >= float(sampling.sigma_max) * 0.9999:
        return None, 0
    earlier = runs.find(latent)
    if earlier and earlier.spec and (earlier.spec.spec.text, earlier.spec.fps) == (spec.spec.text, spec.fps):
        return earlier, earlier.steps
    if noise.any():  # Partial denoise of some other video: a new run.
        return None, 0
    return None, earlier.steps if earlier else estimate_steps_before(sigmas, sampling)
