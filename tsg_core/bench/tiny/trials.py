"""Samples several methods from the same noise on a tiny model, and compares their verdicts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from ...steering.modes import RuleMaker
from ...testbed.cases import Case
from ...testbed.pixels import clips_are_clean
from ...testbed.sampling import STEPS, TinyModel, noise
from ..arms import Arm
from ..statistics import paired, share

METRICS = ("satisfied", "clean", "both")
BATCH = 256

Clips = Mapping[str, Tensor]  # by case id


@dataclass(frozen=True)
class RuleArm(Arm):
    """An arm whose attention bias is not the paper's gradient."""

    rule: RuleMaker | None = None


@dataclass(frozen=True)
class Outcomes:
    """One arm's verdicts, by metric and then by case id, with one entry for each seed."""

    verdicts: Mapping[str, Mapping[str, Sequence[bool]]]

    @classmethod
    def judge(cls, cases: Iterable[Case], clips: Clips) -> "Outcomes":
        satisfied = {case.id: case.satisfied(clips[case.id]) for case in cases}
        clean = {case: clips_are_clean(clips[case]).tolist() for case in satisfied}
        both = {case: list(map(all, zip(satisfied[case], clean[case], strict=True))) for case in satisfied}
        return cls(dict(zip(METRICS, (satisfied, clean, both), strict=True)))

    def pooled(self, metric: str) -> list[bool]:
        return [verdict for verdicts in self.verdicts[metric].values() for verdict in verdicts]

    def summary(self) -> dict[str, Any]:
        """Each metric as a share of 1, with its 95% interval, and the same shares for each template."""
        shares = {metric: share(self.pooled(metric)) for metric in METRICS}
        return {
            **{metric: value.share for metric, value in shares.items()},
            "intervals": {metric: [value.low, value.high] for metric, value in shares.items()},
            "templates": {
                case: {metric: share(self.verdicts[metric][case]).share for metric in METRICS}
                for case in self.verdicts["both"]
            },
        }

    def against(self, baseline: "Outcomes", metric: str) -> dict[str, Any]:
        return asdict(paired(baseline.pooled(metric), self.pooled(metric)))


def case_noise(case: Case, seed: int, count: int) -> Tensor:
    """No two runs' seeds or cases share noise, and a larger count only adds clips."""
    rng = Random(f"{seed} {case.id}")
    return noise([rng.getrandbits(32) for _ in range(count)])


def sample_arms(
    model: TinyModel,
    arms: Sequence[Arm],
    cases: Sequence[Case],
    seed: int,
    count: int,
    steps: int = STEPS,
    cfg: float | None = None,
) -> dict[str, Clips]:
    """`count` clips of each case, by arm name."""
    starts = {case.id: case_noise(case, seed, count) for case in cases}
    clips: dict[str, dict[str, Tensor]] = {arm.name: {} for arm in arms}
    with tqdm(total=len(arms) * len(cases) * count, unit="clip", mininterval=1) as bar:
        for arm in arms:
            for case in cases:
                batches = [
                    _sample(model, arm, model.worded(case), start, steps, cfg)
                    for start in starts[case.id].split(BATCH)
                ]
                clips[arm.name][case.id] = torch.cat(batches)
                bar.update(count)
    return dict(clips)


def _sample(model: TinyModel, arm: Arm, case: Case, start: Tensor, steps: int, cfg: float | None) -> Tensor:
    rule = arm.rule if isinstance(arm, RuleArm) else None
    scale = (model.cfg if cfg is None else cfg) * arm.cfg_factor
    steering = None if arm.settings is None else model.steering(case, arm.settings, rule, scale)
    return model.sample(case.prompt, start, steering, scale, steps, even=steps < STEPS)


def percent_table(header: Collection[str], rows: Mapping[str, Sequence[float]]) -> str:
    """Shares as percentages, in aligned columns."""
    width = max(map(len, rows))
    cells = {"": list(header)} | {name: [f"{100 * value:.1f}" for value in row] for name, row in rows.items()}
    sizes = [max(len(title), 5) + 2 for title in header]
    return "\n".join(
        name.ljust(width) + "".join(cell.rjust(size) for cell, size in zip(row, sizes, strict=True))
        for name, row in cells.items()
    )


def describe_gain(gain: Mapping[str, float]) -> str:
    points = "{:+.1f} points (95% interval {:+.1f} to {:+.1f})"
    chance = f"p = {gain['p']:.2g}" if gain["p"] >= 0.001 else "p < 0.001"
    return points.format(*(100 * gain[key] for key in ("gain", "low", "high"))) + f", {chance}"
