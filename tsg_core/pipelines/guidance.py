"""Adds the steered pass and Eq. 1 to one call of a stock pipeline, whose own loop runs.

The pipelines name each transformer pass through `cache_context`, and hand the CFG prediction to
`scheduler.step`. Those two places are all that TSG needs.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any

from torch import Tensor

from ..errors import TSGError
from ..patching import shadowed, uncompiled
from ..steering.run import Steering
from ..steering.settings import Settings
from .transformer import recording, steered


def transformers_of(pipe: Any) -> list[Any]:
    found = (getattr(pipe, name, None) for name in ("transformer", "transformer_2"))
    return [transformer for transformer in found if transformer is not None]


@dataclass
class _Call:
    """One pass through a transformer."""

    inputs: dict[str, Any] = field(default_factory=dict)
    output: Tensor = field(init=False)

    def inputs_of(self, rows: slice | None) -> dict[str, Any]:
        if rows is None:
            return self.inputs
        batched = ("hidden_states", "encoder_hidden_states", "timestep")
        return self.inputs | {name: self.inputs[name][rows] for name in batched}


@contextmanager
def _watched(transformer: Any) -> Iterator[_Call]:
    call = _Call()

    def keep(module: Any, args: Any, kwargs: dict[str, Any], output: Any) -> None:
        call.inputs, call.output = kwargs, output[0]

    with transformer.register_forward_hook(keep, with_kwargs=True):
        yield call


@dataclass
class _Guide:
    pipe: Any
    run: Steering
    settings: Settings
    guidance_scale: float
    guidance_scale_2: float | None
    negative: Tensor | None
    clips: int
    step: int = 0
    expert: Any = None  # the transformer that was steered in this step
    predictions: dict[str, Tensor] = field(default_factory=dict)

    @property
    def guided(self) -> bool:
        return self.step < self.settings.guided_steps(self.pipe.num_timesteps)

    @property
    def has_cfg(self) -> bool:
        return self.guidance_scale > 1

    @contextmanager
    def around_pass(self, transformer: Any, stock: Any, name: str, **details: Any) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(stock(name, **details))
            if self.guided:
                stack.enter_context(uncompiled())
                if name != "uncond":
                    stack.enter_context(self._conditional(transformer, name == "cond_uncond"))
                elif self.settings.mode != "direct":
                    stack.enter_context(self._unconditional(transformer))
            yield

    def _noting_padding(self, transformer: Any) -> AbstractContextManager[Any]:
        """Wan's padding is told from the embeddings, where no rounding has yet made its rows differ."""

        def note(module: Any, args: Any, kwargs: dict[str, Any]) -> None:
            self.run.collapse_padding(kwargs["encoder_hidden_states"])

        hook: AbstractContextManager[Any] = transformer.register_forward_pre_hook(note, with_kwargs=True)
        return hook

    @contextmanager
    def _unconditional(self, transformer: Any) -> Iterator[None]:
        with _watched(transformer) as call:
            yield
        self.predictions["uncond"] = call.output

    @contextmanager
    def _conditional(self, transformer: Any, batched: bool) -> Iterator[None]:
        self.expert = transformer
        # CogVideoX runs both passes as one batch, the conditional half last.
        rows = slice(self.clips, None) if batched and self.has_cfg else None
        padding = self._noting_padding(transformer) if self.step == 0 and not batched else nullcontext()
        if self.settings.mode == "direct":
            with padding, steered(transformer, self.run, self.step, rows=rows):
                yield
            return
        with padding, _watched(transformer) as call, recording(transformer, self.run, rows) as prefix:
            yield
        inputs = call.inputs_of(rows)
        with steered(transformer, self.run, self.step, prefix):
            self.predictions["steered"] = transformer(**inputs)[0]
        self.predictions["cond"] = call.output if rows is None else call.output[rows]
        if rows is not None:
            self.predictions["uncond"] = call.output[: rows.start]
        elif not self.has_cfg:
            self.predictions["uncond"] = self._negative_pass(transformer, inputs)

    def _negative_pass(self, transformer: Any, inputs: dict[str, Any]) -> Tensor:
        """Eq. 1 needs the pass that a pipeline leaves out at a CFG scale of 1."""
        if self.negative is None:
            raise TSGError("At a CFG scale of 1, TSG needs the negative prompt's embeddings. Pass them.")
        text = inputs["encoder_hidden_states"]
        negative = self.negative.to(text).repeat_interleave(len(text) // len(self.negative), dim=0)
        output: Tensor = transformer(**inputs | {"encoder_hidden_states": negative})[0]
        return output

    def _scale(self) -> float:
        if not self.has_cfg:
            return 1.0
        if self.guidance_scale_2 is not None and self.expert is self.pipe.transformer_2:
            return self.guidance_scale_2
        return float(self.pipe.guidance_scale)  # dynamic CFG has just set this step's own

    def fused(self, prediction: Tensor) -> Tensor:
        """What the scheduler gets in place of the CFG prediction."""
        if self.guided and self.expert is None:
            raise TSGError(
                f"{type(self.pipe).__name__} took a step without naming its passes through cache_context, "
                "so nothing was steered. Use the stock pipeline of diffusers 0.36 or later."
            )
        if self.predictions:
            passes = (self.predictions.pop(name) for name in ("cond", "uncond", "steered"))
            cond, uncond, steered_prediction = passes
            prediction = self.run.fuse(prediction, cond, uncond, steered_prediction, self._scale())
        self.step += 1
        self.expert = None
        return prediction


@contextmanager
def guiding(
    pipe: Any,
    run: Steering,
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
    guide = _Guide(pipe, run, settings, guidance_scale, guidance_scale_2, negative, clips)
    stock_step = pipe.scheduler.step

    @wraps(stock_step)  # CogVideoX reads the signature to decide whether to pass the generator
    def step(prediction: Tensor, *args: Any, **kwargs: Any) -> Any:
        return stock_step(guide.fused(prediction), *args, **kwargs)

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
