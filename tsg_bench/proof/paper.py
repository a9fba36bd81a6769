"""The paper's figures for Wan 2.1 1.3B, to print beside a run's own."""

from dataclasses import dataclass

PROOF = "planned"  # the experiment that `tsg proof` runs


@dataclass(frozen=True)
class Published:
    satisfied: float | None  # percent of the 220 prompts (section 5)
    satisfied_subset: float  # percent of the 25 prompts of the ablations (section 6)
    time_ratio: float  # this and the memory are table 2's, for one object
    peak_gib: float


# By arm. The text gives no figure for CFG on all 220 prompts.
WAN_1_3B = {
    "cfg": Published(None, 16, 1.00, 30.48),
    "tsg": Published(31.4, 32, 1.56, 30.52),
}
