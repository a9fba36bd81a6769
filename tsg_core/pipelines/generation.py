"""Makes whole clips with one of the paper's models, from noise that can be saved and replayed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ..devices import choose_device
from ..errors import TSGError
from ..language.spec import Spec
from ..models.checkpoint import Checkpoint, open_checkpoint
from ..patching import shadowed
from ..steering.settings import Settings
from .attach import add_tsg
from .families import FAMILIES
from .loading import load_pipeline, place, scheduler_for
from .loras import Lora, add_loras
from .presets import OFFLOADS, Preset
from .preview import previewing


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


def _require_finite(values: Tensor, preset: Preset) -> None:
    """Decoding clamps an infinity to a colour, so the latents are checked too, at each step."""
    if not values.isfinite().all():
        raise TSGError(
            f"The model overflowed in {preset.dtype}, giving NaN or infinity. "
            "Use --dtype bfloat16 or float32, or a lower rho or CFG."
        )


@dataclass(frozen=True)
class Generator:
    pipe: Any
    preset: Preset
    device: torch.device
    checkpoint: Checkpoint
    image: Image.Image | None = None  # the first frame of every clip

    @classmethod
    def load(
        cls,
        preset: Preset,
        device: str | torch.device | None = None,
        offload: str = "none",
        image: Image.Image | None = None,
        loras: Sequence[Lora] = (),
    ) -> "Generator":
        if offload not in OFFLOADS:
            raise TSGError(f"offload must be one of {', '.join(OFFLOADS)}, not {offload!r}.")
        device = choose_device(device)
        checkpoint = open_checkpoint(preset.checkpoint, preset.family, from_image=image is not None)
        pipe = load_pipeline(checkpoint, preset, from_image=image is not None)
        add_loras(pipe, loras)
        place(pipe, device, offload)
        return cls(pipe, preset, device, checkpoint, image)

    def _latent_shape(self, preset: Preset) -> tuple[int, ...]:
        return FAMILIES[preset.family].latent_shape(self.pipe, preset)

    @property
    def _latent_dtype(self) -> torch.dtype:
        dtype: torch.dtype = getattr(torch, FAMILIES[self.preset.family].latent_dtype(self.preset))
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
        if self.image is not None:
            arguments["image"] = self.image
        return arguments | FAMILIES[preset.family].call_options(preset)

    def generate(
        self,
        prompt: str,
        noise: Noise,
        spec: Spec | str | None = None,
        settings: Settings | None = None,
        preset: Preset | None = None,
        progress: bool = False,
        preview: tuple[int, Callable[[Tensor], None]] | None = None,
    ) -> Clip:
        """Plain CFG without a spec. `preset` overrides the sampling settings for this clip alone.

        `preview` is a number of steps, and a function that then gets the frames that the model predicts. It
        may raise to end the run, and otherwise changes nothing.
        """
        preset = preset or self.preset
        arguments = self._arguments(preset, noise)
        self.pipe.scheduler = scheduler_for(preset, self.checkpoint.config("scheduler"))
        self.pipe.set_progress_bar_config(disable=not progress, desc="CFG" if spec is None else "TSG")
        settings = settings or Settings(n_tsg=preset.n_tsg)

        def watch(pipe: Any, step: int, timestep: Tensor, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            _require_finite(tensors["latents"], preset)
            return tensors

        with ExitStack() as stack:
            if preview:
                stack.enter_context(self._previewing(preset, *preview))
            tsg = (
                None
                if spec is None
                else stack.enter_context(add_tsg(self.pipe, spec, settings, fps=preset.fps))
            )
            output = self.pipe(prompt=prompt, **arguments, output_type="pt", callback_on_step_end=watch)
        return Clip(_as_bytes(output.frames[0], preset), preset.fps, "" if tsg is None else tsg.summary())

    @contextmanager
    def _previewing(self, preset: Preset, after: int, show: Callable[[Tensor], None]) -> Iterator[None]:
        pipe, prepared = self.pipe, []
        prepare = pipe.prepare_latents

        def remember(*args: Any, **keywords: Any) -> Any:
            prepared.append(prepare(*args, **keywords))
            return prepared[-1]

        def look(step: int, denoised: Tensor) -> None:
            if step != after:
                return
            if self.image is not None and pipe.config.expand_timesteps:  # the image is put in only at the end
                _, image, free = prepared[0]
                denoised = denoised * free + image * (1 - free)
            self._vacate()
            video = FAMILIES[preset.family].decode(pipe, denoised)
            self._vacate()
            show(_as_bytes(pipe.video_processor.postprocess_video(video, output_type="pt")[0], preset))

        with shadowed(pipe, "prepare_latents", remember), previewing(pipe.scheduler, look):
            yield

    def _vacate(self) -> None:
        """With model offloading, takes every part off the card. Each comes back when it is next called."""
        for hook in getattr(self.pipe, "_all_hooks", ()):
            hook.offload()


def _as_bytes(video: Tensor, preset: Preset) -> Tensor:
    """[frames, RGB, height, width] from 0 to 1, as `Clip.frames`."""
    video = video.cpu()
    _require_finite(video, preset)
    return video.mul(255).round_().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
