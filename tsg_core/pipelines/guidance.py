"""Puts the guided step into one call of a stock pipeline, whose own loop runs.

The pipelines name each transformer pass through `cache_context`, and hand the CFG prediction to
`scheduler.step`. Those two places are all that TSG needs.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from typing import Any

import torch
from torch import Tensor

from ..errors import TSGError
from ..patching import shadowed
from ..steering.base import BaseSteering
from ..steering.schedule import Schedule
from ..steering.settings import Settings
from ..steering.step import GuidedStep, Pass
from .transformer import HINT, prepared

Inputs = dict[str, Any]
_BATCHED = ("hidden_states", "encoder_hidden_states", "timestep")


def transformers_of(pipe: Any) -> list[Any]:
    found = (getattr(pipe, name, None) for name in ("transformer", "transformer_2"))
    return [transformer for transformer in found if transformer is not None]


def schedule_of(scheduler: Any, settings: Settings) -> Schedule:
    """Once its timesteps are set."""
    config = scheduler.config
    shift = config.get("flow_shift") if config.get("use_flow_sigmas") else getattr(scheduler, "shift", None)
    if shift is None:
        last = config.num_train_timesteps - 1
        return Schedule.of([*scheduler.timesteps.tolist(), 0], lambda share: (1 - share) * last, settings)
    levels = scheduler.sigmas.tolist()
    return Schedule.of(levels, lambda share: shift * (1 - share) / (shift - (shift - 1) * share), settings)


@dataclass
class _Guide:
    pipe: Any
    run: BaseSteering
    guidance_scale: float
    guidance_scale_2: float | None
    negative: Tensor | None
    clips: int
    index: int = 0
    # Of the current step, once its conditional pass has run.
    step: GuidedStep | None = None
    expert: Any = None
    unconditional: Callable[[], Tensor] | None = None

    @cached_property
    def guided_steps(self) -> int:
        return schedule_of(self.pipe.scheduler, self.run.settings).guided_steps

    @contextmanager
    def around_pass(self, transformer: Any, stock: Any, name: str, **details: Any) -> Iterator[None]:
        forward = partial(self._forward, transformer, transformer.forward, name)
        guided = self.index < self.guided_steps
        with stock(name, **details), shadowed(transformer, "forward", forward) if guided else nullcontext():
            yield

    def _forward(self, transformer: Any, forward: Any, name: str, /, **inputs: Any) -> tuple[Tensor]:
        if name == "uncond":
            return (self._unconditional(forward, inputs),)
        if name == "cond" or self.guidance_scale <= 1:
            return (self._conditional(transformer, forward, inputs),)
        # CogVideoX runs both prompts as one batch. Alone, the positive's two passes have the same arithmetic.
        negative, positive = (
            inputs | {key: inputs[key][rows] for key in _BATCHED}
            for rows in (slice(self.clips), slice(self.clips, None))
        )
        cond = self._conditional(transformer, forward, positive)
        return (torch.cat([self._unconditional(forward, negative), cond]),)

    def _unconditional(self, forward: Any, inputs: Inputs) -> Tensor:
        output: Tensor = forward(**inputs)[0]
        self.unconditional = lambda: output
        return output

    def _conditional(self, transformer: Any, forward: Any, inputs: Inputs) -> Tensor:
        def run_pass(how: Pass) -> Any:
            # The extra pass is a call of its own, so that hooks on the transformer see it.
            call = transformer if how.steer and how.pair else forward
            with prepared(transformer, self.run, how), shadowed(transformer, "forward", forward):
                return call(**inputs)[0]

        if self.index == 0:  # In the embeddings, no rounding has yet made the padding's rows differ.
            self.run.collapse_padding(inputs["encoder_hidden_states"])
        self.step, self.expert = GuidedStep(self.run, self.index, HINT), transformer
        self.unconditional = partial(self._negative_pass, inputs)
        return self.step.conditional(run_pass)

    def _negative_pass(self, inputs: Inputs) -> Tensor:
        """Eq. 1 needs the pass that a pipeline leaves out at a CFG scale of 1."""
        if self.negative is None:
            raise TSGError("At a CFG scale of 1, TSG needs the negative prompt's embeddings. Pass them.")
        text = inputs["encoder_hidden_states"]
        negative = self.negative.to(text).repeat_interleave(len(text) // len(self.negative), dim=0)
        output: Tensor = self.expert(**inputs | {"encoder_hidden_states": negative})[0]
        return output

    def _scale(self, first_experts: float) -> float:
        if self.guidance_scale <= 1:
            return 1.0
        if self.guidance_scale_2 is not None and self.expert is self.pipe.transformer_2:
            return self.guidance_scale_2
        return float(first_experts)

    def guided(self, prediction: Tensor) -> Tensor:
        """What the scheduler gets in place of the CFG prediction."""
        if self.step and self.unconditional:
            # Dynamic CFG has just set this step's own scale on the pipeline.
            prediction = self.step.guide(
                prediction, self.unconditional, self._scale(self.pipe.guidance_scale)
            )
        elif self.index < self.guided_steps:
            raise TSGError(
                f"{type(self.pipe).__name__} took a step without naming its passes through cache_context, "
                "so nothing was steered. Use the stock pipeline of diffusers 0.36 or later."
            )
        self.index += 1
        self.step = self.unconditional = None
        return prediction


@contextmanager
def guiding(
    pipe: Any,
    run: BaseSteering,
    settings: Settings,
    guidance_scale: float,
    guidance_scale_2: float | None = None,
    negative: Tensor | None = None,
    clips: int = 1,
) -> Iterator[None]:
    """Around one call of `pipe` with these scales, for this many clips. `negative` serves a scale of 1."""
    if not settings.active:
        yield
        return
    guide = _Guide(pipe, run, guidance_scale, guidance_scale_2, negative, clips)
    stock_step = pipe.scheduler.step

    @wraps(stock_step)  # CogVideoX reads the signature to decide whether to pass the generator
    def step(prediction: Tensor, *args: Any, **kwargs: Any) -> Any:
        return stock_step(guide.guided(prediction), *args, **kwargs)

    with ExitStack() as stack:
        stack.enter_context(shadowed(pipe.scheduler, "step", step))
        for transformer in transformers_of(pipe):
            if transformer.is_cache_enabled:
                raise TSGError(
                    "A cache would answer the steered pass with unsteered values. "
                    "Call disable_cache() on the transformer."
                )
            around = partial(guide.around_pass, transformer, transformer.cache_context)
            stack.enter_context(shadowed(transformer, "cache_context", around))
        yield
