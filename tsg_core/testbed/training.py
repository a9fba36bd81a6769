"""Seeded training of a tiny model. The same seed gives the same weights on the same hardware."""

import copy
from collections.abc import Callable
from random import Random

import torch
from torch import Tensor, nn

from .architectures import CLASSES, CONFIGS, TEXT_WIDTH, VelocityLoss, flow_loss
from .checkpoint import Checkpoint
from .data import random_scene
from .muon import Muon
from .words import PAD, VOCABULARY, tokenize

LEARNING_RATE = 3e-3
WARM_UP = 50
AVERAGE_DECAY = 0.99


def train(
    architecture: str,
    *,
    seed: int,
    steps: int,
    batch: int,
    device: str | torch.device = "cpu",
    on_step: Callable[[float], None] = lambda loss: None,
) -> Checkpoint:
    """Train from scratch, and return the moving average of the weights."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**64)
        transformer = CLASSES[architecture](**CONFIGS[architecture])
        words = nn.Embedding(len(VOCABULARY), TEXT_WIDTH, padding_idx=PAD)
    model = nn.ModuleList([transformer, words]).to(device)
    average = copy.deepcopy(model).requires_grad_(False)
    optimizers = _optimizers(model)
    objective = flow_loss if architecture == "wan" else VelocityLoss()
    rng, generator = Random(seed), torch.Generator().manual_seed(seed % 2**64)
    for step in range(steps):
        clips, tokens, noise, level = (part.to(device) for part in _batch(rng, generator, batch))
        loss = objective(transformer, clips, words(tokens), noise, level)
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = _learning_rate(step, steps)
            optimizer.step()
        with torch.no_grad():
            share = max(1 - AVERAGE_DECAY, 1 / (step + 1))
            torch._foreach_lerp_(list(average.parameters()), list(model.parameters()), share)
        on_step(loss.item())
    record = {"seed": seed, "steps": steps, "batch": batch, "device": torch.device(device).type}
    weights, table = (part.state_dict() for part in average.cpu())
    return Checkpoint(architecture, CONFIGS[architecture], weights, table["weight"], record)


def _batch(rng: Random, generator: torch.Generator, size: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    scenes = [random_scene(rng) for _ in range(size)]
    clips = torch.stack([scene.render() for scene in scenes])
    tokens = torch.tensor([tokenize(scene.caption) for scene in scenes])
    return clips, tokens, torch.randn(clips.shape, generator=generator), torch.rand(size, generator=generator)


def _optimizers(model: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the blocks' matrices and AdamW for the rest."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in model.named_parameters():
        (matrices if "blocks." in name and parameter.ndim == 2 else others).append(parameter)
    return [Muon(matrices), torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0, fused=True)]


def _learning_rate(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall over the last 40%."""
    return LEARNING_RATE * min((step + 1) / WARM_UP, 1.0, (steps - step) / (0.4 * steps))
