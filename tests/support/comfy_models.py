"""Tiny random models of ComfyUI's real Wan, T5 and VAE classes. ComfyUI must be imported first."""

import functools
import json
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import save_file

TEXT_WIDTH = 32
LAYERS = 3
HEADS = 2
WANS = {
    "t2v": {},  # Wan 2.1 and Wan 2.2 A14B, text to video
    "t2v_low": {},  # a second expert
    "i2v": {"model_type": "i2v", "in_dim": 36},  # Wan 2.1
    "flf": {"model_type": "i2v", "in_dim": 36, "flf_pos_embed_token_number": 514},
    "i2v_22": {"in_dim": 36},  # Wan 2.2 A14B
    "i2v_22_low": {"in_dim": 36},
    "5b": {"in_dim": 48, "out_dim": 48},
    "ref": {"in_dim_ref_conv": 16},
    "vace": {"model_type": "vace", "vace_layers": 1, "vace_in_dim": 96},
}
T5 = {"d_ff": 32, "d_kv": 8, "d_model": TEXT_WIDTH, "num_heads": 2, "num_layers": 1, "vocab_size": 32512}
CHINESE = ["猫", "小猫", "狗", "一只", "出现", "草地", "上", "然后", "在", "红色", "气球"]
# On a card, ComfyUI's layers have no weights until a file is loaded, so none could be drawn for them.
with_weights = mock.patch("comfy.memory_management.aimdo_enabled", False)


def random_weights(module, seed=0):
    """Weights that keep activations near unit size. ComfyUI's layers start uninitialised."""
    generator = torch.Generator().manual_seed(seed)
    weights = {}
    for name, tensor in module.state_dict().items():
        noise = torch.randn(tensor.shape, generator=generator)
        if name.endswith("gamma") or (name.endswith("weight") and tensor.ndim == 1):
            weights[name] = 1 + 0.1 * noise
        elif name.endswith("weight"):
            weights[name] = noise / tensor[0].numel() ** 0.5
        else:
            weights[name] = 0.1 * noise
    return weights


def save_wan(path, seed=0, **config):
    """Write a file that the stock UNETLoader takes."""
    import comfy.ops
    from comfy.ldm.wan.model import CameraWanModel, VaceWanModel, WanModel

    sizes = {"dim": 48, "ffn_dim": 64, "num_heads": HEADS, "num_layers": LAYERS, "text_dim": TEXT_WIDTH}
    config = sizes | config
    variants = {"vace": VaceWanModel, "camera": CameraWanModel, "camera_2.2": CameraWanModel}
    model = variants.get(config.get("model_type"), WanModel)(**config, operations=comfy.ops.manual_cast)
    override = {"transformer": {key: config[key] for key in ("num_heads", "text_dim")}}
    save_file(random_weights(model, seed), path, {"config": json.dumps(override)})


def save_lora(path):
    generator = torch.Generator().manual_seed(0)
    weights = {
        f"diffusion_model.blocks.{layer}.cross_attn.{part}.lora_{side}.weight": 0.2
        * torch.randn(shape, generator=generator)
        for layer in range(LAYERS)
        for part in "qkv"
        for side, shape in (("down", (4, 48)), ("up", (48, 4)))
    }
    save_file(weights, path)


def save_vae(path):
    """A Wan 2.1 VAE for the stock VAELoader."""
    from comfy.ldm.wan.vae import WanVAE

    save_file(random_weights(WanVAE(dim=4, z_dim=16, temperal_downsample=[False, True, True])), path)


@with_weights
def vae_22():
    """The Wan 2.2 VAE, whose width the stock loader does not read from the file."""
    import comfy.sd
    from comfy.ldm.wan import vae2_2

    small = vae2_2.WanVAE(dim=8, dec_dim=8, z_dim=48, temperal_downsample=[False, True, True])
    with mock.patch.object(vae2_2, "WanVAE", lambda **_: small):
        return comfy.sd.VAE(sd=random_weights(small))


def _sentencepiece():
    """T5's real pieces, with some Chinese and byte fallback as in UMT5, whose own model is in its weights."""
    import comfy.text_encoders.t5
    from sentencepiece import sentencepiece_model_pb2

    source = Path(comfy.text_encoders.t5.__file__).with_name("t5_tokenizer") / "tokenizer.json"
    vocabulary = json.loads(source.read_text(encoding="utf-8"))["model"]["vocab"][3:32000]
    model = sentencepiece_model_pb2.ModelProto()
    kind = model.SentencePiece
    for piece, type_ in (("<pad>", kind.CONTROL), ("</s>", kind.CONTROL), ("<unk>", kind.UNKNOWN)):
        model.pieces.add(piece=piece, type=type_)
    for piece, score in [*vocabulary, *((word, -9.0) for word in CHINESE)]:
        model.pieces.add(piece=piece, score=score)
    for byte in range(256):
        model.pieces.add(piece=f"<0x{byte:02X}>", type=kind.BYTE)
    model.trainer_spec.byte_fallback = True
    model.trainer_spec.unk_id = 2
    model.normalizer_spec.name = "identity"
    return torch.frombuffer(bytearray(model.SerializeToString()), dtype=torch.uint8)


@functools.cache
@with_weights
def text_encoder(kind="wan", width=TEXT_WIDTH):
    """The real CLIP object around a one-layer T5. `kind` is CLIPLoader's type, such as wan or cogvideox."""
    import comfy.ops
    import comfy.sd
    from comfy.text_encoders.t5 import T5 as Encoder

    sizes = T5 | {"d_model": width}
    config = sizes | {"dense_act_fn": "gelu_pytorch_tanh", "is_gated_act": True, "model_type": "umt5"}
    weights = random_weights(Encoder(config, torch.float32, "cpu", comfy.ops.manual_cast))
    weights["shared.weight"] *= width**0.5
    # ComfyUI recognises T5-XXL by this tensor.
    weights["encoder.block.23.layer.1.DenseReluDense.wi_1.weight"] = torch.zeros(10240, 1)
    if kind == "wan":
        weights["spiece_model"] = _sentencepiece()
    return comfy.sd.load_text_encoder_state_dicts(
        [weights],
        clip_type=comfy.sd.CLIPType[kind.upper()],
        model_options={"umt5xxl_model_config": sizes, "t5xxl_model_config": sizes},
    )


@with_weights
def write_all(models):
    """Fill ComfyUI's models folder: tiny_<kind>, tiny_vae and tiny_lora, all .safetensors."""
    for folder in ("diffusion_models", "vae", "loras"):
        (models / folder).mkdir(parents=True, exist_ok=True)
    for seed, (name, config) in enumerate(WANS.items()):
        save_wan(models / "diffusion_models" / f"tiny_{name}.safetensors", seed, **config)
    save_vae(models / "vae" / "tiny_vae.safetensors")
    save_lora(models / "loras" / "tiny_lora.safetensors")
