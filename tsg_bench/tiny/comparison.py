"""CFG against TSG at the paper's settings on five templates, with the negated gradient as a control."""

from typing import Any

from tsg_core.steering.settings import Settings
from tsg_core.testbed.cases import CASES
from tsg_core.testbed.sampling import TinyModel

from ..arms import CFG, Arm
from ..baselines import negated_gradient
from ..runner import Journal
from ..trials import METRICS, describe_gain, percent_table
from .sampling import RuleArm, run_arms

FIVE_CASES = [CASES[template] for template in ("2st", "oe2", "exr", "tst", "afs")]
ARMS = [
    CFG,
    Arm("tsg", "TSG", Settings()),
    RuleArm("negated", "Negated gradient", Settings(), rule=negated_gradient),
]


def measure(model: TinyModel, seed: int, count: int, journal: Journal) -> dict[str, Any]:
    outcomes = run_arms(model, ARMS, FIVE_CASES, seed, count, journal=journal)
    endings = [verdict["ending"] for verdict in outcomes["tsg"].cases["afs"] if verdict["satisfied"]]
    return {
        **{arm: outcome.summary() for arm, outcome in outcomes.items()},
        "gain": outcomes["tsg"].against(outcomes["cfg"], "satisfied"),
        "endings": {
            colour: sum(colour in ending for ending in endings) for colour in CASES["afs"].grid.concepts[1:]
        },
    }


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
