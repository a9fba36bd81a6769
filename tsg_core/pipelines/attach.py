"""Adds TSG to a stock diffusers pipeline, and takes it off again."""

import inspect
import logging
import math
import re
from contextlib import nullcontext
from fractions import Fraction
from functools import wraps
from typing import Any

import torch
from torch import Tensor

from ..errors import TSGError
from ..language.insertion import near_twins, prompt_with_sentences
from ..language.prompt import steerable
from ..language.spec import NO_LINES, Spec, SpecGrid
from ..logic.clock import Clock
from ..steering.base import BaseSteering
from ..steering.binding import Binding
from ..steering.modes import RuleMaker, steering_for
from ..steering.outcome import OFF, Outcome, outcome_of, rounding_warning
from ..steering.settings import Settings
from ..steering.step import require_contrast
from .families import family_of
from .guidance import guiding, transformers_of
from .prompts import bind_prompt
from .transformer import layer_count

_log = logging.getLogger(__name__)
# How torchao and bitsandbytes name the schemes that quantise activations too.
_QUANTISED_ACTIVATIONS = re.compile(r"(?:int|float)8dq|dynamic_?activation|\bload_in_8bit\W+true", re.I)


class TSG:
    """The handle that `add_tsg` returns. Leaving a `with` block on it calls `remove`."""

    def __init__(
        self,
        pipe: Any,
        spec: Spec,
        settings: Settings,
        fps: float | None,
        prompt: str | None,
        rule: RuleMaker | None = None,
    ) -> None:
        self._family = family_of(pipe)
        if hasattr(type(pipe), "_tsg"):
            raise TSGError("This pipeline already has TSG. Call remove() on the first handle.")
        if fps is not None and not 0 < fps < math.inf:
            raise TSGError(f"fps must be a positive number, not {fps}.")
        self._pipe, self._spec, self._settings, self._fps, self._prompt = pipe, spec, settings, fps, prompt
        self._rule, self._lines = rule, spec  # each call's prompt adds its beats to these lines
        if unused := settings.unused():
            _log.warning("TSG: %s", unused)
        self._stock = stock = type(pipe)
        self.run: BaseSteering | None = None  # of the latest call
        self._notes: list[str] = []  # on what the latest call's prompt left unsteered
        self._twins: list[str] = []  # on sentences that it nearly had
        self.encoded: list[str] = []  # the latest call's prompts, with the timed sentences that they lacked

        @wraps(stock.__call__)
        def call(pipeline: Any, *args: Any, **kwargs: Any) -> Any:
            arguments = inspect.signature(stock.__call__).bind(pipeline, *args, **kwargs)
            arguments.apply_defaults()
            self._add_sentences(arguments.arguments)
            with self._guiding(pipeline, arguments.arguments):
                result = stock.__call__(*arguments.args, **arguments.kwargs)
            if (outcome := self._outcome()).warn:
                _log.warning("TSG: %s", outcome.summary)
            return result

        # Python looks `__call__` up on the class, so this one instance gets a subclass of the same name.
        members = {"__call__": call, "__module__": stock.__module__, "_tsg": self}
        pipe.__class__ = type(stock.__name__, (stock,), members)

    def remove(self) -> None:
        if getattr(type(self._pipe), "_tsg", None) is self:
            self._pipe.__class__ = self._stock

    def __enter__(self) -> "TSG":
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()

    def summary(self) -> str:
        """The words and frames of each concept, and the steps and layers steered, in the latest call."""
        has_sentences = any(self._lines.concept(name).sentence for name in self._lines.concepts)
        encoded = [f"Encoded: {text}" for text in dict.fromkeys(self.encoded) if has_sentences]
        return "\n".join([self._outcome().summary, *encoded])

    def _add_sentences(self, call: dict[str, Any]) -> None:
        prompts = self._prompts(call)
        self._spec, *others = map(self._lines.with_prompt, prompts)
        if any(other.requirements != self._spec.requirements for other in others):
            raise TSGError("These prompts have different beats. Call the pipeline once for each.")
        self._twins = [warning for _, warning in near_twins(self._spec, prompts[0])]
        self.encoded = [prompt_with_sentences(self._spec, prompt) for prompt in prompts]
        if call["prompt_embeds"] is None and call["prompt"] is not None:
            call["prompt"] = self.encoded[0] if isinstance(call["prompt"], str) else self.encoded
        elif self.encoded != prompts:
            raise TSGError(
                "The timed sentences cannot be added to `prompt_embeds`. Pass `prompt` to the pipeline, or "
                f"encode this text and give it to add_tsg as `prompt=`: {self.encoded[0]}"
            )

    def _outcome(self) -> Outcome:
        if self.run is None and self._notes:
            return Outcome(" ".join(["Nothing was steered.", *self._notes]), warn=True)
        if not self._settings.active or self.run is None:
            return Outcome("not run yet" if self._settings.active else OFF)
        schemes = str([model.config.get("quantization_config") for model in transformers_of(self._pipe)])
        rounds = self._settings.paired and _QUANTISED_ACTIVATIONS.search(schemes)
        warnings = [rounding_warning("The quantisation of activations")] if rounds else []
        return outcome_of(self.run, self.run.steps, [*warnings, *self._notes, *self._twins])

    def _guiding(self, pipe: Any, call: dict[str, Any]) -> Any:
        """Check everything that can be checked before sampling, then set up the call."""
        self.run = None
        timing = self._family.timing(pipe, call)
        seconds = (timing.length - 1) / Fraction(str(self._fps or timing.native_fps))
        spec, self._notes = steerable(self._spec, self._prompts(call)[0])
        clock = Clock.of(timing.frames, seconds, self._fps or timing.native_fps)
        grid = SpecGrid(spec, self._family.model.rounding(clock))
        binding, layers = self._binding(pipe, call), self._layers(pipe)
        if not spec.requirements:
            return nullcontext()
        self.run = steering_for(grid, binding, self._settings, layers, self._rule, cfg=call["guidance_scale"])
        clips = len(self._prompts(call) if call["prompt_embeds"] is None else call["prompt_embeds"])
        scales = call["guidance_scale"], call.get("guidance_scale_2")
        negative = self._negative(pipe, call) if self._settings.active and self._settings.paired else None
        return guiding(pipe, self.run, self._settings, *scales, negative, clips)

    def _layers(self, pipe: Any) -> int:
        first, *others = transformers_of(pipe)
        if any(layer_count(other) != layer_count(first) for other in others):
            raise TSGError("The two transformers differ in depth. Use both experts of one checkpoint.")
        self._settings.select_heads(first.config.num_attention_heads)
        return layer_count(first)

    def _prompts(self, call: dict[str, Any]) -> list[str]:
        prompt = self._prompt if call["prompt"] is None else call["prompt"]
        if prompt is None:
            raise TSGError(
                "TSG finds the concepts in the prompt's text. Pass `prompt` to the pipeline, or give "
                "add_tsg the text behind `prompt_embeds` as `prompt=`."
            )
        return [prompt] if isinstance(prompt, str) else list(prompt)

    def _binding(self, pipe: Any, call: dict[str, Any]) -> Binding:
        if pipe.tokenizer is None:
            raise TSGError("TSG needs the pipeline's tokenizer. Load it, even without the text encoder.")
        embeddings = call["prompt_embeds"]
        limit = call["max_sequence_length"] if embeddings is None else embeddings.shape[1]
        first, *others = (
            bind_prompt(self._spec, prompt, pipe.tokenizer, self._family.model.name, limit)
            for prompt in self._prompts(call)
        )
        if any(other.tokens != first.tokens for other in others):
            raise TSGError(
                "The concepts lie at different places in these prompts. Call the pipeline once for each."
            )
        return first

    def _negative(self, pipe: Any, call: dict[str, Any]) -> Tensor | None:
        """The negative prompt's embeddings for Eq. 1, where the pipeline's own loop will not use them."""
        negative: Tensor | None = call["negative_prompt_embeds"]
        words, text = call["negative_prompt"] or "", call["prompt_embeds"]
        if text is not None and negative is not None:
            same = torch.equal(text, negative.to(text))
        else:
            same = not {*self._prompts(call)}.isdisjoint([words] if isinstance(words, str) else words)
        require_contrast(self._settings, negative is not None or pipe.text_encoder is not None, same)
        if negative is None and call["guidance_scale"] <= 1:
            with torch.no_grad():
                negative, _ = pipe.encode_prompt(
                    words,
                    do_classifier_free_guidance=False,
                    num_videos_per_prompt=1,
                    max_sequence_length=call["max_sequence_length"],
                )
        return negative


def add_tsg(
    pipe: Any,
    spec: Spec | str | None = None,
    settings: Settings | None = None,
    *,
    fps: float | None = None,
    prompt: str | None = None,
    rule: RuleMaker | None = None,
) -> TSG:
    """Steer every call of `pipe` toward `spec` and its prompt's beats, until the handle is removed.

    `fps` turns the spec's seconds into frames, and defaults to the model's own rate.
    `prompt` is the text behind `prompt_embeds`, for calls that pass those.
    `rule` makes, from the grid and the settings, a replacement for the paper's gradient.
    """
    lines = Spec.parse(spec) if isinstance(spec, str) else spec or NO_LINES
    return TSG(pipe, lines, settings or Settings(), fps, prompt, rule)
