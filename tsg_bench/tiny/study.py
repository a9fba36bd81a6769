"""Every method on a tiny model: the paper's arms, fixed schedules, planned mode and Prompt Relay."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tsg_core.errors import TSGError
from tsg_core.steering.presets import TESTBED_TUNED, steering_preset
from tsg_core.steering.settings import Settings
from tsg_core.testbed.cases import CASES, PLAIN_CASES
from tsg_core.testbed.sampling import STEPS

from ..arms import PLANNED, RELAYS, Arm, experiment_arms
from ..baselines import fixed_schedule
from ..trials import Outcomes
from .sampling import RuleArm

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


def study_pairs(outcomes: Mapping[str, Outcomes]) -> list[tuple[str, str]]:
    """Each method with its baseline. The best baseline is picked on these clips, which favours it."""

    def best(arms: Sequence[Arm]) -> str:
        names = [arm.name for arm in arms if arm.name in outcomes]
        return max(names, key=lambda name: sum(outcomes[name].pooled("both")), default="")

    return [
        ("tsg", "cfg"),
        (PRESET.name, "tsg"),
        (PRESET.name, best(FIXED)),
        *zip((arm.name for arm in CAPPED), ("tsg", PRESET.name), strict=True),
        (PLANNED.name, "tsg"),
        (PLANNED.name, best(RELAYS)),
    ]
