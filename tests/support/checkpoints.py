"""Tiny random checkpoints of the paper's five models, saved in their published layouts."""

import itertools
import json
import shutil
import string
from dataclasses import replace
from pathlib import Path

import torch

from tsg_core.pipelines.presets import PRESETS

TEXT_WIDTH = 32
LAYERS = 3
WORDS = ["a", "and", "the", "cat", "dog", "bird", "sits", "runs", "grass", "then", "on"]
# The published schedules differ in the SNR shift, and the published VAEs in their scale.
COGVIDEOX_SCHEDULE = {
    "beta_schedule": "scaled_linear",
    "clip_sample": False,
    "prediction_type": "v_prediction",
    "rescale_betas_zero_snr": True,
    "timestep_spacing": "trailing",
}


def _write_tokenizer(folder):
    """A SentencePiece vocabulary of a few words, letter pairs and letters, so that any English binds."""
    from sentencepiece import sentencepiece_model_pb2

    model = sentencepiece_model_pb2.ModelProto()
    kind = model.SentencePiece
    for piece, type_ in (("<pad>", kind.CONTROL), ("</s>", kind.CONTROL), ("<unk>", kind.UNKNOWN)):
        model.pieces.add(piece=piece, type=type_)
    pairs = [
        "".join(pair) for pair in itertools.product("▁" + string.ascii_lowercase, string.ascii_lowercase)
    ]
    singles = "▁" + string.ascii_letters + string.digits + string.punctuation
    for piece in dict.fromkeys([*(f"▁{word}" for word in WORDS), *pairs, *singles]):
        model.pieces.add(piece=piece, score=-1.0)
    model.trainer_spec.unk_id, model.trainer_spec.eos_id, model.trainer_spec.pad_id = 2, 1, 0
    model.trainer_spec.bos_id = -1
    model.normalizer_spec.name = "identity"
    folder.mkdir(parents=True)
    (folder / "spiece.model").write_bytes(model.SerializeToString())
    config = {"tokenizer_class": "T5Tokenizer", "extra_ids": 0, "legacy": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(config), encoding="utf-8")


def _write_text_encoder(folder, family, vocabulary):
    import transformers

    prefix = "UMT5" if family == "wan" else "T5"
    config = getattr(transformers, f"{prefix}Config")(
        vocab_size=vocabulary,
        d_model=TEXT_WIDTH,
        d_kv=8,
        d_ff=32,
        num_layers=2,
        num_heads=2,
        feed_forward_proj="gated-gelu",
    )
    getattr(transformers, f"{prefix}EncoderModel")(config).save_pretrained(folder, max_shard_size="100KB")
    # As published: "untied", yet with one embedding matrix.
    path = folder / "config.json"
    saved = json.loads(path.read_text(encoding="utf-8")) | {"tie_word_embeddings": False}
    path.write_text(json.dumps(saved), encoding="utf-8")


def wan_transformer(channels=16, **config):
    from diffusers import WanTransformer3DModel

    sizes = {"num_attention_heads": 2, "attention_head_dim": 24, "ffn_dim": 64, "num_layers": LAYERS}
    sizes |= {"in_channels": channels, "out_channels": channels, "text_dim": TEXT_WIDTH}
    model = WanTransformer3DModel(**sizes | config).eval()
    for block in model.blocks:
        # With even attention a few words vanish among 512 keys, and no guidance has a visible effect.
        block.attn2.norm_q.weight.data *= 4
        block.attn2.to_v.weight.data *= 8
    return model


def cogvideox_transformer(rotary, **config):
    from diffusers import CogVideoXTransformer3DModel

    sizes = {"num_attention_heads": 2, "attention_head_dim": 16, "num_layers": LAYERS, "time_embed_dim": 16}
    sizes |= {"text_embed_dim": TEXT_WIDTH, "sample_width": 4, "sample_height": 4}
    model = CogVideoXTransformer3DModel(**sizes | config, use_rotary_positional_embeddings=rotary).eval()
    for block in model.transformer_blocks:
        block.attn1.norm_q.weight.data *= 3
        block.attn1.to_v.weight.data *= 8
    return model


def _wan_parts(name):
    from diffusers import AutoencoderKLWan, UniPCMultistepScheduler

    vae, options = {"base_dim": 2, "num_res_blocks": 1}, {}
    if name == "wan2.2-5b":
        vae |= {"z_dim": 48, "latents_mean": [0.0] * 48, "latents_std": [1.0] * 48, "is_residual": True}
        vae |= {"in_channels": 12, "out_channels": 12, "patch_size": 2, "scale_factor_spatial": 16}
        vae |= {"base_dim": 6}
        options = {"expand_timesteps": True}
    parts = {
        "transformer": wan_transformer(vae.get("z_dim", 16)),
        "vae": AutoencoderKLWan(**vae),
        "scheduler": UniPCMultistepScheduler(
            prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=3.0
        ),
    }
    if name == "wan2.2-a14b":
        parts["transformer_2"], options = wan_transformer(), {"boundary_ratio": 0.875}
    return parts, options | {"_class_name": "WanPipeline"}


def _cogvideox_parts(name):
    from diffusers import AutoencoderKLCogVideoX, CogVideoXDDIMScheduler

    large = name == "cogvideox-5b"
    sizes = {"block_out_channels": (4, 4, 4, 4), "layers_per_block": 1, "norm_num_groups": 2}
    parts = {
        "transformer": cogvideox_transformer(rotary=large),
        "vae": AutoencoderKLCogVideoX(**sizes, scaling_factor=0.7 if large else 1.15258426),
        "scheduler": CogVideoXDDIMScheduler(**COGVIDEOX_SCHEDULE, snr_shift_scale=1.0 if large else 3.0),
    }
    return parts, {"_class_name": "CogVideoXPipeline"}


def save_checkpoint(name, folder, tokenizer=None):
    """`tokenizer` is a folder with T5's real tokenizer, to use in place of the tiny one."""
    folder, family = Path(folder), PRESETS[name].family
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(list(PRESETS).index(name))
        parts, index = _wan_parts(name) if family == "wan" else _cogvideox_parts(name)
        _write_text_encoder(folder / "text_encoder", family, 32128 if tokenizer else 1024)
    for part, model in parts.items():
        # Every published transformer but CogVideoX-2b's comes in shards.
        sharded = part.startswith("transformer") and name != "cogvideox-2b"
        model.save_pretrained(folder / part, **({"max_shard_size": "200KB"} if sharded else {}))
        index[part] = ["diffusers", type(model).__name__]
    if tokenizer:
        shutil.copytree(tokenizer, folder / "tokenizer")
    else:
        _write_tokenizer(folder / "tokenizer")
    index["tokenizer"] = ["transformers", "T5TokenizerFast" if family == "wan" else "T5Tokenizer"]
    index["text_encoder"] = ["transformers", "UMT5EncoderModel" if family == "wan" else "T5EncoderModel"]
    (folder / "model_index.json").write_text(json.dumps(index), encoding="utf-8")


def tiny_preset(name, folder, tokenizer=None):
    """Save the checkpoint unless it is there, and return its preset: small, four steps, float32."""
    if not (Path(folder) / "model_index.json").exists():
        save_checkpoint(name, folder, tokenizer)
    size = 2 * PRESETS[name].size_multiple
    return replace(PRESETS[name], checkpoint=str(folder), width=size, height=size, steps=4, dtype="float32")
