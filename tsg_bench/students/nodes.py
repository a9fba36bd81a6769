"""The nodes that bring a tiny distilled model into a graph."""

import importlib
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from tsg_core.logic.planner import Planner
from tsg_core.models import model_named
from tsg_core.testbed.world import COLOURS, SIZE, Scene

from . import loading

_SCALE = 4  # pixels of the video to one of the world's


def family_named(name: str) -> ModuleType:
    return importlib.import_module(f".{name}", __package__)


@dataclass(frozen=True)
class PictureVAE:
    """Each video frame shows the latent frame that holds it."""

    family: ModuleType

    def spacial_compression_encode(self) -> int:
        return int(_SCALE * SIZE // self.family.SHAPES[0][-1])

    def encode(self, pixels: Tensor) -> Tensor:
        frames = pixels[model_named(self.family.TIMING["model"]).frame_indices(len(pixels))].movedim(-1, 0)
        latents: Tensor = self.family.encode(torch.nn.functional.avg_pool2d(frames, _SCALE)[None] * 2 - 1)
        return latents

    def decode(self, latents: Tensor) -> Tensor:
        model = model_named(self.family.TIMING["model"])
        indices = model.frame_indices(length := model.video_length(latents.shape[2]))
        clips: Tensor = self.family.decode(latents)[:, :, [bisect_left(indices, at) for at in range(length)]]
        return (
            clips.clamp(-1, 1).repeat_interleave(_SCALE, -2).repeat_interleave(_SCALE, -1).movedim(1, -1) + 1
        ) / 2


def node_classes(host: Any) -> dict[str, type]:
    """`host.module` gives a module of the loaded pack."""

    @cache
    def load(family: str, recipe: str) -> tuple[Any, Any, PictureVAE]:
        own = family_named(family)
        model, clip = own.load(host, loading.WEIGHTS / f"{own.RECIPES[recipe].model}.safetensors")
        return loading.on_pytorch_attention(model), clip, PictureVAE(own)

    text = ("STRING",)
    inputs = {"family": text, "prompt": ("CONDITIONING",), "spec": ("TSG_SPEC",), "from_image": ("BOOLEAN",)}
    return {
        "StudentLoader": _node(load, {"family": text, "recipe": text}, ("MODEL", "CLIP", "VAE")),
        "StudentInputs": _node(_inputs, inputs, ("CONDITIONING", "LATENT")),
    }


def _node(run: Callable[..., Any], inputs: dict[str, Any], outputs: tuple[str, ...]) -> type:
    members = {"INPUT_TYPES": staticmethod(lambda: {"required": inputs}), "run": staticmethod(run)}
    return type("Student", (), {**members, "RETURN_TYPES": outputs, "FUNCTION": "run"})


def _inputs(family: str, prompt: Any, spec: Any, from_image: bool) -> tuple[Any, dict[str, Any]]:
    own = family_named(family)
    first = start_image(own, spec) if from_image else None
    return own.conditioned(prompt, first), empty_latent(own, 1, first, spec.clock().frames)


def start_image(family: ModuleType, spec: Any) -> Tensor:
    """The first frame of the spec's plan, as a latent."""
    plan = Planner(spec.grid()).options[0]
    shown = frozenset(name for name, row in plan.rows.items() if row[0] and name in COLOURS)
    first: Tensor = family.encode(Scene("", (shown,)).render()[None])
    return first


def empty_latent(family: ModuleType, clips: int, first: Tensor | None, frames: int = 0) -> dict[str, Any]:
    (channels, usual, *size), *sound = family.SHAPES
    streams = [torch.zeros(clips, *shape) for shape in ((channels, frames or usual, *size), *sound)]
    if first is None or not family.KEEPS_FIRST_FRAME:
        return {"samples": loading.latent(streams)}
    masks = [torch.ones_like(stream) for stream in streams]
    streams[0][:, :, :1], masks[0][:, :, :1] = first, 0
    return {"samples": loading.latent(streams), "noise_mask": loading.latent(masks)}
