"""Fits the guided step into one of the guider's predictions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import comfy.model_patcher
import comfy.samplers
from comfy.patcher_extension import WrapperExecutor, WrappersMP, add_wrapper_with_key, get_all_wrappers
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.patching import uncompiled
from ....tsg_core.steering.base import BaseSteering, Frames
from ....tsg_core.steering.run import Steering
from ....tsg_core.steering.step import GuidedStep, Pass, Sound
from ..models.attention import OVERRIDE
from ..models.context_windows import HANDLER, Sweeps, frames_shown
from ..models.family import Family, Options
from .arithmetic import Arithmetic, own_attention
from .neighbours import CACHES, SparseAttention, cache_answered, compiled_whole
from .text import KEY

_BYPASSED = (
    "Another node probably replaces this model's attention or skips its blocks. "
    "Bypass attention patches and caches one at a time to find it."
)


@dataclass(frozen=True)
class Steered:
    """What all the predictions of one sampling run share."""

    family: Family
    steering: BaseSteering
    arithmetic: Arithmetic
    sparse: SparseAttention
    continues: bool  # an earlier sampler took the first steps of these clips


class Prediction:
    """The guider, and whatever else is patched in, compute CFG as usual. The step supplies its passes."""

    def __init__(self, guider: Any, run: Steered, index: int) -> None:
        self._guider, self._run = guider, run
        self._paired = run.steering.settings.paired
        self._step = GuidedStep(run.steering, index, run.sparse.hint if run.sparse.present else _BYPASSED)
        self.taken_over = False  # sparse attention has kept this step from being steered
        self._done = False  # the positive prompt has run on every frame
        self._cfg: float | None = None
        self._uncond: Tensor | None = None  # the model's own, before a rescaler has changed it

    def make(
        self, predict_noise: Callable[..., Tensor], x: Tensor, sigma: Tensor, options: Options, seed: Any
    ) -> Tensor:
        # Our own wrapper goes, or the executor below would call it again. A cached prediction differs from
        # a computed one by far more than steering does, so Eq. 1 cannot have one.
        options = _without_wrappers(options, (KEY, *CACHES) if self._paired else (KEY,))
        wrappers = get_all_wrappers(WrappersMP.PREDICT_NOISE, options, is_model_options=True)
        add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, KEY, self._passes, options, is_model_options=True)
        # Not a post-CFG hook: guiders that call those themselves leave out the scale, or fail at cfg 1.
        options.setdefault("sampler_pre_cfg_function", []).append(self._note_scale)
        if options.get(HANDLER):
            options[HANDLER] = Sweeps(options[HANDLER], self._end_sweep)
        executor = WrapperExecutor.new_class_executor(predict_noise, self._guider, wrappers)
        guided: Tensor = executor.execute(x, sigma, options, seed)
        # A guider may answer its first steps with zeros, and later ones with an earlier prediction.
        if not self._step.ran and not self._run.steering.passes and guided.any():
            raise TSGError(
                f"The guider ({type(self._guider).__name__}) never ran the positive prompt through this "
                "model, so nothing was steered. Use TSG Guider, CFG Guider or a stock KSampler."
            )
        # LTX's dual guider reports the larger of its two scales.
        cfg = getattr(self._guider, "video_cfg", self._cfg)
        return self._step.guide(guided, lambda: self._unconditional(x, sigma, options), cfg, self._sound())

    def _end_sweep(self) -> None:
        self._done = self._step.ran

    def _sound(self) -> Sound | None:
        video, *sound = self._run.family.clip.shapes
        if not sound:
            return None
        # Sound that is not steered changes only a little, and Eq. 1 must not blow that up.
        cfg = getattr(self._guider, "audio_cfg", self._cfg) if self._run.family.sound_has_own_call else 0.0
        return Sound(video[1:].numel(), cfg)

    def _unconditional(self, x: Tensor, sigma: Tensor, options: Options) -> Any:
        if self._uncond is not None:
            return self._uncond
        conds = [None, self._guider.conds["negative"]]
        return comfy.samplers.calc_cond_batch(self._guider.inner_model, conds, x, sigma, options)[1]

    def _note_scale(self, args: Options) -> Any:
        self._cfg = args.get("cond_scale")
        return args["conds_out"]

    def _passes(
        self, executor: Any, model: Any, conds: list[Any], x: Tensor, sigma: Tensor, options: Options
    ) -> list[Tensor]:
        """Wraps calc_cond_batch, which runs once for each context window.

        Skip-layer guidance and its kin run the positive prompt again and subtract it. Eq. 1 leaves those
        passes alone. The other modes steer them, since the difference would otherwise multiply the bias.
        """
        again = self._done
        positive = None if again and self._paired else self._find("positive", conds)
        negative = self._find("negative", conds) if self._paired and self._uncond is None else None
        # The positive prompt runs alone, so that no other prompt is in a steered batch.
        others = [None if index == positive else cond for index, cond in enumerate(conds)]
        outputs: list[Tensor] = executor(model, others, x, sigma, options)
        if negative is not None:
            self._uncond = outputs[negative].clone()
        if positive is not None:
            alone = [cond if index == positive else None for index, cond in enumerate(conds)]
            window = frames_shown(options)
            self._done = again or window is None
            frames = self._run.family.frames(window)
            forward = functools.partial(
                self._forward, lambda own: executor(model, alone, x, sigma, own)[positive], options, frames
            )
            outputs[positive] = self._step.conditional(
                forward, frames, lambda: again or self._excused(options)
            )
        return outputs

    def _excused(self, options: Options) -> bool:
        """Whether a pass had reason to miss layers. A clip's first pass never has."""
        run = self._run
        # ComfyUI-LTXVideo's Multimodal Guider can run the sound alone.
        skipped = cache_answered(options) or not options["transformer_options"].get("run_vx", True)
        if skipped and run.steering.passes:
            return True
        self.taken_over = run.sparse.present and (run.continues or run.steering.passes > 0)
        return self.taken_over

    def _find(self, name: str, conds: list[Any]) -> int | None:
        wanted = {entry["uuid"] for entry in self._guider.conds.get(name) or ()}
        return next((i for i, cond in enumerate(conds) if cond and cond[0].get("uuid") in wanted), None)

    def _forward(
        self, forward: Callable[[Options], Tensor], options: Options, frames: Frames, how: Pass
    ) -> Tensor:
        options = comfy.model_patcher.create_model_options_clone(options)
        own, steering, family = options["transformer_options"], self._run.steering, self._run.family
        # Another pack's kernel cannot serve the steered calls, so it must not serve their twins either.
        twin = not how.steer and OVERRIDE in own
        with ExitStack() as stack:
            if compiled_whole(options):
                stack.enter_context(uncompiled())
            if how.pair:
                stack.enter_context(self._run.arithmetic.exact(own))
            if how.pair and how.pair.first:
                stack.enter_context(family.share(how.pair, own))
            if twin and isinstance(steering, Steering):
                stack.enter_context(steering.unbiased_pass(own_attention))
            if how.steer or twin:
                for route in family.routes(steering, own, frames):
                    stack.enter_context(route)
            return forward(options)


def _without_wrappers(options: Options, keys: tuple[str, ...]) -> Options:
    options = comfy.model_patcher.create_model_options_clone(options)
    for wrappers in options.setdefault("transformer_options", {}).get("wrappers", {}).values():
        for key in keys:
            wrappers.pop(key, None)
    return options
