"""The testbed's model, cases and pixel rule, in the form that the runner takes."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from tsg_core.checker.rule import RuleLabeller
from tsg_core.media.read import read_clip
from tsg_core.pipelines.generation import Clip, Noise
from tsg_core.steering.settings import Settings
from tsg_core.testbed import cases, pixels, sampling, world

from ..cases.built_in import FIRST_SEED, Case
from .judges import SpecJudge
from .plan import Task
from .profiling import hardware
from .records import Verdict

SEEDS = 20  # for each category, as the benchmark has prompts


def tiny_cases() -> list[Case]:
    """The testbed has one prompt for each category, so its cases differ by seed."""
    repeated = [case for case in cases.CASES.values() for _ in range(SEEDS)]
    return [
        Case(f"{case.id}-{number:03}", case.id, case.prompt, case.spec, FIRST_SEED + number)
        for number, case in enumerate(repeated, 1)
    ]


class TinySampler:
    """It is small enough to stay loaded, so it is its own `Model`."""

    def __init__(self, checkpoint: str, device: torch.device, steps: int, cfg: float | None = None) -> None:
        self._model = sampling.TinyModel(checkpoint, device)
        self.device = device
        self.hardware = hardware(device)
        weights = hashlib.sha256(safetensors.torch.save(dict(self._model.checkpoint.transformer)))
        self.sampling: dict[str, Any] = {
            "checkpoint": checkpoint,
            "weights": weights.hexdigest()[:12],
            "length": world.LENGTH,
            "fps": world.FPS,
            "steps": steps,
            "cfg": self._model.cfg if cfg is None else cfg,
        }

    def require_usable(self, settings: Settings) -> None:
        config = self._model.pipe.transformer.config
        settings.select_layers(config.num_layers)
        settings.select_heads(config.num_attention_heads)

    def load(self) -> "TinySampler":
        return self

    def noise(self, seed: int) -> Noise:
        # Its default samplers draw nothing after the start, so there is no generator state to replay.
        return Noise(sampling.noise([seed]), torch.zeros(0, dtype=torch.uint8))

    def generate(self, task: Task, noise: Noise) -> Clip:
        case, settings, steps = task.case, task.arm.settings, self.sampling["steps"]
        tiny_case = cases.Case(case.id, "", case.prompt, case.spec)
        steering = self._model.steering(tiny_case, settings) if settings else None
        cfg = self.sampling["cfg"] * task.arm.cfg_factor
        latents = self._model.sample(case.prompt, noise.latents, steering, cfg, steps)[0]
        frames = world.decode(latents, scale=16).mul(255).round().to(torch.uint8)
        return Clip(frames, world.FPS, steering.summary() if steering else "")


@dataclass(frozen=True)
class PixelJudge:
    """Judges the 13 frames that the model draws, as the other testbed benchmarks do."""

    name: str = "pixel rule"

    def verdict(self, case: Case, video: Path) -> Verdict:
        clip = read_clip(video, world.FRAMES)
        verdict = SpecJudge(RuleLabeller(self.name, pixels.label_frames)).clip_verdict(case, clip)
        clean = pixels.frames_are_clean(np.stack([np.asarray(frame) for frame in clip.frames]))
        scores = {**verdict.scores, "clean": clean, "both": clean and verdict.scores["satisfied"]}
        return replace(verdict, scores=scores)
