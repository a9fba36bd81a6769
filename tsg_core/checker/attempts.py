"""Judges the clips that a search makes, asking no more than the search needs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from ..language.read_back import in_seconds
from ..logic.grid import Unclear
from ..media.clip import Footage, footage_of
from ..models import TimedSpec
from .check import TREATMENTS, judge, require_tolerance
from .inspection import Inspection
from .labels import Labeller, Progress
from .refutation import Known, Refutation, refute
from .report import Answer, Line, Report
from .steered import nearest, sample

Video = TypeVar("Video")


@dataclass(frozen=True)
class Attempt(Generic[Video]):
    video: Video
    report: Report
    seed: int | None = None
    index: int = 0  # its place in a batch
    dropped: bool = False  # at the early check: the report is of its preview, and there is no video
    finish: Callable[[], Report] | None = field(default=None, repr=False)  # set if the check stopped short


@dataclass(frozen=True)
class Judge:
    """Its videos are frames in memory, at the spec's rate."""

    spec: TimedSpec
    labeller: Labeller
    samples: int = 0
    unclear: Unclear = "absent"
    tolerance: float = 0.0
    answers: Callable[[Footage], tuple[Sequence[Answer], Sequence[str]]] | None = None  # and warnings

    def fully(self, video: Any, progress: Progress | None = None) -> Report:
        return self._finish(self._inspect(video, progress))

    def briefly(self, video: Video, progress: Progress | None = None) -> Attempt[Video]:
        """The same verdict. A clip that satisfies the spec is always checked in full."""
        seen = self._inspect(video, progress)
        # Files and rules cost nothing to ask, which is why they have no identity to store labels under.
        found = self._refute(seen) if self.labeller.identity else None
        if found is None:
            return Attempt(video, self._finish(seen))
        return Attempt(video, self._short_report(seen, found), finish=lambda: self._finish(seen))

    def _inspect(self, video: Any, progress: Progress | None) -> Inspection:
        clip = sample(footage_of(video, self.spec.fps), self.spec, self.samples)
        return Inspection(clip, self.spec, self.labeller, progress)

    def _finish(self, seen: Inspection) -> Report:
        footage = seen.clip.footage
        answers, cautions = self.answers(footage) if self.answers and footage else ((), ())
        report = judge(seen, unclear=self.unclear, questions=answers, tolerance=self.tolerance)
        return replace(report, warnings=(*report.warnings, *cautions))

    def _refute(self, seen: Inspection) -> Refutation | None:
        def ask(position: int) -> Known:
            seen.ask([position])
            return seen.rows()

        # The full check may pass over a frame between two samples, so such a frame must not decide here.
        sampled = [position for position, index in enumerate(seen.steered) if index in seen.clip.indices]
        tolerance = require_tolerance(self.tolerance)
        slack = {name: max(tolerance, seen.precision(name)) for name in seen.grid.concepts}
        return refute(seen.grid, ask, sampled, self.unclear, slack)

    def _short_report(self, seen: Inspection, found: Refutation) -> Report:
        """It has only the line that failed. The more frames it took to find that, the higher its score."""
        grid, clip, rows = seen.grid, seen.clip, seen.rows()
        positions = sorted({position for _, position, _ in found.cells})
        frames = tuple(seen.steered[position] for position in positions)
        requirement = grid.spec.requirements[found.requirement]
        line = Line(
            line=requirement.line,
            source=requirement.source,
            holds=False,
            words=_in_words(seen, found),
            failing=tuple(nearest(clip.indices, frame) for frame in frames),
            failing_frames=frames,
            failing_seconds=tuple(float(grid.clock.time(position)) for position in positions),
        )
        by_index = {name: {seen.steered[at]: row[at] for at in row} for name, row in rows.items()}
        asked = max(map(len, rows.values()), default=0)
        note = f"That was settled by {asked} of {len(clip.indices)} frames. The others are shown as unclear."
        return Report(
            clip=replace(clip, footage=None),
            grid=grid,
            labeller=self.labeller.name,
            labels={name: tuple(map(row.get, clip.indices)) for name, row in by_index.items()},
            probabilities={},
            replies=(),
            unclear=self.unclear,
            verdicts=dict.fromkeys(TREATMENTS, False),
            score=asked / (grid.frames + 1) / 2,
            lines=(line,),
            questions=(),
            warnings=(*seen.warnings, note),
            steered=seen.steered,
            judged={name: tuple(map(row.get, seen.steered)) for name, row in by_index.items()},
            tolerance=self.tolerance,
        )


def _in_words(seen: Inspection, found: Refutation) -> str:
    times = defaultdict(list)
    for name, position, present in found.cells:
        times[f"{name} is {'seen' if present else 'not seen'}"].append(
            in_seconds(seen.grid.clock.time(position))
        )
    return ", and ".join(f"{what} at {', '.join(when)}" for what, when in times.items())
