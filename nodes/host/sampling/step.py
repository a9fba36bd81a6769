"""Fits the guided step into one of the guider's predictions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import comfy.model_patcher
import comfy.samplers
from comfy.patcher_extension import WrapperExecutor, WrappersMP, add_wrapper_with_key, get_all_wrappers
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.steering.run import Steering
from ....tsg_core.steering.step import GuidedStep, Pass, Sound
from ..models.context_windows import HANDLER, Sweeps, frames_shown
from ..models.family import OVERRIDE, Family, Options
from .arithmetic import Arithmetic, own_attention
from .text import KEY

# A cached prediction differs from a computed one by far more than steering does, so caches are taken off
# for a guided step.
_CACHES = ("easycache", "lazycache")
_BYPASSED = (
    "Another node probably replaces this model's attention or skips its blocks. "
    "Bypass attention patches and caches one at a time to find it."
)


class Prediction:
    """The guider, and whatever else is patched in, compute CFG as usual. The step supplies its passes."""

    def __init__(
        self,
        guider: Any,
        family: Family,
        arithmetic: Arithmetic,
        steering: Steering,
        index: int,
        sound_start: int | None,
    ) -> None:
        self._sound_start = sound_start
        self._guider, self._family, self._arithmetic = guider, family, arithmetic
        self._step = GuidedStep(steering, index, _BYPASSED)
        self._done = False  # the positive prompt has run on every frame
        self._cfg: float | None = None
        self._uncond: Tensor | None = None  # the model's own, before a rescaler has changed it

    def make(
        self, predict_noise: Callable[..., Tensor], x: Tensor, sigma: Tensor, options: Options, seed: Any
    ) -> Tensor:
        # Our own wrapper goes too, or the executor below would call it again.
        options = _without_wrappers(options, (*_CACHES, KEY))
        wrappers = get_all_wrappers(WrappersMP.PREDICT_NOISE, options, is_model_options=True)
        add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, KEY, self._passes, options, is_model_options=True)
        options.setdefault("sampler_post_cfg_function", []).append(self._note_scale)
        if options.get(HANDLER):
            options[HANDLER] = Sweeps(options[HANDLER], self._end_sweep)
        executor = WrapperExecutor.new_class_executor(predict_noise, self._guider, wrappers)
        guided: Tensor = executor.execute(x, sigma, options, seed)
        if not self._step.ran:
            raise TSGError(
                f"The guider ({type(self._guider).__name__}) never ran the positive prompt through this "
                "model, so nothing was steered. Use TSG Guider, CFG Guider or a stock KSampler."
            )
        return self._step.guide(
            guided, lambda: self._unconditional(x, sigma, options), self._scale(), self._sound()
        )

    def _end_sweep(self) -> None:
        self._done = self._step.ran

    def _sound(self) -> Sound | None:
        if self._sound_start is None:
            return None
        # Sound that is not steered changes only a little, and Eq. 1 must not blow that up.
        cfg = getattr(self._guider, "audio_cfg", self._scale()) if self._family.steers_sound else 0.0
        return Sound(self._sound_start, cfg)

    def _unconditional(self, x: Tensor, sigma: Tensor, options: Options) -> Any:
        if self._uncond is not None:
            return self._uncond
        conds = [None, self._guider.conds["negative"]]
        return comfy.samplers.calc_cond_batch(self._guider.inner_model, conds, x, sigma, options)[1]

    def _note_scale(self, args: Options) -> Any:
        self._cfg = float(args["cond_scale"])
        return args["denoised"]

    def _scale(self) -> float:
        """The scale that CFG used, or until then the guider's own, which may be a list with one a step."""
        if hasattr(self._guider, "video_cfg"):  # LTX's dual guider, whose cfg is the larger of its two
            return float(self._guider.video_cfg)
        if self._cfg is not None:
            return self._cfg
        cfg = self._guider.cfg
        return float(cfg[min(self._step.index, len(cfg) - 1)] if isinstance(cfg, list | tuple) else cfg)

    def _passes(
        self, executor: Any, model: Any, conds: list[Any], x: Tensor, sigma: Tensor, options: Options
    ) -> list[Tensor]:
        """Wraps calc_cond_batch, which runs once for each context window.

        Later calls on the same frames, such as skip-layer guidance's, are left alone.
        """
        positive = None if self._done else self._find("positive", conds)
        negative = self._find("negative", conds) if self._uncond is None else None
        # The positive prompt runs alone, so that its two passes differ by nothing but the bias.
        others = [None if index == positive else cond for index, cond in enumerate(conds)]
        outputs: list[Tensor] = executor(model, others, x, sigma, options)
        if negative is not None and self._step.steering.settings.paired:
            self._uncond = outputs[negative].clone()
        if positive is not None:
            alone = [cond if index == positive else None for index, cond in enumerate(conds)]
            forward = functools.partial(
                self._run, lambda own: executor(model, alone, x, sigma, own)[positive]
            )
            window = frames_shown(options)
            self._done = window is None
            frames = self._family.frames(self._step.steering.grid, window)
            cfg = self._scale() if any(others) else 1.0
            if (settled := self._family.model.settled) and float(sigma.flatten()[0]) < settled:
                cfg = math.inf  # No gain is left to make up.
            outputs[positive] = self._step.conditional(lambda how: forward(options, how), cfg, frames)
        return outputs

    def _find(self, name: str, conds: list[Any]) -> int | None:
        wanted = {entry["uuid"] for entry in self._guider.conds.get(name) or ()}
        return next((i for i, cond in enumerate(conds) if cond and cond[0].get("uuid") in wanted), None)

    def _run(self, forward: Callable[[Options], Tensor], options: Options, how: Pass) -> Tensor:
        options = comfy.model_patcher.create_model_options_clone(options)
        own, steering = options["transformer_options"], self._step.steering
        # Another pack's kernel cannot serve the steered calls, so it must not serve their twins either.
        twin = not how.steer and OVERRIDE in own
        with ExitStack() as stack:
            if how.pair:
                stack.enter_context(self._arithmetic.exact(own))
            if how.pair and how.pair.first:
                stack.enter_context(self._family.share(how.pair, own))
            if twin:
                stack.enter_context(steering.unbiased_pass(own_attention))
            if how.steer or twin:
                stack.enter_context(self._family.steer(steering, own))
            return forward(options)


def _without_wrappers(options: Options, keys: tuple[str, ...]) -> Options:
    options = comfy.model_patcher.create_model_options_clone(options)
    for wrappers in options.setdefault("transformer_options", {}).get("wrappers", {}).values():
        for key in keys:
            wrappers.pop(key, None)
    return options
