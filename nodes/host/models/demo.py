"""The embedded tiny Wan as ComfyUI's MODEL, CLIP and VAE."""

from __future__ import annotations

from typing import Any

import comfy.latent_formats
import comfy.model_management
import comfy.model_patcher
import comfy.sd
import comfy.supported_models
import comfy.supported_models_base
import torch
from torch import Tensor

from ....tsg_core.testbed import words, world
from ....tsg_core.testbed.checkpoint import Checkpoint

SHIFT = 3.0
# diffusers' names to those of the original Wan code, which ComfyUI keeps. Applied in order.
_NAMES = (
    ("condition_embedder.time_embedder.linear_1", "time_embedding.0"),
    ("condition_embedder.time_embedder.linear_2", "time_embedding.2"),
    ("condition_embedder.text_embedder.linear_1", "text_embedding.0"),
    ("condition_embedder.text_embedder.linear_2", "text_embedding.2"),
    ("condition_embedder.time_proj", "time_projection.1"),
    ("attn1", "self_attn"),
    ("attn2", "cross_attn"),
    ("to_out.0", "o"),
    (".to_", "."),
    ("ffn.net.0.proj", "ffn.0"),
    ("ffn.net.2", "ffn.2"),
    ("norm2", "norm3"),
    (".scale_shift_table", ".modulation"),
    ("scale_shift_table", "head.modulation"),
    ("proj_out", "head.head"),
)


def _renamed(name: str) -> str:
    for old, new in _NAMES:
        name = name.replace(old, new)
    return name


class _PixelFormat(comfy.latent_formats.LatentFormat):  # type: ignore[misc]
    latent_channels = 3
    latent_dimensions = 3
    spacial_downscale_ratio = world.PIXEL_SCALE
    temporal_downscale_ratio = world.TIME_SCALE
    latent_rgb_factors = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def load_model(checkpoint: Checkpoint) -> Any:
    sizes = checkpoint.config
    config = comfy.supported_models.WAN21_T2V(
        {
            "image_model": "wan2.1",
            "model_type": "t2v",
            "dim": sizes["num_attention_heads"] * sizes["attention_head_dim"],
            "num_heads": sizes["num_attention_heads"],
            "in_dim": sizes["in_channels"],
            "out_dim": sizes["out_channels"],
            "patch_size": tuple(sizes["patch_size"]),
            **{key: sizes[key] for key in ("num_layers", "text_dim", "freq_dim", "ffn_dim")},
        }
    )
    config.latent_format = _PixelFormat()
    config.sampling_settings["shift"] = SHIFT
    config.set_inference_dtype(torch.float32, None)
    model = config.get_model({})
    weights = {_renamed(name): tensor for name, tensor in checkpoint.transformer.items()}
    model.diffusion_model.load_state_dict(weights)
    management = comfy.model_management
    return comfy.model_patcher.ModelPatcher(
        model, management.get_torch_device(), management.unet_offload_device()
    )


class _Tokenizer:
    only_words = words.VOCABULARY[words.PAD + 1 :]

    def __init__(self, **_: Any) -> None:
        self.inv_vocab = {
            i: word if i == words.PAD else f"▁{word}" for i, word in enumerate(words.VOCABULARY)
        }

    def tokenize_with_weights(self, text: str, *_: Any, **__: Any) -> dict[str, Any]:
        return {"tsg_demo": [[(token, 1.0) for token in words.tokenize(text)]]}


class _WordTable(torch.nn.Module):
    disable_offload = True

    def __init__(self, table: Tensor, **_: Any) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(table, requires_grad=False)
        self.dtypes = {table.dtype}

    def set_clip_options(self, options: Any) -> None:
        """A table of words has no layers to choose from."""

    def reset_clip_options(self) -> None:
        pass

    def encode_token_weights(self, tokens: dict[str, Any]) -> tuple[Tensor, None]:
        return self.table[torch.tensor([[token for token, _ in row] for row in tokens["tsg_demo"]])], None


def load_clip(checkpoint: Checkpoint) -> Any:
    target = comfy.supported_models_base.ClipTarget(_Tokenizer, _WordTable)
    target.params = {"table": checkpoint.words}
    cpu = torch.device("cpu")
    return comfy.sd.CLIP(target, model_options={"load_device": cpu, "offload_device": cpu})


class PixelVAE(comfy.sd.VAE):  # type: ignore[misc]
    """The tiny model's latent is its picture. Decoding enlarges it, in space and in time."""

    def __init__(self) -> None:
        super().__init__(sd={"pixel_space_vae": torch.tensor(1.0)})
        self.latent_dim = 3
        self.upscale_ratio = self.downscale_ratio = world.PIXEL_SCALE

    def decode(self, samples: Tensor, *_: Any, **__: Any) -> Tensor:
        return world.decode(samples).to(self.output_device)

    def encode(self, pixels: Tensor, *_: Any, **__: Any) -> Tensor:
        frames = pixels[:: world.TIME_SCALE, ..., :3].movedim(-1, 0)
        return torch.nn.functional.avg_pool2d(frames, world.PIXEL_SCALE)[None] * 2 - 1

    decode_tiled = decode
    encode_tiled = encode
