"""The testbed's world with a soundtrack: a bell and a drum, which are heard and never seen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor

from tsg_core.testbed import words, world

from ..training import scenes as data
from ..training.flow import shifted

SOUNDS = ("bell", "drum")
START = "<bos>"
VOCABULARY = (*words.VOCABULARY, START, *SOUNDS)
SOUND_CHANNELS = 4  # of the audio latent, for each sound
SOUND_COUNTS = (0, 0, 1, 1, 2)


@dataclass(frozen=True)
class Scene:
    words: list[str]
    clip: Tensor  # [3, 13, 8, 8]
    heard: Tensor  # bool [sounds, 13]


@dataclass(frozen=True)
class Recipe:
    """A packaged model, and the way to sample it."""

    model: str
    cfg: float
    sampler: str
    stages: Sequence[Sequence[float]]  # each sampler's sigmas


def known_words(prompt: str) -> list[str]:
    return [word for word in re.findall(r"\w+", prompt.casefold()) if word in VOCABULARY]


def random_scene(rng: Random, sound: bool) -> Scene:
    """Each named sound plays once, at a time that has nothing to do with the picture."""
    scene = data.random_scene(rng)
    caption = known_words(scene.caption)
    heard = torch.zeros(len(SOUNDS), world.FRAMES, dtype=torch.bool)
    for name in rng.sample(SOUNDS, rng.choice(SOUND_COUNTS) if sound else 0):
        length = rng.randint(2, 7)
        first = rng.randint(0, world.FRAMES - length)
        heard[SOUNDS.index(name), first : first + length] = True
        if scene.caption:
            caption.insert(rng.randint(0, len(caption)), name)
    return Scene(caption, scene.render(), heard)


def schedule(steps: int, shift: float) -> list[float]:
    return shifted(torch.linspace(1, 0, steps + 1), shift).tolist()
