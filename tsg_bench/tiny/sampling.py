"""Samples several methods from the same noise on a tiny model, in diffusers' pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor

from tsg_core.steering.modes import RuleMaker
from tsg_core.testbed.cases import Case
from tsg_core.testbed.sampling import STEPS, TinyModel, noise

from ..arms import Arm
from ..runner import Journal
from ..trials import ClipVerdict, Outcomes, judge_clips, run_trials

BATCH = 256


@dataclass(frozen=True)
class RuleArm(Arm):
    """An arm whose attention bias is not the paper's gradient."""

    rule: RuleMaker | None = None


def case_noise(case: Case, seed: int, count: int) -> Tensor:
    """No two runs' seeds or cases share noise, and a larger count only adds clips."""
    rng = Random(f"{seed} {case.id}")
    return noise([rng.getrandbits(32) for _ in range(count)])


def run_arms(
    model: TinyModel,
    arms: Sequence[Arm],
    cases: Sequence[Case],
    seed: int,
    count: int,
    steps: int = STEPS,
    cfg: float | None = None,
    journal: Journal | None = None,
) -> dict[str, Outcomes]:
    """The verdicts on `count` clips of each case, by arm name."""
    named = {arm.name: arm for arm in arms}

    def judge(name: str, case: Case) -> list[ClipVerdict]:
        starts = case_noise(case, seed, count).split(BATCH)
        clips = [_sample(model, named[name], model.worded(case), start, steps, cfg) for start in starts]
        return judge_clips(case.grid, torch.cat(clips))

    return run_trials(named, cases, judge, journal)


def _sample(model: TinyModel, arm: Arm, case: Case, start: Tensor, steps: int, cfg: float | None) -> Tensor:
    rule = arm.rule if isinstance(arm, RuleArm) else None
    scale = (model.cfg if cfg is None else cfg) * arm.cfg_factor
    steering = None if arm.settings is None else model.steering(case, arm.settings, rule, scale)
    return model.sample(case.prompt, start, steering, scale, steps, even=steps < STEPS)
