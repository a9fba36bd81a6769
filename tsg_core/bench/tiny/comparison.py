"""CFG against TSG at the paper's settings on five templates, with the negated gradient as a control."""

from typing import Any

from torch import Tensor

from ...steering.settings import Settings
from ...testbed.baselines import negated_gradient
from ...testbed.cases import CASES, Case
from ...testbed.pixels import label_clips
from ...testbed.sampling import TinyModel
from ..arms import CFG, Arm
from .trials import METRICS, Outcomes, RuleArm, describe_gain, percent_table, sample_arms

FIVE_CASES = [CASES[template] for template in ("2st", "oe2", "exr", "tst", "afs")]
ARMS = [
    CFG,
    Arm("tsg", "TSG", Settings()),
    RuleArm("negated", "Negated gradient", Settings(), rule=negated_gradient),
]


def measure(model: TinyModel, seed: int, count: int) -> dict[str, Any]:
    clips = sample_arms(model, ARMS, FIVE_CASES, seed, count)
    outcomes = {arm: Outcomes.judge(FIVE_CASES, clips[arm]) for arm in clips}
    return {
        **{arm: outcome.summary() for arm, outcome in outcomes.items()},
        "gain": outcomes["tsg"].against(outcomes["cfg"], "satisfied"),
        "endings": endings(CASES["afs"], clips["tsg"]["afs"]),
    }


def endings(case: Case, clips: Tensor) -> dict[str, int]:
    """How many of the clips that satisfy an alternative-final-state case end on each of its two colours."""
    labels = label_clips(clips[case.satisfied(clips)])
    return {colour: int(labels[colour][:, -1].sum()) for colour in case.grid.spec.concepts[1:]}


def describe(result: dict[str, Any]) -> str:
    by_template = {
        case.title: [result[arm.name]["templates"][case.id]["satisfied"] for arm in ARMS]
        for case in FIVE_CASES
    }
    pooled = {f"All five: {metric}": [result[arm.name][metric] for arm in ARMS] for metric in METRICS}
    counts = " and ".join(f"{colour} ({count})" for colour, count in result["endings"].items())
    return (
        f"{percent_table([arm.title for arm in ARMS], by_template | pooled)}\n\n"
        f"Satisfied, TSG against CFG: {describe_gain(result['gain'])}.\n"
        f"With TSG, the either/or spec ended on {counts}."
    )
