"""Makes whole clips with one of the paper's models, from noise that can be saved and replayed."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..devices import choose_device
from ..errors import TSGError
from ..logic.spec import Spec
from ..models.checkpoint import Checkpoint, open_checkpoint
from ..models.video_model import check_size
from ..steering.settings import Settings
from .attach import add_tsg
from .loading import load_pipeline, place, scheduler_for
from .presets import OFFLOADS, Preset


@dataclass(frozen=True)
class Noise:
    """All the randomness of one clip (appendix E.1)."""

    latents: Tensor  # CPU, float32, in the pipeline's own layout
    generator_state: Tensor  # of a CPU generator once `latents` is drawn; the DPM sampler goes on from it


@dataclass(frozen=True)
class Clip:
    frames: Tensor  # uint8 [frames, height, width, 3]
    fps: int
    summary: str  # what was steered; empty for plain CFG


@dataclass(frozen=True)
class Generator:
    pipe: Any
    preset: Preset
    device: torch.device
    checkpoint: Checkpoint

    @classmethod
    def load(
        cls, preset: Preset, device: str | torch.device | None = None, offload: str = "none"
    ) -> "Generator":
        if offload not in OFFLOADS:
            raise TSGError(f"offload must be one of {', '.join(OFFLOADS)}, not {offload!r}.")
        device = choose_device(device)
        checkpoint = open_checkpoint(preset.checkpoint, preset.family)
        pipe = load_pipeline(checkpoint, preset)
        place(pipe, device, offload)
        return cls(pipe, preset, device, checkpoint)

    def _latent_shape(self, preset: Preset) -> tuple[int, ...]:
        config, scale = self.pipe.transformer.config, self.pipe.vae_scale_factor_spatial
        wan = preset.family == "wan"
        check_size(preset.width, preset.height, scale * (config.patch_size[1] if wan else config.patch_size))
        frames = preset.latent_frames
        if not wan:
            frames += -frames % (config.patch_size_t or 1)
        middle = (config.in_channels, frames) if wan else (frames, config.in_channels)
        return (1, *middle, preset.height // scale, preset.width // scale)

    @property
    def _latent_dtype(self) -> torch.dtype:
        dtype: torch.dtype = (
            torch.float32 if self.preset.family == "wan" else getattr(torch, self.preset.dtype)
        )
        return dtype

    def noise(self, seed: int, preset: Preset | None = None) -> Noise:
        """What the stock pipeline draws from a CPU generator with this seed."""
        if not 0 <= seed < 2**64:
            raise TSGError(f"A seed is a whole number from 0 to 2^64 - 1, not {seed}.")
        generator = torch.Generator().manual_seed(seed)
        shape = self._latent_shape(preset or self.preset)
        latents = torch.randn(shape, generator=generator, dtype=self._latent_dtype)
        return Noise(latents.float(), generator.get_state())

    def _arguments(self, preset: Preset, noise: Noise) -> dict[str, Any]:
        if noise.latents.shape != (shape := self._latent_shape(preset)):
            raise TSGError(
                f"The noise has shape {tuple(noise.latents.shape)}, but this clip needs {shape}. "
                "Use the size and length that it was drawn for."
            )
        arguments = {
            "negative_prompt": preset.negative,
            "width": preset.width,
            "height": preset.height,
            "num_frames": preset.length,
            "num_inference_steps": preset.steps,
            "guidance_scale": preset.cfg,
            "latents": noise.latents.to(self._latent_dtype, copy=True),
            "generator": torch.Generator().set_state(noise.generator_state),
        }
        if preset.family == "wan":
            return arguments | {"guidance_scale_2": preset.cfg_low_noise}
        return arguments | {"use_dynamic_cfg": preset.dynamic_cfg}

    def generate(
        self,
        prompt: str,
        noise: Noise,
        spec: Spec | str | None = None,
        settings: Settings | None = None,
        preset: Preset | None = None,
        progress: bool = False,
    ) -> Clip:
        """Plain CFG without a spec. `preset` overrides the sampling settings for this clip alone."""
        preset = preset or self.preset
        arguments = self._arguments(preset, noise)
        self.pipe.scheduler = scheduler_for(preset, self.checkpoint.config("scheduler"))
        self.pipe.set_progress_bar_config(disable=not progress, desc="CFG" if spec is None else "TSG")
        settings = settings or Settings(n_tsg=preset.n_tsg)
        with nullcontext() if spec is None else add_tsg(self.pipe, spec, settings, fps=preset.fps) as tsg:
            video = self.pipe(prompt, **arguments, output_type="pt").frames[0].cpu()
        if video.isnan().any():
            raise TSGError(f"The model gave NaN in {preset.dtype}. Try a wider dtype, or a lower rho or CFG.")
        frames = video.mul(255).round_().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
        return Clip(frames, preset.fps, "" if tsg is None else tsg.summary())
