"""Further training that makes a tiny model more like those that people run.

Every lesson gives half of its clips their first frame, so a student samples from text or from an image.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import torch
from torch import Tensor, nn

from .fit import fit
from .flow import noised, per_clip, shifted

_LEARNING_RATE = 1e-3
_PATH_STEPS = 20
_USES_OF_A_PATH = 5.5  # 700 steps of 32 clips draw on 4,096 paths

Streams = list[Tensor]  # the video, [clips, channels, frames, height, width], and any sound


class FlowModel(nn.Module, ABC):
    """A tiny flow-matching model, as a lesson needs it."""

    cfg: float  # the scale at which it teaches
    shift: float  # of its noise schedule

    @abstractmethod
    def examples(self, rng: Random, clips: int) -> tuple[list[str], Streams]:
        """Random captions, and a clean clip for each."""

    @abstractmethod
    def velocity(self, noisy: Streams, sigma: Tensor, captions: list[str], first: Tensor | None) -> Streams:
        """Noise minus clip, as predicted. `first` is each clip's clean first frame, if it is given one."""

    def levels(self, shares: Tensor) -> Tensor:
        return shifted(shares, self.shift)


def from_first_frame(
    predict: Callable[[Tensor, Tensor], Streams], video: Tensor, sigma: Tensor, first: Tensor
) -> Streams:
    """As Wan 2.2 5B and LTX-2 take a start image: in the first frame's place, at noise level 0.

    `predict` gets that video, and its noise levels as [clips, frames].
    """
    levels = sigma[:, None] * (torch.arange(video.shape[2], device=sigma.device) > 0)
    seen, *heard = predict(torch.cat([first, video[:, :, 1:]], dim=2), levels)
    known = (video[:, :, :1] - first) / per_clip(sigma, video)
    return [torch.cat([known, seen[:, :, 1:]], dim=2), *heard]


@dataclass(frozen=True)
class _Batch:
    captions: list[str]
    first: Tensor | None
    noise: Streams
    clean: Streams
    path: list[tuple[float, Streams, Streams]]  # each step's noise level, input and guided prediction

    def on_the_line(self, sigma: Tensor) -> tuple[Tensor, Streams, Streams]:
        pairs = [noised(clean, sigma, noise) for clean, noise in zip(self.clean, self.noise, strict=True)]
        return sigma, [noisy for noisy, _ in pairs], [target for _, target in pairs]

    def on_the_path(self) -> tuple[Tensor, Streams, Streams]:
        """Each clip at a random step of its own."""
        steps = torch.randint(len(self.path), (len(self.captions),))
        levels, *parts = zip(*self.path, strict=True)
        noisy, guided = (
            [torch.stack(stream)[steps, torch.arange(len(steps))] for stream in zip(*part, strict=True)]
            for part in parts
        )
        return torch.tensor(levels)[steps], noisy, guided


def _from_data(model: FlowModel, rng: Random, clips: int) -> _Batch:
    captions, clean = model.examples(rng, clips)
    first = clean[0][:, :, :1] if rng.random() < 0.5 else None
    return _Batch(captions, first, list(map(torch.randn_like, clean)), clean, [])


@torch.no_grad()
def _from_teacher(teacher: FlowModel, given: _Batch) -> _Batch:
    """The same captions and noise, with the clips that the teacher samples from them by Euler's method."""
    streams, path, clips = given.noise, [], len(given.captions)
    for sigma, after in pairwise(teacher.levels(torch.linspace(1, 0, _PATH_STEPS + 1)).tolist()):
        uncond, cond = (
            teacher.velocity(streams, torch.full((clips,), sigma), captions, given.first)
            for captions in ([""] * clips, given.captions)
        )
        guided = [torch.lerp(u, c, teacher.cfg) for u, c in zip(uncond, cond, strict=True)]
        path.append((sigma, streams, guided))
        streams = [x + (after - sigma) * v for x, v in zip(streams, guided, strict=True)]
    return _Batch(given.captions, given.first, given.noise, streams, path)


def teach(
    model: FlowModel, lesson: str, seed: int, steps: int, clips: int, on_step: Callable[[float], None]
) -> None:
    """Turn the model into its own student, in place.

    The lesson `images` keeps the objective, `guidance` teaches the teacher's CFG prediction, as MiniMax H3
    learnt, and `steps` the straight line from the noise to the teacher's clip, as a 4-step model learnt.
    """
    rng = Random(seed)
    taught: list[_Batch] = []

    def loss(step: int) -> Tensor:
        batch = rng.choice(taught) if taught else _from_data(model, rng, clips)
        sigma, noisy, targets = (
            batch.on_the_path()
            if lesson == "guidance"
            else batch.on_the_line(model.levels(1 - torch.rand(clips)))
        )
        predicted = model.velocity(noisy, sigma, batch.captions, batch.first)
        seen, *heard = map(nn.functional.mse_loss, predicted, targets)
        return seen + 0.3 * sum(heard)

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**64)
        if lesson != "images":
            batches = range(math.ceil(steps / _USES_OF_A_PATH))
            taught += [_from_teacher(model, _from_data(model, rng, clips)) for _ in batches]
        fit(model, loss, steps, on_step, _LEARNING_RATE)
