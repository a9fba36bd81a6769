"""The methods that the paper's experiments compare (appendix E.4), planned mode and its baselines."""

from dataclasses import dataclass, replace

from tsg_core.errors import TSGError
from tsg_core.steering.settings import Settings

from .baselines import Baseline
from .cases.built_in import require_file_name

EXPERIMENTS = ("main", "sweep", "ablations", "planned")
SUBSET = 25  # cases in the sweep and the ablations
RHOS = (1.0, 2.0, 3.0, 4.0, 5.0)


@dataclass(frozen=True)
class Arm:
    name: str
    title: str
    settings: Settings | None = None  # None is plain CFG
    cfg_factor: float = 1.0

    def __post_init__(self) -> None:
        require_file_name(self.name, "method name")

    @property
    def rho(self) -> float:
        return self.settings.rho if self.settings else 0.0


CFG = Arm("cfg", "CFG")
PLANNED = Arm("planned", "Planned", Settings(mode="planned"))
SIGNED = Arm("signed", "+2 where wanted, -2 where not", Baseline(mode="signed"))
RELAYS = (
    Arm("relay", "Prompt Relay, published formula", Baseline(mode="relay")),
    Arm("relay-hard", "Prompt Relay, hard mask", Baseline(mode="relay-hard")),
)


def experiment_arms(settings: Settings, steps: int) -> dict[str, list[Arm]]:
    """Each experiment's arms, with CFG first. An arm that two experiments share is sampled once."""
    if settings.planned:
        raise TSGError(
            "--mode sets the paper's arms. Planned mode has an arm of its own: use --experiments planned."
        )
    tsg = Arm("tsg", "CFG + TSG" if settings.paired else "Direct TSG", settings)
    direct = replace(settings, mode="direct")
    sweep = [Arm(f"rho-{rho:g}", f"rho {rho:g}", replace(settings, rho=rho)) for rho in RHOS]
    return {
        "main": [CFG, tsg],
        "sweep": [CFG, *(tsg if arm.settings == settings else arm for arm in sweep)],
        "ablations": [
            CFG,
            Arm("cfg-2x", "CFG at twice the scale", cfg_factor=2.0),
            Arm("tsg-only", "TSG only", replace(direct, n_tsg=steps)),
            Arm("tsg-then-cfg", "TSG, then CFG", direct),
            tsg,
        ],
        "planned": [CFG, tsg, PLANNED, *RELAYS, SIGNED],
    }
