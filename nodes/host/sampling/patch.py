"""Attaches TSG to a model. All state lives in one sampling run, and goes when that run ends."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import comfy.samplers
import comfy.utils
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.steering.modes import RuleMaker, steering_for
from ....tsg_core.steering.outcome import OFF, outcome_of
from ....tsg_core.steering.schedule import Schedule
from ....tsg_core.steering.settings import Settings
from ....tsg_core.steering.traces import Traces
from ..models.families import family_of
from ..models.family import Options
from ..notices import tell
from . import refusals, runs
from .arithmetic import Arithmetic
from .step import Prediction
from .text import KEY

_NOTHING_ASKED = "not steered: the spec asks nothing of this clip of the chain that its prompt names"


def with_tsg(model: Any, settings: Settings, node_id: str | None, rule: RuleMaker | None = None) -> Any:
    """A clone of the model that steers whenever it is sampled. It replaces any TSG the model had."""
    family = family_of(model)
    settings.select_layers(family.layers)
    settings.select_heads(family.heads)
    model = model.clone()
    model.remove_wrappers_with_key(WrappersMP.OUTER_SAMPLE, KEY)
    wrapper = functools.partial(_sample, settings, rule, node_id)
    model.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, KEY, wrapper)
    return model


def cfg_guider(model: Any, positive: Any, negative: Any, cfg: float) -> Any:
    guider = comfy.samplers.CFGGuider(model)
    guider.set_conds(positive, negative)
    guider.set_cfg(cfg)
    return guider


def _sample(
    settings: Settings,
    rule: RuleMaker | None,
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
    sample: Callable[[], Tensor] = functools.partial(
        executor, noise, latent, sampler, sigmas, *args, **keywords
    )
    # A latent with sound arrives flat. Its streams are the video, then the sound.
    shapes = keywords.get("latent_shapes") or [latent.shape]
    levels = _levels(sigmas)
    if len(levels) < 2:
        return sample()
    if not settings.active or levels[0] < levels[-1]:
        result = sample()
        summary = "not steered: this sampler adds noise, as in unsampling" if settings.active else OFF
        record = runs.RunRecord(summary, settings, len(levels) - 1, warn=settings.active)
    elif not refusals.bound_prompt(executor.class_obj.conds).binding.tokens:
        result = sample()
        record = runs.RunRecord(_NOTHING_ASKED, settings, len(levels) - 1)
    else:
        run = _Run(
            executor.class_obj, settings, rule, noise, comfy.utils.unpack_latents(latent, shapes), sigmas
        )
        result = sample()
        record = run.finish()
    for stream in comfy.utils.unpack_latents(result, shapes):
        runs.keep(stream, record)
    tell(node_id, record.summary, warn=record.warn)
    return result


def _levels(sigmas: Tensor) -> list[float]:
    """RES4LYF puts a zero at each end of a schedule that it resumes or runs backwards."""
    levels: list[float] = sigmas.tolist()
    return levels[1:-1] if len(levels) > 2 and levels[0] == 0 == levels[-1] else levels


class _Run:
    """One sampler's run. Creating it checks the graph, then hooks the guider."""

    def __init__(
        self,
        guider: Any,
        settings: Settings,
        rule: RuleMaker | None,
        noise: Tensor,
        streams: list[Tensor],
        sigmas: Tensor,
    ) -> None:
        levels = _levels(sigmas)
        self._family = family = family_of(guider.model_patcher)
        self._bound = bound = refusals.bound_prompt(guider.conds)
        level_at = guider.model_patcher.get_model_object("model_sampling").percent_to_sigma
        resumed = len(levels) < len(sigmas)
        self._earlier, self._before = runs.continued(bound.spec, noise, streams[0], levels, level_at, resumed)
        if resumed and self._earlier:  # The same schedule, to which RES4LYF has added a last level.
            levels = list(self._earlier.levels)
        self._schedule = Schedule.of(levels, level_at, settings, self._before, bool(family.model.settled))
        previous = self._earlier
        if not previous and (previous := runs.first_stage(bound.spec, streams, levels, level_at)):
            # A second stage starts below the window, yet redraws enough to undo the first one's timing.
            guided = max(self._schedule.guided, settings.guided_steps(len(levels) - 1))
            self._schedule = Schedule(tuple(levels), guided)
        self._arithmetic = Arithmetic(family.network)
        self._asked = False

        positive = guider.conds["positive"][0]
        latent_frames = family.latent_frames([stream.shape for stream in streams], positive)
        self._sound_start = streams[0][0].numel() if len(streams) > 1 else None
        if self._schedule.guided_steps:  # An expert that starts after the window may have any patch.
            family.check(positive)
            refusals.check_windows(guider.model_options, family, streams[0].shape, settings)
            refusals.check_model_options(guider.model_options)
            refusals.check_cfg(guider.conds, guider.cfg, settings)
        grid = family.grid(bound.spec, latent_frames)
        carried = previous.carried if previous else None
        self._steering = steering_for(grid, bound.binding, settings, family.layers, rule, earlier=carried)
        self._steering.collapse_padding(positive["cross_attn"])

        # These options are this run's own copy. We go first, so that no cache can answer for a guided step.
        wrappers = guider.model_options["transformer_options"].setdefault("wrappers", {})
        later = wrappers.get(WrappersMP.PREDICT_NOISE, {})
        wrappers[WrappersMP.PREDICT_NOISE] = {KEY: [self._predict], **later}

    def _predict(
        self, executor: Any, x: Tensor, sigma: Tensor, options: Options, seed: int | None = None
    ) -> Any:
        self._asked = True
        index = self._schedule.step_at(float(sigma.flatten()[0]))
        if index is None:
            return executor(x, sigma, options, seed)
        prediction = Prediction(
            executor.class_obj, self._family, self._arithmetic, self._steering, index, self._sound_start
        )
        return prediction.make(executor.original, x, sigma, options, seed)

    def finish(self) -> runs.RunRecord:
        steering, earlier, spec = self._steering, self._earlier, self._bound.spec
        if self._schedule.guided and not self._asked:
            raise TSGError(
                "The sampler never asked the guider for a prediction, so nothing was steered. "
                "Use one of ComfyUI's own samplers."
            )
        steered = {
            self._before + step for step in range(self._schedule.steps) if step in steering.ledger.steps
        }
        traces = steering.traces()
        if earlier:
            steered |= earlier.steered
            traces = Traces.merge([earlier.traces, traces])
        outcome = outcome_of(steering, len(steered), self._arithmetic.warnings + self._family.warnings(spec))
        return runs.RunRecord(
            outcome.summary,
            steering.settings,
            steps=self._before + self._schedule.steps,
            warn=outcome.warn,
            steered=frozenset(steered),
            levels=self._schedule.levels,
            spec=spec,
            grid=steering.grid,
            binding=steering.binding,
            traces=traces,
            carried=steering.carry() or (earlier and earlier.carried),
        )
