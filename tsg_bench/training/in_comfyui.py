"""Seeded training of the tiny LTX-2 and MiniMax H3, which are ComfyUI's own networks."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import comfy.model_management
import torch
from safetensors.torch import load_file, save

from tsg_core.files import write_whole

from .fit import fit
from .lessons import teach

VERSION = 1


def train_in_comfyui(
    build: Callable[[], Any],
    out: Path,
    seed: int,
    steps: int,
    batch: int,
    on_step: Callable[[float], None],
    teacher: Path | None = None,
    lesson: str | None = None,
) -> dict[str, Any]:
    """From scratch, or as a student of `teacher`. Returns the record that the file holds."""
    torch.manual_seed(seed)
    model, rng = build(), Random(seed)
    # ComfyUI's blocks overwrite tensors that the backward pass needs.
    copies = torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x)
    comfy.model_management.in_training = True
    try:
        with copies:
            if teacher and lesson:
                model.load_state_dict(load_file(teacher))
                teach(model, lesson, seed, steps, batch, on_step)
            else:
                fit(model, lambda step: model.loss(rng, batch, step / steps), steps, on_step)
    finally:
        comfy.model_management.in_training = False
    weights = {name: tensor.half() for name, tensor in model.state_dict().items()}
    record = {"seed": seed, "steps": steps, "batch": batch, "lesson": lesson}
    write_whole(out, save(weights, {"tsg_testbed": json.dumps({"version": VERSION, **record})}))
    return record
