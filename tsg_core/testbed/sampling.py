"""Samples a tiny model in diffusers' stock pipeline, steered like any real model, many seeds at once."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import diffusers
import torch
from torch import Tensor

from ..errors import TSGError
from ..logic.grid import Grid
from ..pipelines.guidance import guiding
from ..pipelines.transformer import layer_count
from ..steering.bias import Rule
from ..steering.binding import bind
from ..steering.run import Steering
from ..steering.settings import Settings
from .architectures import COGVIDEOX_SCHEDULE, FLOW_SHIFT, build_transformer
from .cases import Case
from .checkpoint import load_checkpoint
from .world import FRAMES, LENGTH, SIZE

STEPS = 20
SCHEDULERS = {"wan": ("euler",), "cogvideox": ("ddim", "dpm")}
CFG = {"wan": 5.0, "cogvideox": 6.0}
# Without a VAE, both pipelines take a latent to be an eighth of the video's size.
_NOMINAL_SIZE = 8 * SIZE

RuleMaker = Callable[[Grid, Settings], Rule]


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
        choices = SCHEDULERS[self.architecture]
        self.scheduler = scheduler or choices[0]
        if self.scheduler not in choices:
            raise TSGError(f"{model} samples with {' or '.join(choices)}, not {scheduler}.")
        self.device = torch.device(device)
        self.cfg = CFG[self.architecture]
        self.pipe = self._pipeline(build_transformer(self.checkpoint).eval().to(self.device))
        self.pipe.set_progress_bar_config(disable=True)

    def _pipeline(self, transformer: Any) -> Any:
        parts = {"transformer": transformer, "tokenizer": None, "text_encoder": None, "vae": None}
        if self.architecture == "wan":
            euler = diffusers.FlowMatchEulerDiscreteScheduler(shift=FLOW_SHIFT)
            return diffusers.WanPipeline(scheduler=euler, **parts)
        kind = (
            diffusers.CogVideoXDPMScheduler if self.scheduler == "dpm" else diffusers.CogVideoXDDIMScheduler
        )
        return diffusers.CogVideoXPipeline(scheduler=kind(**COGVIDEOX_SCHEDULE), **parts)

    def steering(self, case: Case, settings: Settings, rule: RuleMaker | None = None) -> Steering:
        """The steering of one run. `rule` makes a replacement for the gradient bias."""
        grid = case.grid
        grid.require_usable()
        binding = bind(grid.spec, self.checkpoint.pieces(case.prompt))
        layers = layer_count(self.pipe.transformer)
        return Steering(grid, binding, settings, layers, rule(grid, settings) if rule else None, record=False)

    def sample(
        self,
        prompt: str,
        start: Tensor,
        steering: Steering | None = None,
        cfg: float | None = None,
        steps: int = STEPS,
    ) -> Tensor:
        """Denoise `start` [clips, 3, 13, 8, 8] into clips of the same shape, on the CPU."""
        cfg = self.cfg if cfg is None else cfg
        text, empty = (
            self.checkpoint.encode(p).to(self.device).repeat(len(start), 1, 1) for p in (prompt, "")
        )
        guided: AbstractContextManager[None] = nullcontext()
        if steering is not None:
            guided = guiding(self.pipe, steering, steering.settings, cfg, negative=empty, clips=len(start))
        with guided:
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
        return clips if self.architecture == "wan" else clips.transpose(1, 2)

    def _step_generators(self, start: Tensor) -> list[torch.Generator] | None:
        """DPM adds noise at each step. Seeding it from the start's bits keeps paired runs paired."""
        if self.scheduler != "dpm":
            return None
        return [_generator(bits) for bits in start.flatten(1)[:, 0].float().view(torch.int32).tolist()]
