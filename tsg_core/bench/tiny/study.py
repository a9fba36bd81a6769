"""Every method on a tiny model: the paper's arms, fixed schedules, planned mode and Prompt Relay."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...errors import TSGError
from ...steering.presets import TESTBED_TUNED, steering_preset
from ...steering.settings import Settings
from ...testbed.baselines import fixed_schedule
from ...testbed.cases import CASES, PLAIN_CASES
from ...testbed.sampling import STEPS, TinyModel
from ..arms import PLANNED, RELAYS, Arm, experiment_arms
from .trials import METRICS, Outcomes, RuleArm, describe_gain, percent_table, sample_arms

PRESET = Arm("preset", f"TSG, preset {TESTBED_TUNED}", steering_preset(TESTBED_TUNED))
CAPPED = [
    Arm("capped", "TSG, cap 2", Settings(cap=2.0)),
    Arm(
        "preset-capped",
        f"TSG, preset {TESTBED_TUNED}, cap 2",
        replace(steering_preset(TESTBED_TUNED), cap=2.0),
    ),
]
CASE_SETS = {"all": CASES | PLAIN_CASES, "templates": CASES, "plain": PLAIN_CASES}
# The best fixed schedule of the search that found the preset.
_TUNED_SCHEDULE = Settings(rho=2.0, eta=4.0, n_tsg=4, clip_min=-4.0, clip_max=0.5)


def _fixed(name: str, title: str, settings: Settings) -> RuleArm:
    return RuleArm(f"fixed-{name}", f"Fixed schedule, {title}", settings, rule=fixed_schedule)


def _direct(bias: float) -> Settings:
    return Settings(mode="direct", eta=bias, clip_min=-bias, clip_max=bias)


FIXED = [
    *(_fixed(f"rho-{rho}", f"Eq. 1, rho {rho}", Settings(rho=rho)) for rho in (1, 2, 3)),
    *(_fixed(f"direct-{bias}", f"direct, bias {bias}", _direct(bias)) for bias in (1, 2, 4, 8)),
    _fixed("preset", "the preset's settings", steering_preset(TESTBED_TUNED)),
    _fixed("tuned", "its own tuned settings", _TUNED_SCHEDULE),
]


def study_arms(names: Sequence[str] = (), steps: int = STEPS) -> list[Arm]:
    """The named arms, or all of them."""
    papers = [arm for arms in experiment_arms(Settings(), steps).values() for arm in arms]
    arms = {arm.name: arm for arm in (*papers, *FIXED, PRESET, *CAPPED)}
    if unknown := [name for name in names if name not in arms]:
        raise TSGError(f"There is no method {unknown[0]!r}. Choose among: {' '.join(arms)}.")
    return [arm for name, arm in arms.items() if name in names or not names]


def measure(
    model: TinyModel,
    arms: Sequence[Arm],
    seed: int,
    count: int,
    case_set: str = "all",
    steps: int = STEPS,
    cfg: float | None = None,
) -> dict[str, Any]:
    cases = list(CASE_SETS[case_set].values())
    clips = sample_arms(model, arms, cases, seed, count, steps, cfg)
    outcomes = {arm: Outcomes.judge(cases, clips[arm]) for arm in clips}
    return {
        "methods": {arm.name: {"title": arm.title, **outcomes[arm.name].summary()} for arm in arms},
        "comparisons": comparisons(outcomes),
    }


def comparisons(outcomes: dict[str, Outcomes]) -> list[dict[str, Any]]:
    """Paired tests of satisfied-and-clean. The best baseline is picked on these clips, which favours it."""

    def best(arms: Sequence[Arm]) -> str:
        names = [arm.name for arm in arms if arm.name in outcomes]
        return max(names, key=lambda name: sum(outcomes[name].pooled("both")), default="")

    pairs = [
        ("tsg", "cfg"),
        (PRESET.name, "tsg"),
        (PRESET.name, best(FIXED)),
        *zip((arm.name for arm in CAPPED), ("tsg", PRESET.name), strict=True),
        (PLANNED.name, "tsg"),
        (PLANNED.name, best(RELAYS)),
    ]
    return [
        {"method": method, "baseline": baseline, **outcomes[method].against(outcomes[baseline], "both")}
        for method, baseline in pairs
        if method in outcomes and baseline in outcomes
    ]


def describe(result: dict[str, Any]) -> str:
    methods = result["methods"].values()
    cases = list(next(iter(methods))["templates"])
    overall = {method["title"]: [method[metric] for metric in METRICS] for method in methods}
    by_template = {
        method["title"]: [method["templates"][case]["both"] for case in cases] for method in methods
    }
    titles = {name: method["title"] for name, method in result["methods"].items()}
    gains = [
        f"{titles[pair['method']]} against {titles[pair['baseline']]}: {describe_gain(pair)}."
        for pair in result["comparisons"]
    ]
    parts = [
        percent_table(METRICS, overall),
        "Satisfied and clean at once:",
        percent_table(cases, by_template),
    ]
    return "\n\n".join([*parts, "\n".join(gains)]).rstrip()
