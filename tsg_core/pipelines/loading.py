"""Builds a stock pipeline from a checked checkpoint. Each part's class is named here, never by the files."""

from typing import Any

import torch

from ..errors import TSGError, require
from ..models.checkpoint import Checkpoint
from .families import FAMILIES
from .presets import Preset

_PURPOSE = "Running a diffusers checkpoint"


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    folder = checkpoint.folder / "tokenizer"
    try:
        return require("transformers", _PURPOSE).T5TokenizerFast.from_pretrained(folder)
    except Exception as error:  # the tokenizers library raises bare Exceptions
        raise TSGError(f"The tokenizer in {folder} cannot be read ({error}). Download it again.") from error


def _load_part(model_class: Any, checkpoint: Checkpoint, part: str, **options: object) -> Any:
    folder = checkpoint.folder / part
    problem = f"The weights in {folder} do not fit its config.json"
    try:
        model, info = model_class.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, **options
        )
    except (ValueError, RuntimeError, TypeError) as error:
        raise TSGError(f"{problem}, or could not be loaded: {error}") from error
    if info["missing_keys"]:
        # The libraries would fill these with random values and go on.
        raise TSGError(f"{problem}: {sorted(info['missing_keys'])[0]} is missing. Download it again.")
    return model


def scheduler_for(preset: Preset, config: dict[str, Any]) -> Any:
    """The scheduler of appendix E.1, on the checkpoint's own noise schedule."""
    scheduler_class = getattr(require("diffusers", _PURPOSE), preset.scheduler)
    return scheduler_class.from_config(config, **FAMILIES[preset.family].scheduler_options(preset))


def load_pipeline(checkpoint: Checkpoint, preset: Preset, from_image: bool = False) -> Any:
    """On the CPU, with the dtypes and VAE settings of appendix E.5."""
    diffusers, transformers = require("diffusers", _PURPOSE), require("transformers", _PURPOSE)
    family, dtype = FAMILIES[checkpoint.family], getattr(torch, preset.dtype)
    if len(checkpoint.transformers) != (1 if preset.cfg_low_noise is None else 2):
        raise TSGError(
            f"{checkpoint.folder} has {len(checkpoint.transformers)} transformer(s), which does not fit "
            f"the preset {preset.name}. Choose the preset of this checkpoint."
        )
    transformer, vae = (getattr(diffusers, checkpoint.classes[part]) for part in ("transformer", "vae"))
    encoder = getattr(transformers, family.text_encoder)
    # Naming the attention keeps a config from choosing a kernel to download.
    attention = "sdpa" if encoder._supports_sdpa else "eager"
    parts = {
        "tokenizer": load_tokenizer(checkpoint),
        "scheduler": scheduler_for(preset, checkpoint.config("scheduler")),
        "text_encoder": _load_part(
            encoder, checkpoint, "text_encoder", dtype=dtype, attn_implementation=attention
        ),
        "vae": _load_part(vae, checkpoint, "vae", torch_dtype=torch.float32),
    }
    for name in checkpoint.transformers:
        parts[name] = _load_part(transformer, checkpoint, name, torch_dtype=dtype)
    if from_image and parts["transformer"].config.image_dim:  # Wan 2.1 also reads the image through CLIP
        options = {"dtype": torch.float32, "attn_implementation": "sdpa"}
        parts["image_encoder"] = _load_part(
            transformers.CLIPVisionModel, checkpoint, "image_encoder", **options
        )
        parts["image_processor"] = transformers.CLIPImageProcessor.from_pretrained(
            checkpoint.folder / "image_processor"
        )
    return family.assemble(diffusers, parts, checkpoint, from_image)


def stream_text_encoder(pipe: Any, device: torch.device) -> None:
    """Wan's text encoder would fill a 12 GB card by itself, so only one of its layers is there at a time."""
    hooks = require("diffusers.hooks", _PURPOSE)
    hooks.apply_group_offloading(pipe.text_encoder, onload_device=device, offload_type="leaf_level")
    for part in pipe.components.values():
        if isinstance(part, torch.nn.Module) and part is not pipe.text_encoder:
            part.to(device)


def place(pipe: Any, device: torch.device, offload: str) -> None:
    if offload == "none" or device.type == "cpu":
        pipe.to(device)
    elif offload == "text":
        stream_text_encoder(pipe, device)
    elif offload == "model":
        pipe.enable_model_cpu_offload(device=device)
    else:
        pipe.enable_sequential_cpu_offload(device=device)
    if offload != "none":
        pipe.vae.enable_tiling()
