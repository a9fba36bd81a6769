"""A published CogVideoX text encoder as a ComfyUI CLIP, on ComfyUI's own T5."""

from functools import partial
from typing import Any

import comfy.sd
import comfy.supported_models_base
import comfy.utils
import torch
from comfy.sd1_clip import SD1ClipModel, SD1Tokenizer
from comfy.text_encoders.sd3_clip import T5XXLModel, T5XXLTokenizer
from comfy.text_encoders.t5 import T5

from .....tsg_core.errors import TSGError
from .....tsg_core.models import COGVIDEOX
from .....tsg_core.models.checkpoint import Checkpoint
from .weights import check_fit, read_weights

_SIZES = ("d_ff", "d_kv", "d_model", "num_heads", "num_layers", "vocab_size")
_T5_V1_1 = {"model_type": "t5", "dense_act_fn": "gelu_pytorch_tanh", "is_gated_act": True}
_VOCABULARY = 32100


def load_clip(checkpoint: Checkpoint, disable_dynamic: bool = False) -> Any:
    """ComfyUI ships the tokenizer of T5 v1.1, which is the published checkpoints' own."""
    config = checkpoint.config("text_encoder")
    sizes: dict[str, Any] = {key: config[key] for key in _SIZES if key in config} | _T5_V1_1
    weights = read_weights(checkpoint, "text_encoder")
    if "encoder.embed_tokens.weight" in weights:  # one matrix, saved under either name or both
        weights["shared.weight"] = weights.pop("encoder.embed_tokens.weight")
    check_fit(checkpoint, "text_encoder", weights, lambda: T5(sizes, None, None, torch.nn))
    if sizes["vocab_size"] < _VOCABULARY:
        raise TSGError(f"The text encoder in {checkpoint.folder} is not a T5 v1.1. Use the published one.")

    tokens = checkpoint.config("transformer").get("max_text_seq_length", COGVIDEOX.text_tokens)
    target = comfy.supported_models_base.ClipTarget(
        partial(SD1Tokenizer, clip_name="t5xxl", tokenizer=partial(T5XXLTokenizer, min_length=tokens)),
        partial(SD1ClipModel, name="t5xxl", clip_model=T5XXLModel),
    )
    options = {"t5xxl_model_config": sizes, "dtype": weights["encoder.final_layer_norm.weight"].dtype}
    clip = comfy.sd.CLIP(
        target,
        parameters=comfy.utils.calculate_parameters(weights),
        state_dict=[weights],
        model_options=options,
        disable_dynamic=disable_dynamic,
    )
    clip.patcher.cached_patcher_init = (_reload, (checkpoint,))
    return clip


def _reload(checkpoint: Checkpoint, disable_dynamic: bool = False) -> Any:
    return load_clip(checkpoint, disable_dynamic).patcher
