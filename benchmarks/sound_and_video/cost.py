"""Planned mode's CPU time against an unsteered run's, on one random layer with the real head size.

The real networks have 32 and 56 heads. Their linear layers, which steering leaves alone, weigh far more.
"""

import statistics
import time
from dataclasses import dataclass
from typing import Any

import comfy.nested_tensor
import comfy.supported_models
import torch
from comfy.ldm.modules.attention import attention_pytorch

from . import loading, ltx, minimax, world

SPEC = "red then green\ncyan appears between 2s and 3s"
PROMPT = "red green light, cyan box" + " light" * 145


@dataclass(frozen=True)
class Setup:
    config: Any
    timing: dict[str, Any]
    shapes: tuple[tuple[int, ...], ...]
    text_width: int
    recipe: world.Recipe
    extras: dict[str, Any]


_LTX_SIZES = {
    **{"num_layers": 1, "in_channels": 128, "audio_in_channels": 128},
    **{"num_attention_heads": 2, "attention_head_dim": 128, "cross_attention_dim": 256},
    **{"audio_attention_head_dim": 64, "audio_cross_attention_dim": 128},
    **{"connector_attention_head_dim": 128, "audio_connector_attention_head_dim": 64},
}
_MINIMAX_SIZES = {
    **{"num_layers": 1, "latents_dim": 24, "audio_latents_dim": 32, "rope_inv_freq_len": 16},
    **{"num_attention_heads": 1, "attention_head_dim": 128, "hidden_size": 128, "ffn_hidden_size": 344},
}
SETUPS = {
    # The template's first stage, 640 x 352.
    "ltx": Setup(
        comfy.supported_models.LTXAV({"image_model": "ltxav", **ltx.CONFIG, **_LTX_SIZES}),
        {"length": 121, "fps": 25.0},
        ((128, 16, 11, 20), (8, 121, 16)),
        256 + 128,
        world.Recipe(1.0, "euler", [ltx.DISTILLED]),
        {"unprocessed_ltxav_embeds": True},
    ),
    # 448 x 256
    "minimax-h3": Setup(
        comfy.supported_models.MiniMaxH3({"image_model": "minimax_h3", **minimax.CONFIG, **_MINIMAX_SIZES}),
        {"length": 124, "fps": 24.0},
        ((24, 37, 16, 28), (32, 2, 207)),
        minimax.CONFIG["text_dim"],
        minimax.RECIPES["template"],
        {},
    ),
}


def measure(host: Any, name: str, repeats: int) -> dict[str, Any]:
    """The median and range of the ratio, over pairs of runs in alternating order."""
    one, setup = host.one, SETUPS[name]
    torch.manual_seed(0)
    plain = loading.patcher(setup.config)
    # On a CPU, ComfyUI's default attention is slower than PyTorch's, which would flatter the steered run.
    plain.model_options["transformer_options"]["optimized_attention_override"] = (
        lambda kernel, *args, **keywords: attention_pytorch(*args, **keywords)
    )
    for tensor in plain.model.diffusion_model.state_dict().values():
        tensor.normal_(std=0.05)
    clip = loading.word_encoder(torch.randn(len(world.VOCABULARY), setup.text_width), **setup.extras)
    spec = one("TSGTemporalSpec", text=SPEC, model=name, **setup.timing)
    positive = one("TSGTextEncode", clip=clip, prompt=PROMPT, spec=spec)
    planned = one("TSGModelPatch", model=plain, rho=1.0, eta=1.0, n_tsg=-1, mode="planned")
    empty = comfy.nested_tensor.NestedTensor([torch.zeros(1, *shape) for shape in setup.shapes])

    def seconds(model: Any) -> float:
        start = time.process_time()
        one(
            "SamplerCustomAdvanced",
            noise=one("RandomNoise", noise_seed=0),
            guider=one("BasicGuider", model=model, conditioning=positive),
            sampler=one("KSamplerSelect", sampler_name=setup.recipe.sampler),
            sigmas=torch.tensor(setup.recipe.stages[0]),
            latent_image={"samples": empty},
        )
        return time.process_time() - start

    seconds(planned)  # The first run pays for imports.
    ratios = []
    for repeat in range(repeats):
        times = {model: seconds(model) for model in (plain, planned)[:: -1 if repeat % 2 else 1]}
        ratios.append(round(times[planned] / times[plain], 3))
    return {"planned_run": statistics.median(ratios), "ratios": ratios, "seconds": round(times[plain], 1)}
