"""The cost of one steered attention layer, at the shapes of the real models."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from tsg_core.language.spec import Spec
from tsg_core.steering.base import BaseSteering
from tsg_core.steering.binding import Binding
from tsg_core.steering.planned import PlannedSteering
from tsg_core.steering.run import Steering
from tsg_core.steering.settings import Settings

from ..explicit import ExplicitSteering
from .meters import Work, alone, interleave, peak_bytes, queued

SPEC = "yellow then red then green"
BINDING = Binding({"yellow": (3,), "red": (6, 11), "green": (8, 13, 14)})


@dataclass(frozen=True)
class Shape:
    frames: int
    positions: int
    heads: int
    dim: int
    text_keys: int
    joint: bool = False


CROSS = {
    "wan2.1-1.3b": Shape(21, 30 * 52, 12, 128, 512),
    "wan2.2-5b": Shape(31, 22 * 40, 24, 128, 512),
    "wan2.2-a14b": Shape(21, 30 * 52, 40, 128, 512),
}
JOINT = {
    "cogvideox-2b": Shape(13, 30 * 45, 30, 64, 226, joint=True),
    "cogvideox-5b": Shape(13, 30 * 45, 48, 64, 226, joint=True),
}


def shapes(joint: bool, device: torch.device, quick: bool, paper: bool = True) -> Mapping[str, Shape]:
    chosen = JOINT if joint else CROSS
    if joint and device.type == "cpu":
        # One head takes a CPU a second, heads are independent, and the models differ only in their number.
        chosen = {"cogvideox": replace(JOINT["cogvideox-2b"], heads=2)}
    elif device.type == "cpu" and not paper:
        chosen = {name: replace(CROSS[name], heads=4) for name in ("wan2.1-1.3b", "wan2.2-5b")}
    return {name: replace(shape, positions=4, heads=2) if quick else shape for name, shape in chosen.items()}


def _inputs(
    shape: Shape, prompt_tokens: int, device: torch.device, dtype: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    queries = shape.frames * shape.positions + shape.text_keys * shape.joint
    keys = queries if shape.joint else shape.text_keys
    generator = torch.Generator(device).manual_seed(0)
    q, k, v = (
        torch.randn(1, tokens, shape.heads, shape.dim, generator=generator, device=device, dtype=dtype)
        for tokens in (queries, keys, keys)
    )
    if not shape.joint:
        k[:, prompt_tokens:], v[:, prompt_tokens:] = k[:, -1:].clone(), v[:, -1:].clone()
    return q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)


def _call(run: BaseSteering, shape: Shape, qkv: tuple[Tensor, Tensor, Tensor]) -> Work:
    return (
        partial(run.joint, 0, *qkv, text_keys=shape.text_keys) if shape.joint else partial(run.cross, 0, *qkv)
    )


def _ratios(seconds: Mapping[str, float]) -> dict[str, float]:
    return {name: time / seconds["plain"] for name, time in seconds.items()}


def measure_layer(
    shape: Shape,
    prompt_tokens: int,
    device: torch.device,
    dtype: torch.dtype,
    repeats: int,
    paper: bool = True,
) -> dict[str, Any]:
    """A whole steered layer, with its score and the report's record, against PyTorch's attention.

    Planned mode is timed at its dearest: in its first step, which also measures the traces.
    """
    qkv = _inputs(shape, prompt_tokens, device, dtype)
    grid = Spec.parse(SPEC).on_grid(shape.frames, 5)
    setup = (grid, BINDING, Settings(), 1)
    ours = Steering(*setup)
    variants: dict[str, Work] = {
        "plain": lambda: scaled_dot_product_attention(*qkv),
        "planned": _call(PlannedSteering(grid, BINDING, Settings(mode="planned"), 1), shape, qkv),
    }
    if paper:
        variants |= {"explicit": _call(ExplicitSteering(*setup), shape, qkv), "ours": _call(ours, shape, qkv)}
        variants["ours"]()  # compiles, and finds the padding
    if ours.used_triton:
        variants["ours_without_triton"] = _call(Steering(*setup, triton=False), shape, qkv)
    # On a CPU the explicit form takes longer than all else together, so it runs in the first round only.
    often = {name: work for name, work in variants.items() if device.type == "cuda" or name != "explicit"}
    peaks = {name: peak_bytes(work, device) for name, work in often.items()}  # doubles as the warm-up
    if device.type == "cuda":
        repeats *= 5
    seconds = interleave([variants, *[often] * (repeats - 1)], queued, device)
    result = {
        "shape": asdict(shape),
        "triton": ours.used_triton,
        "seconds": seconds,
        "ratio": _ratios(seconds),
    }
    if device.type == "cuda":
        result["ratio_on_idle_device"] = _ratios(interleave([variants] * repeats, alone, device))
    return result | {"peak_bytes": peaks}
