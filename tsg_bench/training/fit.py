"""Seeded training of a tiny model. The same seed gives the same weights on the same hardware."""

from collections.abc import Callable
from functools import cache
from random import Random

import torch
from torch import Tensor, nn

from tsg_core.errors import TSGError
from tsg_core.testbed import t5
from tsg_core.testbed.architectures import RECIPES
from tsg_core.testbed.checkpoint import Checkpoint
from tsg_core.testbed.words import PAD, VOCABULARY, tokenize
from tsg_core.testbed.world import Scene

from .muon import Muon
from .objectives import CONFIGS, OBJECTIVES, TEXT_WIDTH
from .scenes import random_scene
from .sentences import sentence_caption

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
    encoder: bool = False,
) -> Checkpoint:
    """Train from scratch, and return the moving average of the weights.

    With `encoder`, a Wan reads sentences through the frozen T5, in place of a table of words.
    """
    recipe = RECIPES[architecture]
    if encoder and not recipe.takes_t5:
        raise TSGError("--t5 trains a Wan. Leave out --architecture, or --t5.")
    config = CONFIGS[architecture] | ({"text_dim": t5.WIDTH} if encoder else {})
    read = cache(t5.encode) if encoder else lambda caption: torch.tensor(tokenize(caption))
    caption = sentence_caption if encoder else None
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**64)
        transformer = recipe.transformer(**config)
        words = nn.Identity() if encoder else nn.Embedding(len(VOCABULARY), TEXT_WIDTH, padding_idx=PAD)
    model = nn.ModuleList([transformer, words]).to(device)
    objective = OBJECTIVES[architecture]()
    rng, generator = Random(seed), torch.Generator().manual_seed(seed % 2**64)

    def loss(step: int) -> Tensor:
        scenes = [random_scene(rng, caption) for _ in range(batch)]
        clips, text, noise, level = (part.to(device) for part in _batch(scenes, read, generator))
        return objective(transformer, clips, words(text), noise, level)

    fit(model, loss, steps, on_step)
    record = {"seed": seed, "steps": steps, "batch": batch, "device": torch.device(device).type}
    weights, table = (part.state_dict() for part in model.cpu())
    if encoder:
        return Checkpoint(architecture, config, weights, torch.empty(0), record, t5.NAME)
    return Checkpoint(architecture, config, weights, table["weight"], record)


def fit(
    model: nn.Module,
    loss_at: Callable[[int], Tensor],
    steps: int,
    on_step: Callable[[float], None],
    rate: float = LEARNING_RATE,
) -> None:
    """Lower the loss, and leave the moving average of the weights in the model."""
    weights: list[Tensor] = list(model.parameters())
    average = [weight.detach().clone() for weight in weights]
    optimizers = _optimizers(model)
    for step in range(steps):
        loss = loss_at(step)
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate * _share_of_rate(step, steps)
            optimizer.step()
        with torch.no_grad():
            torch._foreach_lerp_(average, weights, max(1 - AVERAGE_DECAY, 1 / (step + 1)))
        on_step(loss.item())
    with torch.no_grad():
        torch._foreach_copy_(weights, average)


def _batch(
    scenes: list[Scene], read: Callable[[str], Tensor], generator: torch.Generator
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    clips = torch.stack([scene.render() for scene in scenes])
    text = torch.stack([read(scene.caption) for scene in scenes])
    noise = torch.randn(clips.shape, generator=generator)
    return clips, text, noise, torch.rand(len(scenes), generator=generator)


def _optimizers(model: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the blocks' matrices and AdamW for the rest."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in model.named_parameters():
        (matrices if "blocks." in name and parameter.ndim == 2 else others).append(parameter)
    return [Muon(matrices), torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0, fused=True)]


def _share_of_rate(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall over the last 40%."""
    return min((step + 1) / WARM_UP, 1.0, (steps - step) / (0.4 * steps))
