"""What retrying with new seeds gains and costs on the tiny model, with and without the early check."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from statistics import fmean
from typing import Any

from torch import Tensor

from tsg_core.checker.labels import Labels, Progress, Subject
from tsg_core.checker.report import Report
from tsg_core.checker.retry import Attempt, Judge, Look, Search, early_step
from tsg_core.checker.rule import RuleLabeller
from tsg_core.language.spec import Spec
from tsg_core.media.clip import SAMPLES, Clip
from tsg_core.media.sound import Audio
from tsg_core.models import TimedSpec
from tsg_core.pipelines.preview import previewing
from tsg_core.steering.settings import Settings
from tsg_core.testbed.cases import Case
from tsg_core.testbed.pixels import clips_are_clean, label_frames
from tsg_core.testbed.sampling import STEPS, TinyModel, noise
from tsg_core.testbed.world import FPS, LENGTH, decode

_RULE = RuleLabeller("pixel rule", label_frames)


@dataclass(frozen=True)
class Take:
    """One seed, sampled to the end. A search that drops it pays only the passes before its preview."""

    seed: int
    clip: Tensor
    preview: Tensor
    passes: int
    passes_to_preview: int


@dataclass(frozen=True)
class Outcome:
    attempts: Sequence[Attempt[Tensor]]
    kept: Take
    satisfied: bool
    passes: int

    def figures(self) -> dict[str, float]:
        clean = bool(clips_are_clean(self.kept.clip[None]))
        return {
            "satisfied": self.satisfied,
            "clean": clean,
            "attempts": len(self.attempts),
            "passes": self.passes,
        }


@dataclass
class _Counted:
    """The pixel rule, standing in for a model that is called once for each frame."""

    calls: int = 0
    name = identity = "counted pixel rule"
    joint = False

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        self.calls += len(clip.indices)
        return _RULE.label(clip, subjects)


@dataclass(frozen=True)
class _Remembering(Judge):
    """Searches with different budgets judge the same clips."""

    known: dict[bytes, Report] = field(default_factory=dict)

    def __call__(
        self,
        frames: Any,
        progress: Progress | None = None,
        brief: bool = False,
        sound: Audio | None = None,
    ) -> Report:
        if (key := frames.numpy().tobytes()) not in self.known:
            self.known[key] = Judge(self.spec, self.labeller)(frames)
        return self.known[key]


class Study:
    """`count` runs of one case. Every way of searching meets the same seeds, each sampled once."""

    def __init__(
        self, model: TinyModel, case: Case, seed: int, count: int, budget: int, early: float
    ) -> None:
        self._model, self._case, self._look_at = model, case, early_step(early, STEPS)
        self._spec = TimedSpec(Spec.parse(case.spec), LENGTH, FPS)
        self._judge = _Remembering(self._spec, _RULE)
        rng = Random(f"{seed} {case.id}")
        firsts = [rng.getrandbits(32) for _ in range(count)]
        self.runs: list[list[Take]] = [[] for _ in firsts]
        going = dict(enumerate(firsts))
        for attempt in range(budget):
            if going:
                for run, take in zip(
                    list(going), self._sample([s + attempt for s in going.values()]), strict=True
                ):
                    self.runs[run].append(take)
                    if self.holds(take.preview) and self.holds(take.clip):  # no search goes further
                        del going[run]

    def holds(self, clip: Tensor) -> bool:
        return self._case.satisfied(clip[None])[0]

    def _sample(self, seeds: Sequence[int]) -> list[Take]:
        model, previews = self._model, []
        sizes: list[int] = []  # of each batch that the transformer ran

        def look(step: int, denoised: Tensor) -> None:
            if step == self._look_at:
                clips = denoised.movedim(denoised.shape.index(3, 1), 1)  # CogVideoX puts frames before RGB
                previews.append((clips.cpu(), sum(sizes) // len(seeds)))

        counting = model.pipe.transformer.register_forward_hook(lambda _, __, out: sizes.append(len(out[0])))
        with counting, previewing(model.pipe.scheduler, look):
            clips = model.sample(self._case.prompt, noise(seeds), model.steering(self._case, Settings()))
        ((seen, so_far),) = previews
        passes = sum(sizes) // len(seeds)
        return [Take(*parts, passes, so_far) for parts in zip(seeds, clips, seen, strict=True)]

    def search(self, takes: Sequence[Take], budget: int, early: bool) -> Outcome:
        """What TSG Retry and `tsg generate --retry` do with these seeds."""
        search: Search[Tensor] = Search(self._judge, budget)
        passes = 0
        while not search.done:
            take = takes[search.seeds]

            def make(seed: int, look: Look[Tensor] | None, take: Take = take) -> Tensor:
                if early and look:
                    look(_frames(take.preview))
                return _frames(take.clip)

            search.attempt(take.seed, make)
            passes += take.passes_to_preview if search.attempts[-1].dropped else take.passes
        kept = search.result()
        return Outcome(
            search.attempts, next(t for t in takes if t.seed == kept.seed), kept.report.satisfied, passes
        )

    def calls(self, clip: Tensor) -> tuple[int, int, bool]:
        """The frames that a brief check labels, those of a full one at 21 samples, and if they agree."""
        brief, full = _Counted(), _Counted()
        verdict = Judge(self._spec, brief)(_frames(clip), brief=True).satisfied
        report = Judge(self._spec, full, SAMPLES)(_frames(clip))
        return brief.calls, min(full.calls, SAMPLES), verdict == report.satisfied

    def records(self, budgets: Sequence[int]) -> list[dict[str, Any]]:
        """For each run, how its first seed was checked, and how each way of searching ended."""
        return [
            {
                "satisfied": self.holds(takes[0].clip),
                "preview": self.holds(takes[0].preview),
                **dict(zip(("brief", "full", "same"), self.calls(takes[0].clip), strict=True)),
                "searches": {
                    str(budget): [self.search(takes, budget, early).figures() for early in (False, True)]
                    for budget in budgets
                },
            }
            for takes in self.runs
        ]


def search_figures(records: Sequence[dict[str, Any]], budget: int) -> dict[str, Any]:
    """The means of `Outcome.figures` under one budget, without the early check and with it."""
    without, early = (
        {key: fmean(search[key] for search in searches) for key in searches[0]}
        for searches in zip(*(record["searches"][str(budget)] for record in records), strict=True)
    )
    first = fmean(record["satisfied"] for record in records)
    return {"first": first, **without, "early": early, "pass_ratio": early["passes"] / without["passes"]}


def check_figures(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """On each run's first seed, so that every template counts alike."""
    failing = [record for record in records if not record["satisfied"]]
    return {
        "preview_agrees": fmean(record["preview"] == record["satisfied"] for record in records),
        "same_verdicts": fmean(record["same"] for record in records),
        "failing_clips": len(failing),
        "brief_calls": fmean(record["brief"] for record in failing) if failing else 0.0,
        "full_calls": fmean(record["full"] for record in failing) if failing else 0.0,
    }


def _frames(clip: Tensor) -> Tensor:
    return decode(clip, scale=1)
