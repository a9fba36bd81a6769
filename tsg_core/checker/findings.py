"""The three outcomes of a check, and what is found by ear or in the cutting."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["satisfied", "not satisfied", "cannot tell"]


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    order: tuple[Outcome, ...] = ("satisfied", "cannot tell", "not satisfied")
    return max(outcomes, key=order.index, default="satisfied")


@dataclass(frozen=True)
class Finding:
    """The verdict on one spoken line or one cut that a beat asks for."""

    kind: Literal["speech", "cut"]
    line: int
    beat: int
    outcome: Outcome
    words: str  # one sentence
    wanted: tuple[float, float]  # in seconds
    found: tuple[float, float] | None = None
