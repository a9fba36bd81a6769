"""One guided evaluation of the model: its passes, and Eq. 1."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING, Any

import comfy.model_patcher
import comfy.samplers
from comfy.patcher_extension import WrapperExecutor, WrappersMP, add_wrapper_with_key, get_all_wrappers
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.patching import uncompiled
from ....tsg_core.steering.prefix import Prefix
from ..models.family import Family, Options
from .text import KEY

if TYPE_CHECKING:
    from ....tsg_core.steering.run import Steering

Forward = Callable[[Options], Tensor]

# A cached prediction differs from a computed one by far more than steering does, and Eq. 1 would amplify
# that difference. So these sit out guided steps, and so does the wrapper that called us.
_SUSPENDED = ("easycache", "lazycache", KEY)
_BYPASSED = (
    "Another node probably replaces this model's attention or skips its blocks. "
    "Bypass attention patches and caches one at a time to find it."
)


class GuidedStep:
    """Lets the guider, and whatever else is patched in, compute CFG as usual, then adds TSG's term."""

    def __init__(self, guider: Any, family: Family, steering: Steering, direct: bool, step: int) -> None:
        self._guider = guider
        self._family = family
        self._steering = steering
        self._direct = direct
        self._step = step
        self._cfg_scale = float(guider.cfg)
        # The model's own predictions, before a rescaler has changed them.
        self._cond: Tensor | None = None
        self._uncond: Tensor | None = None
        self._steered: Tensor | None = None

    def predict(
        self,
        predict_noise: Callable[..., Tensor],
        x: Tensor,
        sigma: Tensor,
        options: Options,
        seed: int | None,
    ) -> Tensor:
        options = _without_caches(options)
        wrappers = get_all_wrappers(WrappersMP.PREDICT_NOISE, options, is_model_options=True)
        add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, KEY, self._passes, options, is_model_options=True)
        options.setdefault("sampler_post_cfg_function", []).append(self._note_scale)
        executor = WrapperExecutor.new_class_executor(predict_noise, self._guider, wrappers)
        guided: Tensor = executor.execute(x, sigma, options, seed)
        if self._steered is None:
            raise TSGError(
                f"The guider ({type(self._guider).__name__}) never ran the positive prompt through this "
                "model, so nothing was steered. Use TSG Guider, CFG Guider or a stock KSampler."
            )
        if self._direct:
            return guided
        if self._uncond is None:  # At cfg 1 ComfyUI skips it, but Eq. 1 takes its scale from it.
            conds = [None, self._guider.conds["negative"]]
            self._uncond = comfy.samplers.calc_cond_batch(self._guider.inner_model, conds, x, sigma, options)[
                1
            ]
        assert self._cond is not None and self._uncond is not None
        return self._steering.fuse(guided, self._cond, self._uncond, self._steered, self._cfg_scale)

    def _note_scale(self, args: Options) -> Any:
        """Guiders and schedules change the scale from step to step."""
        self._cfg_scale = float(args["cond_scale"])
        return args["denoised"]

    def _passes(
        self, executor: Any, model: Any, conds: list[Any], x: Tensor, sigma: Tensor, options: Options
    ) -> list[Tensor]:
        """Wraps calc_cond_batch. Later calls in a step, such as skip-layer guidance's, are left alone."""
        positive = self._find("positive", conds) if self._steered is None else None
        negative = self._find("negative", conds) if self._uncond is None else None
        # The positive prompt runs alone, so that its two passes differ by nothing but the bias.
        others = [None if index == positive else cond for index, cond in enumerate(conds)]
        outputs: list[Tensor] = executor(model, others, x, sigma, options)
        if negative is not None and not self._direct:
            self._uncond = outputs[negative].clone()
        if positive is not None:
            alone = [cond if index == positive else None for index, cond in enumerate(conds)]
            outputs[positive] = self._positive(
                lambda own: executor(model, alone, x, sigma, own)[positive], options
            )
        return outputs

    def _find(self, name: str, conds: list[Any]) -> int | None:
        wanted = {entry["uuid"] for entry in self._guider.conds.get(name) or ()}
        return next((i for i, cond in enumerate(conds) if cond and cond[0].get("uuid") in wanted), None)

    def _positive(self, forward: Forward, options: Options) -> Tensor:
        """The prediction that CFG takes for the conditional one."""
        if self._direct:
            self._steered = self._run(forward, options, steer=True)
            return self._steered
        first = self._steering.layers[0]
        prefix = Prefix(first) if first else None
        with prefix.recording() if prefix else nullcontext():
            self._cond = self._run(forward, options, steer=False, prefix=prefix)
        with prefix.replaying() if prefix else nullcontext():
            self._steered = self._run(forward, options, steer=True, prefix=prefix)
        return self._cond.clone()  # Some rescalers work in place.

    def _run(self, forward: Forward, options: Options, steer: bool, prefix: Prefix | None = None) -> Tensor:
        options = comfy.model_patcher.create_model_options_clone(options)
        with ExitStack() as stack:
            if steer or prefix:
                stack.enter_context(uncompiled())
            if prefix:
                stack.enter_context(self._family.share(prefix, options["transformer_options"]))
            if steer:
                stack.enter_context(self._steering.steered_pass(step=self._step, hint=_BYPASSED))
                stack.enter_context(self._family.steer(self._steering, options["transformer_options"]))
            return forward(options)


def _without_caches(options: Options) -> Options:
    options = comfy.model_patcher.create_model_options_clone(options)
    for wrappers in options.setdefault("transformer_options", {}).get("wrappers", {}).values():
        for key in _SUSPENDED:
            wrappers.pop(key, None)
    return options
