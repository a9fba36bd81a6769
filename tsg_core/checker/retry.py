"""Samples, checks and tries new seeds until a spec holds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..errors import TSGError
from .report import VERSION, Report

Video = TypeVar("Video")


@dataclass(frozen=True)
class Attempt(Generic[Video]):
    video: Video
    report: Report
    seed: int | None = None
    index: int = 0  # its place in a batch


def retry(
    make: Callable[[int], Video], judge: Callable[[Video], Report], seeds: Iterable[int]
) -> list[Attempt[Video]]:
    """Every attempt, up to the first that satisfies the spec or the last seed."""
    attempts = []
    for seed in seeds:
        video = make(seed)
        attempts.append(Attempt(video, judge(video), seed))
        if attempts[-1].report.satisfied:
            break
    return attempts


def best(attempts: Sequence[Attempt[Video]]) -> Attempt[Video]:
    """The highest score, and the earliest of equals. A satisfied clip outscores every other."""
    if not attempts:
        raise TSGError("There is no clip to choose from. Make at least one attempt.")
    return max(attempts, key=lambda attempt: attempt.report.score)


def attempts_to_dict(attempts: Sequence[Attempt[Video]]) -> dict[str, Any]:
    chosen = best(attempts)
    return {
        "version": VERSION,
        "satisfied": chosen.report.satisfied,
        "best": next(place for place, attempt in enumerate(attempts) if attempt is chosen),
        "attempts": [{"seed": a.seed, "index": a.index, "report": a.report.to_dict()} for a in attempts],
    }
