"""The testbed's Wan and its students in ComfyUI's sampler, as Wan 2.2 5B takes a start image."""

from pathlib import Path
from typing import Any

import comfy.model_base
from torch import Tensor

from tsg_core.testbed import world as pictures
from tsg_core.testbed.architectures import FLOW_SHIFT
from tsg_core.testbed.checkpoint import load_checkpoint

from . import world

TIMING = {"length": pictures.LENGTH, "fps": float(pictures.FPS), "model": "wan"}
SHAPES = ((3, pictures.FRAMES, pictures.SIZE, pictures.SIZE),)
MOST_CLIPS = 16
KEEPS_FIRST_FRAME = True  # a start image lies in the latent, under a noise mask
RECIPES = {
    "cfg": world.Recipe("wan-image", 5.0, "euler", [world.schedule(20, FLOW_SHIFT)]),
    "guided": world.Recipe("wan-guided", 1.0, "euler", [world.schedule(20, FLOW_SHIFT)]),
    "template": world.Recipe("wan-4step", 1.0, "euler", [world.schedule(4, FLOW_SHIFT)]),
}


def load(host: Any, file: Path) -> tuple[Any, Any]:
    demo, checkpoint = host.module("nodes.host.models.demo"), load_checkpoint(file)
    model = demo.load_model(checkpoint)
    model.model.__class__ = comfy.model_base.WAN22
    return model, demo.load_clip(checkpoint)


def encode(clips: Tensor) -> Tensor:
    return clips


decode = encode


def conditioned(prompt: Any, first: Tensor | None) -> Any:
    return prompt


def label_sound() -> dict[str, Tensor]:
    return {}
