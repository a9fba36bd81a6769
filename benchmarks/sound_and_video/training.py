"""Seeded training, by the recipe of `tsg train`."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import comfy.model_management
import torch
from safetensors.torch import load_file, save
from tqdm import tqdm

from tsg_core.files import write_whole
from tsg_core.testbed.students import teach
from tsg_core.testbed.training import fit

VERSION = 1


def train(
    build: Callable[[], Any],
    out: Path,
    seed: int,
    steps: int,
    batch: int,
    teacher: Path | None = None,
    lesson: str | None = None,
) -> None:
    """From scratch, or as a student of `teacher`."""
    torch.manual_seed(seed)
    model, rng = build(), Random(seed)

    def on_step(value: float) -> None:
        bar.set_postfix(loss=value, refresh=False)
        bar.update()

    # ComfyUI's blocks overwrite tensors that the backward pass needs.
    copies = torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x)
    comfy.model_management.in_training = True
    try:
        with copies, tqdm(total=steps, unit="step", mininterval=10) as bar:
            if lesson:
                model.load_state_dict(load_file(teacher))
                teach(model, lesson, seed, steps, batch, on_step)
            else:
                fit(model, lambda step: model.loss(rng, batch, step / steps), steps, on_step)
    finally:
        comfy.model_management.in_training = False
    weights = {name: tensor.half() for name, tensor in model.state_dict().items()}
    header = {"version": VERSION, "seed": seed, "steps": steps, "batch": batch, "lesson": lesson}
    write_whole(out, save(weights, {"tsg_testbed": json.dumps(header)}))
