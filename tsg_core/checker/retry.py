"""Samples, checks and tries new seeds until a spec holds."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar, cast

from ..errors import TSGError
from ..media.clip import footage_of
from ..media.sound import Audio
from ..models.timed import TimedSpec
from .check import check
from .labels import Labeller, Progress
from .report import CANNOT_TELL, VERSION, Report, Treatment
from .speech.listener import Listener
from .video_qa.injection import Injection
from .video_qa.questions import Question

# The paper's last guided step. On the testbed it agrees with the final verdict better than any before it,
# and than the unguided steps that follow.
EARLY = 0.3
SEEDS = 2**64
SEED_STEP = 1_000_003  # so that a job's later seeds are not those of the jobs that are queued after it
_PREVIEW = "This seed was dropped at the early check. These frames are the model's prediction at that step."

Video = TypeVar("Video")
Look = Callable[[Video], None]


@dataclass(frozen=True)
class Attempt(Generic[Video]):
    video: Video
    report: Report
    seed: int | None = None
    index: int = 0  # its place in a batch
    dropped: bool = False  # at the early check: the report is of its preview, and there is no video


@dataclass(frozen=True)
class Judge:
    """The arguments of `check` that a search's clips share. A clip is its frames, at the spec's rate."""

    spec: TimedSpec
    labeller: Labeller
    samples: int = 0
    unclear: Treatment = CANNOT_TELL
    tolerance: float = 0.0
    questions: Sequence[Question] = ()
    injection: Injection | None = None
    listener: Listener | None = None
    picture_only: bool = False

    def __call__(
        self,
        frames: Any,
        progress: Progress | None = None,
        brief: bool = False,
        sound: Audio | None = None,
    ) -> Report:
        footage = footage_of(frames, self.spec.fps, sound=sound)
        return check(footage, **vars(self), brief=brief, progress=progress)


class Dropped(Exception):
    """Raised inside a sampler, to end a run whose preview fails."""


def next_seed(seed: int) -> int:
    return (seed + SEED_STEP) % SEEDS


def early_step(share: float, steps: int) -> int:
    """After how many steps the early check looks."""
    return math.ceil(round(share * steps, 6))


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


@dataclass
class Search(Generic[Video]):
    """`retry` in steps, for a host that owns the loop. It spends little on the seeds that fail.

    Until it is `done`, sample the next seed. Call `preview` on the way, if at all, and `add` at the end.
    """

    judge: Judge
    budget: int  # of seeds, dropped ones included
    attempts: list[Attempt[Video]] = field(default_factory=list)
    seeds: int = 0

    @property
    def leader(self) -> Attempt[Video] | None:
        return best(self.attempts) if any(not attempt.dropped for attempt in self.attempts) else None

    @property
    def done(self) -> bool:
        return self.seeds >= self.budget or any(attempt.report.satisfied for attempt in self.attempts)

    @property
    def may_drop(self) -> bool:
        """The last seed is finished whatever it looks like, if there would otherwise be no clip."""
        return self.seeds + 1 < self.budget or self.leader is not None

    def preview(self, seed: int, videos: Sequence[Video], progress: Progress | None = None) -> None:
        """Raises Dropped if no clip of a seed's batch is on course. All but the picture waits for its end."""
        reports, judge = [], replace(self.judge, questions=(), injection=None, picture_only=True)
        for video in videos:
            reports.append(judge(video, progress, brief=True))
            if reports[-1].outcome != "not satisfied":
                return
        for index, report in enumerate(reports):
            noted = replace(report, warnings=(_PREVIEW, *report.warnings), finish=None)
            self.attempts.append(Attempt(cast(Video, None), noted, seed, index, dropped=True))
        self.seeds += 1
        raise Dropped

    def add(
        self,
        seed: int,
        videos: Sequence[Video],
        progress: Progress | None = None,
        sounds: Sequence[Audio | None] = (),
    ) -> None:
        for index, video in enumerate(videos):
            report = self.judge(video, progress, brief=True, sound=sounds[index] if sounds else None)
            self.attempts.append(Attempt(video, report, seed, index))
        self.seeds += 1

    def attempt(self, seed: int, make: Callable[[int, Look[Video] | None], Video]) -> None:
        """One seed, for a caller that owns its sampler. `make` may show a preview to the function it gets."""
        look = (lambda video: self.preview(seed, [video])) if self.may_drop else None
        with suppress(Dropped):
            self.add(seed, [make(seed, look)])

    def result(self) -> Attempt[Video]:
        """The best clip. If none is satisfied, the checks that stopped short are finished, to rank them."""
        if not best(self.attempts).report.satisfied:
            self.attempts = [
                replace(attempt, report=attempt.report.finish()) if attempt.report.finish else attempt
                for attempt in self.attempts
            ]
        return best(self.attempts)


def best(attempts: Sequence[Attempt[Video]]) -> Attempt[Video]:
    """The highest score, and the earliest of equals. A satisfied clip outscores every other."""
    clips = [attempt for attempt in attempts if not attempt.dropped]
    if not clips:
        raise TSGError("There is no clip to choose from. Make at least one attempt.")
    return max(clips, key=lambda attempt: attempt.report.score)


def place_of(chosen: Attempt[Video], attempts: Sequence[Attempt[Video]]) -> int:
    return next(place for place, attempt in enumerate(attempts) if attempt is chosen)


def attempts_to_dict(attempts: Sequence[Attempt[Video]]) -> dict[str, Any]:
    chosen = best(attempts)
    return {
        "version": VERSION,
        "satisfied": chosen.report.satisfied,
        "best": place_of(chosen, attempts),
        "attempts": [
            {
                "seed": attempt.seed,
                "index": attempt.index,
                "report": attempt.report.to_dict(),
                "dropped": attempt.dropped,
                "complete": not (attempt.dropped or attempt.report.finish),
            }
            for attempt in attempts
        ],
    }
