"""Tiny random LTX-2 and MiniMax H3 models of ComfyUI's real classes, with their encoders and VAEs."""

import atexit
import functools
import json
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import save_file
from support.comfy_models import CHINESE, random_weights, with_weights

LAYERS = 2
HEADS = 2
_LTX = {
    "num_layers": LAYERS,
    "num_attention_heads": HEADS,
    "attention_head_dim": 16,
    "audio_num_attention_heads": HEADS,
    "audio_attention_head_dim": 8,
    "cross_attention_dim": 32,
    "caption_channels": 32,
    "audio_cross_attention_dim": 16,
    "connector_num_attention_heads": HEADS,
    "connector_attention_head_dim": 16,
    "connector_num_layers": 1,
    "rope_type": "split",
}
LTX = {
    "2.0": _LTX,
    "2.3": _LTX
    | {
        "cross_attention_adaln": True,
        "caption_proj_before_connector": True,
        "caption_projection_first_linear": False,
        "apply_gated_attention": True,
        "audio_connector_attention_head_dim": 8,
    },
}
H3 = {
    "hidden_size": 32,
    "ffn_hidden_size": 32,
    "num_layers": LAYERS,
    "token_refiner_num_layers": 1,
    "num_attention_heads": HEADS,
    "attention_head_dim": 16,
    "rope_inv_freq_len": 2,
    "timestep_input_dim": 8,
    "time_embed_hidden_size": 16,
    "time_embed_dim": 16,
    "text_dim": 8,
}
_LANGUAGE_MODEL = {
    "hidden_size": 8,
    "intermediate_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "num_key_value_heads": 1,
}
_LTX_FILE = {
    "vae": {
        "dims": 3,
        "latent_channels": 128,
        "patch_size": 4,
        "norm_layer": "pixel_norm",
        "latent_log_var": "uniform",
        "encoder_base_channels": 4,
        "decoder_base_channels": 4,
        "blocks": [["compress_all", {"multiplier": 1}]] * 3 + [["res_x", {"num_layers": 1}]],
    },
    "audio_vae": {
        "model": {
            "params": {
                "ddconfig": {
                    **{"double_z": True, "mel_bins": 64, "z_channels": 8, "resolution": 256, "ch": 4},
                    **{"in_channels": 2, "out_ch": 2, "ch_mult": [1, 1, 1], "num_res_blocks": 1},
                    **{"attn_resolutions": [], "mid_block_add_attention": False, "norm_type": "pixel"},
                    "causality_axis": "height",
                }
            }
        }
    },
    "vocoder": {
        "upsample_initial_channel": 32,
        "resblock_kernel_sizes": [3],
        "resblock_dilation_sizes": [[1, 3, 5]],
    },
}


def _prefixed(prefix, module):
    weights = random_weights(module)
    for name in weights:
        if "std" in name:
            weights[name] = torch.ones_like(weights[name])
    return {prefix + name: tensor for name, tensor in weights.items()}


def _ltx_weights(version):
    import comfy.ops
    from comfy.ldm.lightricks.av_model import LTXAVModel

    return _prefixed("model.diffusion_model.", LTXAVModel(**LTX[version], operations=comfy.ops.manual_cast))


def _h3_weights():
    import comfy.ops
    from comfy.ldm.minimax.model import MiniMaxH3Model

    return random_weights(MiniMaxH3Model(**H3, operations=comfy.ops.manual_cast))


@functools.cache
def ltx(version="2.3"):
    import comfy.sd

    metadata = {"config": json.dumps({"transformer": LTX[version]})}
    return comfy.sd.load_diffusion_model_state_dict(_ltx_weights(version), metadata=metadata)


@functools.cache
def minimax():
    import comfy.sd

    return comfy.sd.load_diffusion_model_state_dict(_h3_weights())


@functools.cache
@with_weights
def ltx_vae():
    import comfy.sd
    from comfy.ldm.lightricks.vae.causal_video_autoencoder import VideoVAE

    weights = _prefixed("", VideoVAE(config=_LTX_FILE["vae"]))
    return comfy.sd.VAE(sd=weights, metadata={"config": json.dumps(_LTX_FILE)})


@with_weights
def write_ltx(models):
    """For the stock loaders: a checkpoint with both VAEs in it, a LoRA and an upscaler."""
    import comfy.ops
    from comfy.ldm.lightricks.latent_upsampler import LatentUpsampler
    from comfy.ldm.lightricks.vae.audio_vae import AudioVAE
    from comfy.ldm.lightricks.vae.causal_video_autoencoder import VideoVAE

    for folder in ("checkpoints", "loras", "latent_upscale_models"):
        (models / folder).mkdir(parents=True, exist_ok=True)
    metadata = {"config": json.dumps(_LTX_FILE | {"transformer": LTX["2.3"]})}
    audio = AudioVAE(metadata)
    weights = _ltx_weights("2.3") | _prefixed("vae.", VideoVAE(config=_LTX_FILE["vae"]))
    weights |= _prefixed("audio_vae.", audio.autoencoder) | _prefixed("vocoder.", audio.vocoder)
    save_file(weights, models / "checkpoints/tiny_ltx.safetensors", metadata)
    layer = "diffusion_model.transformer_blocks.0.attn2.to_k"
    lora = {f"{layer}.lora_down.weight": torch.eye(4, 32), f"{layer}.lora_up.weight": torch.eye(32, 4)}
    save_file(lora, models / "loras/tiny_ltx_lora.safetensors")
    config = {"in_channels": 128, "mid_channels": 32, "num_blocks_per_stage": 1}
    upscaler = random_weights(LatentUpsampler.from_config(config, comfy.ops.manual_cast))
    file = models / "latent_upscale_models/tiny_ltx_upscaler.safetensors"
    save_file(upscaler, file, {"config": json.dumps(config)})


@with_weights
def write_minimax(models):
    (models / "diffusion_models").mkdir(parents=True, exist_ok=True)
    save_file(_h3_weights(), models / "diffusion_models/tiny_minimax.safetensors")


@functools.cache
@with_weights
def minimax_vae(audio=False):
    """Its VAEs, whose widths the stock loader does not read from the file."""
    import comfy.sd
    from comfy.ldm.minimax import audio_vae, vae

    if audio:
        module, name = audio_vae, "MiniMaxH3AudioVAE"
        small = audio_vae.MiniMaxH3AudioVAE(encoder_dim=2, latent_dim=64, decoder_dim=128)
    else:
        module, name = vae, "MiniMaxH3VideoVAE"
        decoder = vae.ViT3DDecoder(num_layers=1, heads=1, dim_head=16)
        with mock.patch.object(vae, "ViT3DDecoder", lambda **_: decoder):
            small = vae.MiniMaxH3VideoVAE(ch=32, ch_mult=(1, 1, 1, 1, 1, 2), num_res_blocks=1)
    with mock.patch.object(module, name, lambda **_: small):
        return comfy.sd.VAE(sd=_prefixed("", small))


def _gemma_pieces():
    """A stand-in for Gemma's vocabulary, with its special ids, byte fallback and no leading space."""
    import comfy.text_encoders.t5
    from sentencepiece import sentencepiece_model_pb2

    source = Path(comfy.text_encoders.t5.__file__).with_name("t5_tokenizer") / "tokenizer.json"
    vocabulary = json.loads(source.read_text(encoding="utf-8"))["model"]["vocab"][3:32000]
    model = sentencepiece_model_pb2.ModelProto()
    kind = model.SentencePiece
    for piece in ("<pad>", "<eos>", "<bos>"):
        model.pieces.add(piece=piece, type=kind.CONTROL)
    model.pieces.add(piece="<unk>", type=kind.UNKNOWN)
    for piece, score in [*vocabulary, *((word, -9.0) for word in CHINESE)]:
        model.pieces.add(piece=piece, score=score)
    for byte in range(256):
        model.pieces.add(piece=f"<0x{byte:02X}>", type=kind.BYTE)
    model.trainer_spec.byte_fallback = True
    model.trainer_spec.unk_id, model.trainer_spec.bos_piece = 3, "<bos>"
    model.normalizer_spec.name, model.normalizer_spec.add_dummy_prefix = "identity", False
    return model.SerializeToString()


def _clip(tokenizer, encoder, **tokenizer_data):
    import comfy.sd
    from comfy.supported_models_base import ClipTarget

    names = ("", "gemma3_12b", "qwen3vl_32b")
    options = {f"{name}_model_config": _LANGUAGE_MODEL for name in names} | {"dtype": torch.float32}
    clip = comfy.sd.CLIP(ClipTarget(tokenizer, encoder), tokenizer_data=tokenizer_data, model_options=options)
    clip.cond_stage_model.load_state_dict(random_weights(clip.cond_stage_model))
    return clip


@functools.cache
@with_weights
def ltx_clip(version="2.3"):
    """The real tokenizer and encoder classes around a one-layer Gemma 3."""
    from comfy.text_encoders import llama, lt

    sizes = {"text_projection_type": "dual_linear", "audio_projection_dim": 16} if version == "2.3" else {}
    vision = {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 1}
    with mock.patch.dict(llama.GEMMA3_VISION_CONFIG, vision):
        encoder = lt.ltxav_te(video_projection_dim=32, **sizes)
        return _clip(lt.LTXAVGemmaTokenizer, encoder, spiece_model=_gemma_pieces())


@functools.cache
@with_weights
def minimax_clip():
    """Qwen3-VL's real tokenizer, and the real encoder class with one layer."""
    from comfy.text_encoders import minimax, qwen3vl

    vision = {"hidden_size": 64, "intermediate_size": 8, "depth": 1, "deepstack_visual_indexes": [0]}
    with mock.patch.dict(qwen3vl.QWEN3VL_VISION, qwen3vl_32b=vision):
        return _clip(minimax.MiniMaxH3Tokenizer, minimax.te())


@atexit.register
def _forget():
    """ComfyUI's patchers cannot be deleted once Python has begun to take its modules apart."""
    for cached in (ltx, minimax, ltx_vae, minimax_vae, ltx_clip, minimax_clip):
        cached.cache_clear()
