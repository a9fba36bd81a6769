"""Samples the same noise unsteered and steered, through ComfyUI's nodes and ours, and judges the clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

import comfy.nested_tensor
import torch
from tqdm import tqdm

from tsg_core.bench.statistics import paired
from tsg_core.testbed.cases import CASES, Case
from tsg_core.testbed.pixels import clips_are_clean, label_clips

UNSTEERED = "unsteered"
SOUND_CASES = [
    Case("early", "A sound at the start", "a bell, a red light", "0-0.6s: bell"),
    Case("middle", "A sound in the middle", "a cyan box, a drum", "0.6-1.4s: drum"),
    Case("late", "A sound at the end", "a blue light, a bell", "1.4-2s: bell"),
    Case("two", "Two sounds", "a bell, a drum, a green light", "0-0.6s: drum\n1-1.6s: bell"),
    Case("both", "A sound and a picture", "a bell, a yellow box", "yellow leaves at 1s\n1-1.6s: bell"),
]
CASE_SETS = {"templates": list(CASES.values()), "sound": SOUND_CASES}


class Trial:
    """One trained model in one of its family's `RECIPES`. `host` calls ComfyUI's nodes."""

    def __init__(self, host: Any, family: ModuleType, weights: Path, recipe: str, eta: float = 1.0) -> None:
        self._eta = eta
        self._host, self._family, self._recipe = host, family, family.RECIPES[recipe]
        self._model, self._clip = family.load(weights)

    def verdicts(self, case: Case, mode: str, seed: int, count: int) -> Iterator[tuple[bool, bool]]:
        """Whether each clip is satisfied, and whether it is clean."""
        one, family = self._host.one, self._family
        spec = one("TSGTemporalSpec", text=case.spec, **family.TIMING)
        attached = one("TSGAttachSpec", clip=self._clip, spec=spec)
        positive, negative = family.conditioned(
            one("CLIPTextEncode", clip=attached, text=case.prompt),
            one("CLIPTextEncode", clip=self._clip, text=""),
        )
        model = self._model
        if mode != UNSTEERED:
            model = one("TSGModelPatch", model=model, rho=1.0, eta=self._eta, n_tsg=-1, mode=mode)
        guider = one("CFGGuider", model=model, positive=positive, negative=negative, cfg=self._recipe.cfg)
        rng, grid = Random(f"{seed} {case.id}"), spec.grid()
        for done in range(0, count, family.MOST_CLIPS):
            video, audio = self._sample(guider, rng, min(family.MOST_CLIPS, count - done))
            clips = family.decode(video)
            labels = label_clips(clips) | family.label_sound(audio)
            for clip, clean in enumerate(clips_are_clean(clips).tolist()):
                yield grid.holds({name: rows[clip].tolist() for name, rows in labels.items()}), clean

    def _sample(self, guider: Any, rng: Random, clips: int) -> Any:
        one, recipe = self._host.one, self._recipe
        empty = [torch.zeros(clips, *shape) for shape in self._family.SHAPES]
        latent = {"samples": comfy.nested_tensor.NestedTensor(empty)}
        for sigmas in recipe.stages:
            latent = one(
                "SamplerCustomAdvanced",
                noise=one("RandomNoise", noise_seed=rng.getrandbits(32)),
                guider=guider,
                sampler=one("KSamplerSelect", sampler_name=recipe.sampler),
                sigmas=torch.tensor(sigmas),
                latent_image=latent,
            )
        return latent["samples"].unbind()


def score(trial: Trial, cases: Sequence[Case], modes: Sequence[str], seed: int, count: int) -> dict[str, Any]:
    """Percentages for each mode, with the 95% interval of its gain in satisfied clips."""
    result: dict[str, Any] = {}
    baseline: list[bool] = []
    for mode in (UNSTEERED, *modes):
        found = {
            case.id: list(trial.verdicts(case, mode, seed, count))
            for case in tqdm(cases, mode, mininterval=30)
        }
        pooled = [verdict for verdicts in found.values() for verdict in verdicts]
        satisfied = [met for met, _ in pooled]
        baseline = baseline or satisfied
        gain = paired(baseline, satisfied)
        result[mode] = {
            "clips": len(pooled),
            "satisfied": _percent(satisfied),
            "both": _percent(list(map(all, pooled))),
            "gain": [round(100 * end, 1) for end in (gain.low, gain.high)],
            "cases": {case: _percent([met for met, _ in verdicts]) for case, verdicts in found.items()},
        }
    return result


def _percent(verdicts: Sequence[bool]) -> float:
    return round(100 * sum(verdicts) / len(verdicts), 1)
