"""What is known about one clip of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

MAKING = "making"
RATING = "rating quality"


def judging(judge: str) -> str:
    return f"judging with {judge}"


@dataclass(frozen=True)
class Made:
    noise: str  # SHA-256 of the initial latents and the generator's state
    video: str  # SHA-256 of the file
    seconds: float
    peak_bytes: int | None  # None without CUDA
    hardware: str
    software: str
    steering: str


@dataclass(frozen=True)
class Verdict:
    scores: Mapping[str, bool | float]  # by metric; "satisfied" is always among them
    labels: Mapping[str, str]  # for each concept and sampled frame: 1 present, 0 absent, ? unclear
    reasons: tuple[str, ...] = ()  # why it is not satisfied
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Failure:
    stage: str
    error: str


@dataclass(frozen=True)
class Record:
    made: Made | None = None
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)  # by judge
    quality: float | None = None
    failures: tuple[Failure, ...] = ()  # every attempt that failed, even if a later one worked
    unfinished: int = 0  # attempts in a row that began and never ended

    def error(self, judge: str) -> str | None:
        """Why there is no verdict, if an attempt to get one has failed."""
        if judge in self.verdicts:
            return None
        stage = judging(judge) if self.made else MAKING
        return next((f"{f.stage}: {f.error}" for f in reversed(self.failures) if f.stage == stage), None)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Record":
        verdicts = {
            judge: Verdict(dict(v["scores"]), dict(v["labels"]), tuple(v["reasons"]), tuple(v["warnings"]))
            for judge, v in data["verdicts"].items()
        }
        failures = tuple(Failure(**failure) for failure in data["failures"])
        made = data["made"] and Made(**data["made"])
        return cls(made, verdicts, data["quality"], failures, int(data["unfinished"]))
