"""Planned mode's time and memory in a ComfyUI graph, as ratios to the same graph without TSG.

The networks are ComfyUI's own at their real widths, with few layers and random weights. Every variant has the
same attention kernel and the same EasyCache.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import comfy.supported_models
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..students import loading, prompt_relay, world
from .meters import alone, interleave, peak_bytes

BEATS = "red box", "green box", "blue box"
SPEC = "\n".join(
    f"{span}: {words}" for span, words in zip(("0-1.5s", "1.5-3s", "3s-end"), BEATS, strict=True)
)
PROMPT = "light " * 140
STEPS = 6
# It skips the same three steps in every variant, whatever the random weights do.
CACHE = {"reuse_threshold": 1e9, "start_percent": 0.0, "end_percent": 0.75, "verbose": False}

Size = tuple[int, int]  # a latent frame's height and width


@dataclass(frozen=True)
class Setup:
    kind: str  # among comfy.supported_models
    config: dict[str, Any]
    toy: dict[str, Any]  # what --quick changes in it
    timing: dict[str, Any]
    channels: int
    real: Size
    small: Size  # what a CPU has time for, yet with too many keys for joint attention to copy them
    text_width: Callable[[dict[str, Any]], int]
    text_keys: int = 0
    sound: tuple[int, ...] = ()
    extras: dict[str, Any] = field(default_factory=dict)


SETUPS = {
    "Wan 14B": Setup(
        "WAN21_T2V",
        {"image_model": "wan2.1", "model_type": "t2v", "dim": 5120, "ffn_dim": 13824, "num_heads": 40},
        {"dim": 48, "ffn_dim": 32, "num_heads": 2},
        {"model": "wan", "length": 81, "fps": 16.0},
        *(16, (60, 104), (8, 12), lambda config: 4096, 512),
    ),
    "LTX-2.3": Setup(
        "LTXAV",
        {
            **{"image_model": "ltxav", "cross_attention_dim": 4096, "audio_cross_attention_dim": 2048},
            **{"rope_type": "split", "cross_attention_adaln": True, "apply_gated_attention": True},
            **{"caption_proj_before_connector": True, "caption_projection_first_linear": False},
            "connector_num_layers": 0,  # It runs before sampling.
        },
        {
            **{"num_attention_heads": 1, "cross_attention_dim": 128},
            **{"audio_num_attention_heads": 1, "audio_cross_attention_dim": 64},
        },
        {"model": "ltx", "length": 121, "fps": 25.0},
        *(128, (22, 40), (5, 8)),
        lambda config: config["cross_attention_dim"] + config["audio_cross_attention_dim"],
        *(1024, (8, 121, 16), {"frame_rate": 25.0}),
    ),
    "MiniMax H3": Setup(
        "MiniMaxH3",
        {"image_model": "minimax_h3", "hidden_size": 5376, "token_refiner_num_layers": 0},
        {"hidden_size": 32, "ffn_hidden_size": 32, "num_attention_heads": 1, "time_embed_dim": 32},
        {"model": "minimax-h3", "length": 124, "fps": 24.0},
        *(24, (48, 84), (8, 12), lambda config: config["hidden_size"], 0, (32, 2, 207)),
    ),
}


class _WithoutArithmetic(TorchDispatchMode):
    """Answers the slow operations with zeros, so that a CPU can follow a real clip's memory."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.ops.aten.linear.default:
            return args[0].new_zeros(*args[0].shape[:-1], len(args[1]))
        if func is torch.ops.aten.scaled_dot_product_attention.default:
            return args[0].new_zeros(args[0].transpose(1, 2).shape).transpose(1, 2)
        if func in (torch.ops.aten.rms_norm.default, torch.ops.aten.layer_norm.default):
            return torch.zeros_like(args[0])
        return func(*args, **(kwargs or {}))


class _Graphs:
    """One family's graph, with no steering, with planned mode and with Prompt Relay."""

    def __init__(
        self, host: Any, setup: Setup, device: torch.device, dtype: torch.dtype, quick: bool
    ) -> None:
        self._host, self._setup = host, setup
        config = (
            setup.config | (setup.toy if quick else {}) | {"num_layers": 2 if device.type == "cuda" else 1}
        )
        torch.manual_seed(0)
        model = loading.patcher(getattr(comfy.supported_models, setup.kind)(config), None, device, dtype)
        for name, tensor in model.model.diffusion_model.state_dict().items():
            tensor.normal_(mean=float("norm" in name), std=0.02)
        if device.type == "cpu":
            model = loading.on_pytorch_attention(model)
        self._model = host.one("EasyCache", model=model, **CACHE)
        table = torch.randn(len(world.VOCABULARY), setup.text_width(config))
        self._clip = loading.word_encoder(table, filled_to=setup.text_keys, **setup.extras)
        self._spec = host.one("TSGTemporalSpec", text=SPEC, **setup.timing)

    def variants(self, size: Size, steps: int) -> dict[str, Callable[[], object]]:
        one, setup, grid = self._host.one, self._setup, self._spec.grid()
        video = torch.zeros(1, setup.channels, grid.frames, *size)
        latent = loading.latent([video, *([torch.zeros(1, *setup.sound)] if setup.sound else [])])
        positive = one("TSGTextEncode", clip=self._clip, prompt=PROMPT, spec=self._spec)
        planned = one("TSGModelPatch", model=self._model, rho=1.0, eta=1.0, n_tsg=-1, mode="planned")
        graphs = {"plain": (self._model, positive), "planned": (planned, positive)}
        if setup.text_keys and prompt_relay.is_installed(self._host):  # It has no joint attention.
            graphs["prompt_relay"] = prompt_relay.encode(
                self._host, self._model, self._clip, video, PROMPT, self._spec
            )

        def sample(model: Any, conditioning: Any) -> None:
            one(
                "SamplerCustomAdvanced",
                noise=one("RandomNoise", noise_seed=0),
                guider=one("BasicGuider", model=model, conditioning=conditioning),
                sampler=one("KSamplerSelect", sampler_name="euler"),
                sigmas=one("BasicScheduler", model=model, scheduler="simple", steps=steps, denoise=1.0),
                latent_image={"samples": latent},
            )

        return {name: partial(sample, *graph) for name, graph in graphs.items()}


def measure(
    host: Any, device: torch.device, repeats: int, quick: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each family's time, then its memory, as cases of `tsg bench cost`."""
    on_cpu = device.type == "cpu"
    for name, setup in SETUPS.items():
        if not hasattr(comfy.supported_models, setup.kind):
            yield name, {"skipped": "this ComfyUI lacks the model"}
            continue
        graphs = _Graphs(host, setup, device, torch.float32 if on_cpu else torch.bfloat16, quick)
        for work in graphs.variants((2, 2), 1).values():  # The first run pays for imports.
            work()
        variants = graphs.variants(setup.small if on_cpu or quick else setup.real, STEPS)
        rounds = [dict(list(variants.items())[:: -1 if turn % 2 else 1]) for turn in range(repeats)]
        yield f"{name}, time", _case("seconds", interleave(rounds, alone, device))

        if on_cpu:
            graphs = _Graphs(host, setup, device, torch.bfloat16, quick)
        # The first step, which also measures attention, has the peak.
        with _WithoutArithmetic() if on_cpu else nullcontext():  # type: ignore[no-untyped-call]
            variants = graphs.variants(setup.small if quick else setup.real, 1)
            peaks = {variant: peak_bytes(work, device) for variant, work in variants.items()}
        yield f"{name}, memory", _case("peak_bytes", peaks)


def _case(unit: str, found: dict[str, Any]) -> dict[str, Any]:
    return {unit: found, "ratio": {name: value / found["plain"] for name, value in found.items()}}
