"""A trained model as ComfyUI's MODEL and CLIP."""

from pathlib import Path
from typing import Any

import comfy.model_patcher
import comfy.nested_tensor
import comfy.sd
import torch
from comfy.ldm.modules.attention import attention_pytorch
from comfy.supported_models_base import ClipTarget
from safetensors.torch import load_file
from torch import Tensor

from . import world

CPU = torch.device("cpu")
WEIGHTS = Path(__file__).with_name("weights")


def read(file: Path) -> tuple[dict[str, Tensor], Tensor]:
    """The network's weights, and the table of words."""
    weights = {name.removeprefix("network."): tensor.float() for name, tensor in load_file(file).items()}
    table = weights.pop("words.weight")
    return weights, table


def patcher(
    config: Any,
    weights: dict[str, Tensor] | None = None,
    device: torch.device = CPU,
    dtype: torch.dtype = torch.float32,
) -> Any:
    config.set_inference_dtype(dtype, None)
    model = config.get_model({})
    if weights:
        model.diffusion_model.load_state_dict(weights)
    return comfy.model_patcher.ModelPatcher(model, device, CPU)


def latent(streams: list[Tensor]) -> Any:
    """A video, or a video with its sound."""
    return comfy.nested_tensor.NestedTensor(streams) if streams[1:] else streams[0]


def on_pytorch_attention(model: Any) -> Any:
    """A clone that uses the kernel of most cards. ComfyUI's choice on a CPU is far slower."""
    model = model.clone()
    model.model_options["transformer_options"]["optimized_attention_override"] = (
        lambda kernel, *args, **keywords: attention_pytorch(*args, **keywords)
    )
    return model


def word_encoder(table: Tensor, padded_to: int = 0, filled_to: int = 0, **extras: Any) -> Any:
    """Looks each word up. With `padded_to` it starts and pads on the left, as LTX's Gemma does.

    With `filled_to` it returns that many keys.
    """

    class Tokenizer:
        def __init__(self, **_: Any) -> None:
            self.inv_vocab = {i: w if w.startswith("<") else f"▁{w}" for i, w in enumerate(world.VOCABULARY)}

        def tokenize_with_weights(self, text: str, *_: Any, **__: Any) -> dict[str, Any]:
            words = [world.START] * bool(padded_to) + world.known_words(text)
            ids = [0] * (max(padded_to, 1) - len(words)) + list(map(world.VOCABULARY.index, words))
            return {"words": [[(id_, 1.0) for id_ in ids]]}

    class Encoder(torch.nn.Module):
        disable_offload = True
        dtypes = frozenset([torch.float32])

        def __init__(self, **_: Any) -> None:
            super().__init__()

        def set_clip_options(self, options: Any = None) -> None:
            """A table has no layers to choose from."""

        reset_clip_options = set_clip_options

        def encode_token_weights(self, tokens: dict[str, Any]) -> tuple[Tensor, None, dict[str, Any]]:
            ids = [id_ for id_, _ in tokens["words"][0] if id_] or [0]
            return table[ids + [0] * (filled_to - len(ids))][None], None, extras

    options = {"load_device": CPU, "offload_device": CPU}
    return comfy.sd.CLIP(ClipTarget(Tokenizer, Encoder), model_options=options)
