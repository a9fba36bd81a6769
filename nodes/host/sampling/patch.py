"""Attaches TSG to a model. All state lives in one sampling run, and goes when that run ends."""

from __future__ import annotations

import functools
from typing import Any

import comfy.samplers
import comfy.utils
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.logic.planner import Planner
from ....tsg_core.steering.modes import RuleMaker, steering_for
from ....tsg_core.steering.outcome import OFF, outcome_of
from ....tsg_core.steering.schedule import Schedule
from ....tsg_core.steering.settings import Settings
from ....tsg_core.steering.traces import Traces
from ..models.families import family_of
from ..models.family import Clip, Options, network_of
from ..notices import tell
from . import refusals, runs
from .arithmetic import Arithmetic
from .neighbours import SparseAttention, check_attention_patches, compiled_whole, expire_cache, largest_cfg
from .step import Prediction, Steered
from .text import KEY

_NOTHING_ASKED = "not steered: the spec asks nothing of this clip of the chain that its prompt names"


def with_tsg(model: Any, settings: Settings, node_id: str | None, rule: RuleMaker | None = None) -> Any:
    """A clone of the model that steers whenever it is sampled. It replaces any TSG the model had."""
    layers, heads = family_of(model).size(network_of(model))
    settings.select_layers(layers)
    settings.select_heads(heads)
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
    mask: Tensor | None = None,
    callback: Any = None,
    *args: Any,
    **keywords: Any,
) -> Tensor:
    """Wraps the guider's outer_sample, which has yet to load the model."""
    guider = executor.class_obj
    denoised: list[Tensor] = []  # the last prediction, which custom samplers give as their second output

    def after_step(step: int, prediction: Tensor, *rest: Any) -> Any:
        denoised[:] = [prediction]
        return callback(step, prediction, *rest) if callback else None

    def sample() -> Tensor:
        result: Tensor = executor(noise, latent, sampler, sigmas, mask, after_step, *args, **keywords)
        return result

    # A latent with sound arrives flat. Its streams are the video, then the sound.
    shapes = keywords.get("latent_shapes") or [latent.shape]
    levels = _levels(sigmas)
    if len(levels) < 2:
        return sample()
    if not settings.active or levels[0] < levels[-1]:
        result = sample()
        summary = "not steered: this sampler adds noise, as in unsampling" if settings.active else OFF
        record = runs.RunRecord(summary, settings, len(levels) - 1, warn=settings.active)
    elif not refusals.bound_prompt(guider.conds).binding.tokens:
        result = sample()
        record = runs.RunRecord(_NOTHING_ASKED, settings, len(levels) - 1)
    else:
        run = _Run(guider, settings, rule, noise, comfy.utils.unpack_latents(latent, shapes), sigmas)
        result = sample()
        record = run.finish()
    outputs = [*(guider.model_patcher.model.process_latent_out(last.cpu()) for last in denoised), result]
    runs.keep(guider, [part for flat in outputs for part in comfy.utils.unpack_latents(flat, shapes)], record)
    # A sampler that works in pieces leaves one line, that of its last piece.
    tell(node_id, record.summary, warn=record.warn, key="steered")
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
        patcher, options = guider.model_patcher, guider.model_options
        self._bound = bound = refusals.bound_prompt(guider.conds)
        previous = self._place_in_schedule(guider, settings, noise, streams, sigmas)
        kind, positive = family_of(patcher), guider.conds["positive"][0]
        steers = self._schedule.guided_steps > 0  # An expert that starts after the window may have any patch.
        if steers:
            kind.check(patcher, positive)
            refusals.check_sampling(guider, kind, streams[0].shape, settings)
        family = kind(
            patcher, Clip(bound.spec, [stream.shape for stream in streams], positive, bool(previous))
        )
        carried, cfg = previous and previous.carried, largest_cfg(guider)
        seen = patcher.get_attachment(runs.SEEN) if settings.planned else None
        plan = Planner(family.grid).around(seen) if seen else None
        steering = steering_for(
            family.grid, bound.binding, settings, family.layers, rule, earlier=carried, plan=plan, cfg=cfg
        )
        steering.collapse_padding(positive["cross_attn"])
        sparse = SparseAttention(patcher, family)
        if steers:
            check_attention_patches(patcher, kind, steering.layers)
            refusals.check_frame_rate(family, settings)
            if not self._earlier:
                sparse.check(self._schedule.levels[0])
        self._steered = Steered(family, steering, Arithmetic(family.network), sparse, bool(self._earlier))
        self._warnings = family.warnings(options["transformer_options"])
        if compiled_whole(options):
            self._warnings.append("Steered steps ran uncompiled. Turn fullgraph off on the compile node")
        self._asked = self._taken_over = self._steering_now = False

        # These options are this run's own copy. We go first, to see each step before any cache does.
        wrappers = options["transformer_options"].setdefault("wrappers", {})
        later = {key: own for key, own in wrappers.get(WrappersMP.PREDICT_NOISE, {}).items() if key != KEY}
        wrappers[WrappersMP.PREDICT_NOISE] = {KEY: [self._predict], **later}

    def _place_in_schedule(
        self, guider: Any, settings: Settings, noise: Tensor, streams: list[Tensor], sigmas: Tensor
    ) -> runs.RunRecord | None:
        """Finds which steps are guided. Returns the run that this one continues or refines, if any."""
        spec, levels = self._bound.spec, _levels(sigmas)
        level_at = guider.model_patcher.get_model_object("model_sampling").percent_to_sigma
        resumed = len(levels) < len(sigmas)
        found = runs.find(streams[0]) or runs.left_by(guider, levels[0])
        self._earlier, self._before = runs.continued(spec, found, noise, levels, level_at, resumed)
        if resumed and self._earlier:  # The same schedule, to which RES4LYF has added a last level.
            levels = list(self._earlier.levels)
        self._schedule = Schedule.of(levels, level_at, settings, self._before)
        if not self._earlier and (first_stage := runs.first_stage(spec, streams, levels, level_at)):
            # A second stage starts below the window, yet redraws enough to undo the first one's timing.
            guided = max(self._schedule.guided, settings.guided_steps(len(levels) - 1))
            self._schedule = Schedule(tuple(levels), guided)
            return first_stage
        return self._earlier

    def _predict(
        self, executor: Any, x: Tensor, sigma: Tensor, options: Options, seed: int | None = None
    ) -> Any:
        self._asked, steering = True, self._steered.steering
        index = None if self._taken_over else self._schedule.step_at(float(sigma.flatten()[0]))
        was_steering, self._steering_now = self._steering_now, index is not None
        if was_steering and (index is None or steering.begin_step(index)):
            expire_cache(options)
        if index is None:
            return executor(x, sigma, options, seed)
        refusals.check_whole_clip(x.shape, self._steered.family.clip.shapes[0])
        prediction = Prediction(executor.class_obj, self._steered, index)
        guided = prediction.make(executor.original, x, sigma, options, seed)
        self._taken_over = prediction.taken_over
        if steering.passes and not self._taken_over:  # A cache's answer comes from steered steps too.
            steering.ledger.steps.add(index)
        return guided

    def finish(self) -> runs.RunRecord:
        steering, earlier, spec = self._steered.steering, self._earlier, self._bound.spec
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
        steps = self._before + self._schedule.steps
        warnings = self._steered.arithmetic.warnings + self._warnings
        if self._taken_over:
            warnings.append(SparseAttention.warning(len(steered), steps))
        outcome = outcome_of(steering, len(steered), warnings)
        return runs.RunRecord(
            outcome.summary,
            steering.settings,
            steps=steps,
            warn=outcome.warn,
            steered=frozenset(steered),
            levels=self._schedule.levels,
            spec=spec,
            grid=steering.grid,
            binding=steering.binding,
            traces=traces,
            carried=steering.carry() or (earlier and earlier.carried),
        )
