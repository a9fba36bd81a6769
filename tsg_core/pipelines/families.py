"""How diffusers runs each family of models: one adapter for each."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..errors import TSGError
from ..models import COGVIDEOX, WAN, VideoModel
from ..models.video_model import check_size

if TYPE_CHECKING:
    from torch import Tensor

    from ..models.checkpoint import Checkpoint
    from .presets import Preset

Call = dict[str, Any]  # a pipeline's arguments, by name


@dataclass(frozen=True)
class Timing:
    length: int  # video frames
    frames: int  # frames as the attention sees them
    native_fps: int


class PipelineFamily(ABC):
    model: VideoModel
    pipelines: tuple[str, ...]  # the classes that can be steered
    text_encoder: str  # a class of transformers

    @abstractmethod
    def timing(self, pipe: Any, call: Call) -> Timing:
        """Refuses a size or length that the pipeline would round or fail on."""

    @abstractmethod
    def latent_shape(self, pipe: Any, preset: Preset) -> tuple[int, ...]: ...

    @abstractmethod
    def latent_dtype(self, preset: Preset) -> str: ...

    @abstractmethod
    def call_options(self, preset: Preset) -> Call: ...

    @abstractmethod
    def scheduler_options(self, preset: Preset) -> Call: ...

    @abstractmethod
    def assemble(self, diffusers: Any, parts: Call, checkpoint: Checkpoint, from_image: bool = False) -> Any:
        """The pipeline, from its loaded parts. `open_checkpoint` has refused an image that it cannot take."""

    @abstractmethod
    def decode(self, pipe: Any, latents: Tensor) -> Tensor:
        """[clips, RGB, frames, height, width] from -1 to 1, as the pipeline decodes its last latents."""

    def cleaned(self, prompt: str) -> str:
        """The prompt as the pipeline tokenises it."""
        return prompt


class _Wan(PipelineFamily):
    model = WAN
    pipelines = ("WanPipeline", "WanImageToVideoPipeline")
    text_encoder = "UMT5EncoderModel"

    def timing(self, pipe: Any, call: Call) -> Timing:
        patch = (pipe.transformer_2 if pipe.transformer is None else pipe.transformer).config.patch_size
        check_size(call["width"], call["height"], pipe.vae_scale_factor_spatial * patch[1])
        length = call["num_frames"] if call["latents"] is None else WAN.video_length(call["latents"].shape[2])
        WAN.check_length(length)
        fps = 24 if pipe.config.expand_timesteps else WAN.fps  # Only the 5B model expands them.
        return Timing(length, WAN.latent_frames(length) // patch[0], fps)

    def latent_shape(self, pipe: Any, preset: Preset) -> tuple[int, ...]:
        config, scale = pipe.transformer.config, pipe.vae_scale_factor_spatial
        check_size(preset.width, preset.height, scale * config.patch_size[1])
        return 1, config.out_channels, preset.latent_frames, preset.height // scale, preset.width // scale

    def latent_dtype(self, preset: Preset) -> str:
        return "float32"

    def call_options(self, preset: Preset) -> Call:
        return {"guidance_scale_2": preset.cfg_low_noise}

    def scheduler_options(self, preset: Preset) -> Call:
        return {
            "flow_shift": preset.flow_shift,
            "use_flow_sigmas": True,
            "prediction_type": "flow_prediction",
        }

    def assemble(self, diffusers: Any, parts: Call, checkpoint: Checkpoint, from_image: bool = False) -> Any:
        options = {
            key: checkpoint.index[key] for key in {"boundary_ratio", "expand_timesteps"} & {*checkpoint.index}
        }
        return (diffusers.WanImageToVideoPipeline if from_image else diffusers.WanPipeline)(
            **parts, **options
        )

    def decode(self, pipe: Any, latents: Tensor) -> Tensor:
        config, latents = pipe.vae.config, latents.to(pipe.vae.dtype)
        mean, std = (
            latents.new_tensor(row).view(-1, 1, 1, 1) for row in (config.latents_mean, config.latents_std)
        )
        video: Tensor = pipe.vae.decode(latents * std + mean, return_dict=False)[0]
        return video

    def cleaned(self, prompt: str) -> str:
        from diffusers.pipelines.wan.pipeline_wan import prompt_clean

        return str(prompt_clean(prompt))


class _CogVideoX(PipelineFamily):
    model = COGVIDEOX
    pipelines = ("CogVideoXPipeline",)
    text_encoder = "T5EncoderModel"

    def timing(self, pipe: Any, call: Call) -> Timing:
        config, scale = pipe.transformer.config, pipe.vae_scale_factor_spatial
        width = call["width"] or config.sample_width * scale
        check_size(width, call["height"] or config.sample_height * scale, scale * config.patch_size)
        length = call["num_frames"] or config.sample_frames
        COGVIDEOX.check_length(length)
        tokens = config.max_text_seq_length
        if not config.use_rotary_positional_embeddings and call["max_sequence_length"] != tokens:
            raise TSGError(f"This model needs max_sequence_length={tokens}. Pass that.")
        group = config.patch_size_t or 1  # The 1.5 models make one token frame of two latent frames.
        frames = math.ceil(COGVIDEOX.latent_frames(length) / group)
        if call["latents"] is not None and call["latents"].shape[1] != frames * group:
            raise TSGError(
                f"{length} frames need {frames * group} latent frames, but `latents` has "
                f"{call['latents'].shape[1]}. Pass the num_frames that they were drawn for."
            )
        return Timing(length, frames, COGVIDEOX.fps * group)

    def latent_shape(self, pipe: Any, preset: Preset) -> tuple[int, ...]:
        config, scale = pipe.transformer.config, pipe.vae_scale_factor_spatial
        check_size(preset.width, preset.height, scale * config.patch_size)
        frames = preset.latent_frames + -preset.latent_frames % (config.patch_size_t or 1)
        return 1, frames, config.in_channels, preset.height // scale, preset.width // scale

    def latent_dtype(self, preset: Preset) -> str:
        return preset.dtype

    def call_options(self, preset: Preset) -> Call:
        return {"use_dynamic_cfg": preset.dynamic_cfg}

    def scheduler_options(self, preset: Preset) -> Call:
        return {"timestep_spacing": "trailing"}

    def assemble(self, diffusers: Any, parts: Call, checkpoint: Checkpoint, from_image: bool = False) -> Any:
        pipe = diffusers.CogVideoXPipeline(**parts)
        pipe.vae.enable_tiling()
        pipe.vae.enable_slicing()
        # The pipeline hands its VAE latents in the transformer's dtype.
        pipe.vae.decoder.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(), *inputs[1:]))
        return pipe

    def decode(self, pipe: Any, latents: Tensor) -> Tensor:
        video: Tensor = pipe.decode_latents(latents)
        return video


FAMILIES = {family.model.name: family for family in (_Wan(), _CogVideoX())}


def family_of(pipe: Any) -> PipelineFamily:
    classes = {base.__name__ for base in type(pipe).__mro__}
    for family in FAMILIES.values():
        if classes.intersection(family.pipelines):
            return family
    known = ", ".join(name for family in FAMILIES.values() for name in family.pipelines)
    raise TSGError(f"TSG cannot steer a {type(pipe).__name__}. Use one of {known}.")
