"""What a host tells the user after sampling. Every warning is worded here, so both hosts give the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from .base import BaseSteering

OFF = "off, so not steered: guidance (rho), strength (eta) or steps (n_tsg) is 0"


@dataclass(frozen=True)
class Outcome:
    summary: str
    warn: bool = False  # the summary says that the clip was not steered as asked


def rounding_warning(cause: str) -> str:
    return (
        f"{cause} rounds the two conditional passes differently, and cfg+tsg amplifies that along with "
        "the steering. Set the mode to planned, which subtracts no passes, or do without it"
    )


def outcome_of(steering: BaseSteering, steps: int, warnings: Sequence[str] = ()) -> Outcome:
    """`steps` counts the steered steps of these clips, an earlier sampler's included."""
    settings = steering.settings
    if not steps:
        window = f"{settings.n_tsg} steps" if settings.n_tsg else f"{settings.share:.0%} of the schedule"
        return Outcome(
            f"no step was steered: this sampler starts after the guided window, the first {window}. Give TSG "
            "to the first sampler's model too. With denoise below 1, set n_tsg to a number of steps.",
            warn=True,
        )
    summary = steering.summary(steps)
    if steps > steering.steps:
        summary += f" ({steering.steps} of those steps in this sampler)"
    warn = steering.all_zero or bool(warnings)
    return Outcome("; ".join([summary, settings.describe(), *dict.fromkeys(warnings)]), warn)
