"""Samples a tiny model in diffusers' stock pipeline, steered like any real model, many seeds at once."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ..errors import TSGError
from ..patching import shadowed
from ..pipelines.guidance import guiding
from ..pipelines.transformer import layer_count
from ..steering.base import BaseSteering
from ..steering.binding import bind
from ..steering.modes import RuleMaker, steering_for
from ..steering.settings import Settings
from .architectures import RECIPES, build_transformer
from .cases import SENTENCES, Case
from .checkpoint import load_checkpoint
from .world import FRAMES, LENGTH, SIZE

STEPS = 20
# Without a VAE, both pipelines take a latent to be an eighth of the video's size.
_NOMINAL_SIZE = 8 * SIZE


def noise(seeds: Sequence[int]) -> Tensor:
    """[seeds, 3, 13, 8, 8]. A clip's noise depends on its own seed alone, on any device."""
    return torch.stack([torch.randn(3, FRAMES, SIZE, SIZE, generator=_generator(seed)) for seed in seeds])


def _generator(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed % 2**64)


class TinyModel:
    """A testbed checkpoint in a WanPipeline or CogVideoXPipeline with no text encoder and no VAE."""

    def __init__(
        self, model: str | Path = "wan", device: str | torch.device = "cpu", scheduler: str | None = None
    ) -> None:
        self.checkpoint = load_checkpoint(model)
        self.architecture = self.checkpoint.architecture
        self._recipe = recipe = RECIPES[self.architecture]
        self.scheduler = scheduler or next(iter(recipe.schedulers))
        if self.scheduler not in recipe.schedulers:
            raise TSGError(f"{model} samples with {' or '.join(recipe.schedulers)}, not {scheduler}.")
        self.device = torch.device(device)
        self.cfg = 1.0 if self.checkpoint.lesson in ("guidance", "steps") else recipe.cfg
        self.pipe = recipe.pipeline(
            transformer=build_transformer(self.checkpoint).eval().to(self.device),
            scheduler=recipe.schedulers[self.scheduler](),
            tokenizer=None,
            text_encoder=None,
            vae=None,
        )
        self.pipe.set_progress_bar_config(disable=True)

    def worded(self, case: Case) -> Case:
        """One of the testbed's own cases, with a prompt like the captions that this model learnt from."""
        return replace(case, prompt=SENTENCES.get(case.id, case.prompt)) if self.checkpoint.encoder else case

    def steering(
        self, case: Case, settings: Settings, rule: RuleMaker | None = None, cfg: float | None = None
    ) -> BaseSteering:
        """The steering of one run. `rule` makes a replacement for the gradient bias."""
        binding = bind(case.grid.spec, self.checkpoint.pieces(case.prompt))
        layers = layer_count(self.pipe.transformer)
        return steering_for(case.grid, binding, settings, layers, rule, record=False, cfg=cfg or self.cfg)

    def sample(
        self,
        prompt: str,
        start: Tensor,
        steering: BaseSteering | None = None,
        cfg: float | None = None,
        steps: int = STEPS,
        even: bool = False,
    ) -> Tensor:
        """Denoise `start` [clips, 3, 13, 8, 8] into clips of the same shape, on the CPU.

        diffusers' Euler ends on a step of almost no length, which wastes one of few steps. `even` spaces
        them as ComfyUI's `simple` scheduler does.
        """
        cfg = self.cfg if cfg is None else cfg
        text, empty = (
            self.checkpoint.encode(p).to(self.device).repeat(len(start), 1, 1) for p in (prompt, "")
        )
        guided: AbstractContextManager[None] = nullcontext()
        if steering is not None:
            guided = guiding(self.pipe, steering, steering.settings, cfg, negative=empty, clips=len(start))
        spaced = shadowed(self.pipe.scheduler, "sigma_min", 1 / steps) if even else nullcontext()
        with guided, spaced:
            clips = self.pipe(
                prompt_embeds=text,
                negative_prompt_embeds=empty,
                latents=self._swap_layout(start),
                generator=self._step_generators(start),
                guidance_scale=cfg,
                num_inference_steps=steps,
                num_frames=LENGTH,
                height=_NOMINAL_SIZE,
                width=_NOMINAL_SIZE,
                output_type="latent",
            ).frames
        return self._swap_layout(clips).cpu()

    def _swap_layout(self, clips: Tensor) -> Tensor:
        """CogVideoX puts frames before channels."""
        return clips.transpose(2, self._recipe.frame_axis)

    def _step_generators(self, start: Tensor) -> list[torch.Generator] | None:
        """DPM adds noise at each step. Seeding it from the start's bits keeps paired runs paired."""
        if self.scheduler != "dpm":
            return None
        return [_generator(bits) for bits in start.flatten(1)[:, 0].float().view(torch.int32).tolist()]
