"""Adds TSG to a stock diffusers pipeline, and takes it off again."""

import inspect
import math
from dataclasses import dataclass
from fractions import Fraction
from functools import wraps
from typing import Any

import torch
from torch import Tensor

from ..errors import TSGError
from ..logic.spec import Spec
from ..models import COGVIDEOX, WAN
from ..models.video_model import check_size
from ..steering.binding import Binding
from ..steering.run import Steering
from ..steering.settings import Settings
from .guidance import guiding, transformers_of
from .prompts import bind_prompt
from .transformer import layer_count

_FAMILIES = {"WanPipeline": "wan", "WanImageToVideoPipeline": "wan", "CogVideoXPipeline": "cogvideox"}


def _family(pipe: Any) -> str:
    for base in type(pipe).__mro__:
        if base.__name__ in _FAMILIES:
            return _FAMILIES[base.__name__]
    raise TSGError(f"TSG cannot steer a {type(pipe).__name__}. Use one of {', '.join(_FAMILIES)}.")


@dataclass(frozen=True)
class _Timing:
    length: int  # video frames
    frames: int  # frames as the attention sees them
    native_fps: int


def _wan_timing(pipe: Any, call: dict[str, Any]) -> _Timing:
    patch, stride = transformers_of(pipe)[0].config.patch_size, pipe.vae_scale_factor_temporal
    check_size(call["width"], call["height"], pipe.vae_scale_factor_spatial * patch[1])
    length = call["num_frames"] if call["latents"] is None else (call["latents"].shape[2] - 1) * stride + 1
    WAN.check_length(length)
    return _Timing(
        length, ((length - 1) // stride + 1) // patch[0], 24 if pipe.config.expand_timesteps else 16
    )


def _cogvideox_timing(pipe: Any, call: dict[str, Any]) -> _Timing:
    config, scale = pipe.transformer.config, pipe.vae_scale_factor_spatial
    stride = pipe.vae_scale_factor_temporal
    width, height = (
        call["width"] or config.sample_width * scale,
        call["height"] or config.sample_height * scale,
    )
    check_size(width, height, scale * config.patch_size)
    length = call["num_frames"] or config.sample_frames
    COGVIDEOX.check_length(length)
    if (
        not config.use_rotary_positional_embeddings
        and call["max_sequence_length"] != config.max_text_seq_length
    ):
        raise TSGError(f"This model needs max_sequence_length={config.max_text_seq_length}. Pass that.")
    group = config.patch_size_t or 1
    frames = math.ceil(((length - 1) // stride + 1) / group)
    if call["latents"] is not None and call["latents"].shape[1] != frames * group:
        raise TSGError(
            f"{length} frames need {frames * group} latent frames, but `latents` has "
            f"{call['latents'].shape[1]}. Pass the num_frames that they were drawn for."
        )
    return _Timing(length, frames, 8 if group == 1 else 16)


class TSG:
    """The handle that `add_tsg` returns. Leaving a `with` block on it calls `remove`."""

    def __init__(
        self, pipe: Any, spec: Spec, settings: Settings, fps: float | None, prompt: str | None
    ) -> None:
        self._family = _family(pipe)
        if hasattr(type(pipe), "_tsg"):
            raise TSGError("This pipeline already has TSG. Call remove() on the first handle.")
        if fps is not None and not 0 < fps < math.inf:
            raise TSGError(f"fps must be a positive number, not {fps}.")
        self._pipe, self._spec, self._settings, self._fps, self._prompt = pipe, spec, settings, fps, prompt
        self._stock = stock = type(pipe)
        self.run: Steering | None = None  # of the latest call

        @wraps(stock.__call__)
        def call(pipeline: Any, *args: Any, **kwargs: Any) -> Any:
            arguments = inspect.signature(stock.__call__).bind(pipeline, *args, **kwargs)
            arguments.apply_defaults()
            with self._guiding(pipeline, arguments.arguments):
                return stock.__call__(pipeline, *args, **kwargs)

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
        if not self._settings.active:
            return "not steered: rho, eta or n_tsg is 0"
        return "not run yet" if self.run is None else self.run.summary()

    def _guiding(self, pipe: Any, call: dict[str, Any]) -> Any:
        """Check everything that can be checked before sampling, then set up the call."""
        self.run = None
        wan = self._family == "wan"
        timing = _wan_timing(pipe, call) if wan else _cogvideox_timing(pipe, call)
        seconds = (timing.length - 1) / Fraction(str(self._fps or timing.native_fps))
        grid = self._spec.on_grid(frames=timing.frames, seconds=seconds)
        grid.require_usable()
        self._require_contrast(call)
        self.run = Steering(grid, self._binding(pipe, call), self._settings, layers=self._layers(pipe))
        clips = len(self._prompts(call) if call["prompt_embeds"] is None else call["prompt_embeds"])
        scales = call["guidance_scale"], call.get("guidance_scale_2")
        return guiding(pipe, self.run, self._settings, *scales, self._negative(pipe, call), clips)

    def _require_contrast(self, call: dict[str, Any]) -> None:
        if not self._settings.active or self._settings.mode == "direct":
            return
        text, negative = call["prompt_embeds"], call["negative_prompt_embeds"]
        if text is not None and negative is not None:
            same = torch.equal(text, negative.to(text))
        else:
            negative = call["negative_prompt"] or ""
            same = not {*self._prompts(call)}.isdisjoint(
                [negative] if isinstance(negative, str) else negative
            )
        if same:
            raise TSGError(
                "The negative prompt equals the prompt. TSG takes its strength from their difference, so "
                "nothing would be steered. Use another negative prompt, or the mode direct."
            )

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
            bind_prompt(self._spec, prompt, pipe.tokenizer, self._family, limit)
            for prompt in self._prompts(call)
        )
        if any(other.tokens != first.tokens for other in others):
            raise TSGError(
                "The concepts lie at different places in these prompts. Call the pipeline once for each."
            )
        return first

    def _negative(self, pipe: Any, call: dict[str, Any]) -> Tensor | None:
        if call["guidance_scale"] > 1 or not self._settings.active or self._settings.mode == "direct":
            return None
        negative: Tensor | None = call["negative_prompt_embeds"]
        if negative is None and pipe.text_encoder is not None:
            with torch.no_grad():
                negative, _ = pipe.encode_prompt(
                    call["negative_prompt"] or "",
                    do_classifier_free_guidance=False,
                    num_videos_per_prompt=1,
                    max_sequence_length=call["max_sequence_length"],
                )
        if negative is None:
            raise TSGError("TSG needs a negative pass even at a CFG scale of 1. Pass negative_prompt_embeds.")
        return negative


def add_tsg(
    pipe: Any,
    spec: Spec | str,
    settings: Settings | None = None,
    *,
    fps: float | None = None,
    prompt: str | None = None,
) -> TSG:
    """Steer every call of `pipe` toward `spec` until the handle is removed.

    `fps` turns the spec's seconds into frames, and defaults to the model's own rate.
    `prompt` is the text behind `prompt_embeds`, for calls that pass those.
    """
    return TSG(pipe, Spec.parse(spec) if isinstance(spec, str) else spec, settings or Settings(), fps, prompt)
