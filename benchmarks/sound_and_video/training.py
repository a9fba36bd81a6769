"""Seeded training, by the recipe of `tsg train`."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import comfy.model_management
import torch
from safetensors.torch import save_file
from tqdm import trange

from tsg_core.testbed.training import AVERAGE_DECAY, _learning_rate, _optimizers

VERSION = 1


def train(build: Callable[[], Any], out: Path, seed: int, steps: int, batch: int) -> None:
    """Train from scratch, and write the moving average of the weights."""
    torch.manual_seed(seed)
    comfy.model_management.in_training = True
    model, rng = build(), Random(seed)
    average = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    optimizers = _optimizers(model)
    for step in (bar := trange(steps, mininterval=10)):
        # ComfyUI's blocks overwrite tensors that the backward pass needs.
        with torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x):
            loss = model.loss(rng, batch, step / steps)
        model.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = _learning_rate(step, steps)
            optimizer.step()
        with torch.no_grad():
            share = max(1 - AVERAGE_DECAY, 1 / (step + 1))
            torch._foreach_lerp_(list(average.values()), list(model.state_dict().values()), share)
        bar.set_postfix(loss=loss.item(), refresh=False)
    weights = {name: tensor.half() for name, tensor in average.items()}
    header = {"version": VERSION, "seed": seed, "steps": steps, "batch": batch}
    save_file(weights, out, {"tsg_testbed": json.dumps(header)})
