"""Samples the same noise unsteered and steered, through ComfyUI's nodes and ours, and judges the clips."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from tsg_core.testbed.cases import CASES, PLAIN_CASES, Case
from tsg_core.testbed.world import SECONDS

from ..baselines import settings_of
from ..trials import ClipVerdict, judge_clips
from . import loading, prompt_relay
from .nodes import empty_latent, start_image

UNSTEERED, PROMPT_RELAY = "unsteered", "prompt-relay"
SOUND_CASES = [
    Case("early", "A sound at the start", "a bell, a red light", "0-0.6s: bell"),
    Case("middle", "A sound in the middle", "a cyan box, a drum", "0.6-1.4s: drum"),
    Case("late", "A sound at the end", "a blue light, a bell", "1.4-2s: bell"),
    Case("two", "Two sounds", "a bell, a drum, a green light", "0-0.6s: drum\n1-1.6s: bell"),
    Case("both", "A sound and a picture", "a bell, a yellow box", "yellow leaves at 1s\n1-1.6s: bell"),
]
CASE_SETS = {
    "all": [*CASES.values(), *PLAIN_CASES.values()],
    "templates": list(CASES.values()),
    "sound": SOUND_CASES,
}


def timed(case: Case) -> str:
    """The plain-word cases are written for the testbed's 3 s, and these clips may be shorter."""
    if case.id not in PLAIN_CASES:
        return case.spec
    return re.sub(r"([\d.]+)s\b", lambda time: f"{100 * float(time[1]) / SECONDS:.1f}%", case.spec)


@dataclass
class Trial:
    """One trained model in one of its family's `RECIPES`. `host` calls ComfyUI's nodes."""

    host: Any
    family: ModuleType
    recipe: str
    weights: Path | None = None
    eta: float = 1.0
    from_image: bool = False

    def __post_init__(self) -> None:
        self._recipe = self.family.RECIPES[self.recipe]
        packaged = loading.WEIGHTS / f"{self._recipe.model}.safetensors"
        model, self._clip = self.family.load(self.host, self.weights or packaged)
        self._model = loading.on_pytorch_attention(model)

    def verdicts(self, mode: str, case: Case, seed: int, count: int) -> list[ClipVerdict]:
        one, family = self.host.one, self.family
        spec = one("TSGTemporalSpec", text=timed(case), **family.TIMING)
        grid = spec.grid()
        first = start_image(family, spec) if self.from_image else None

        model = self._model
        positive = one("TSGTextEncode", clip=self._clip, prompt=case.prompt, spec=spec)
        if mode == PROMPT_RELAY:
            video = torch.zeros(1, *family.SHAPES[0])
            model, positive = prompt_relay.encode(self.host, model, self._clip, video, case.prompt, spec)
        elif mode != UNSTEERED:
            model = self.host.module("nodes.host.sampling.patch").with_tsg(
                model, settings_of(mode, eta=self.eta), None
            )
        negative = one("CLIPTextEncode", clip=self._clip, text="")
        prompts = {
            "positive": family.conditioned(positive, first),
            "negative": family.conditioned(negative, first),
        }
        guider = one("CFGGuider", model=model, cfg=self._recipe.cfg, **prompts)

        rng = Random(f"{seed} {case.id}")
        found = []
        for done in range(0, count, family.MOST_CLIPS):
            video, *sound = self._sample(guider, rng, min(family.MOST_CLIPS, count - done), first)
            found += judge_clips(grid, family.decode(video), family.label_sound(*sound))
        return found

    def _sample(self, guider: Any, rng: Random, clips: int, first: Tensor | None) -> Sequence[Tensor]:
        one, recipe = self.host.one, self._recipe
        latent = empty_latent(self.family, clips, first)
        for sigmas in recipe.stages:
            latent = one(
                "SamplerCustomAdvanced",
                noise=one("RandomNoise", noise_seed=rng.getrandbits(32)),
                guider=guider,
                sampler=one("KSamplerSelect", sampler_name=recipe.sampler),
                sigmas=torch.tensor(sigmas),
                latent_image=latent,
            )
        return latent["samples"].unbind() if self.family.SHAPES[1:] else [latent["samples"]]
