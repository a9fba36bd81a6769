"""Redraws spans of a take until they hold. A retake that is worse never replaces it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..checker.findings import worst
from ..checker.labels import Label, Progress
from ..checker.report import Report
from ..checker.retry import SEEDS, Attempt, Judge
from ..language.read_back import in_seconds, listed
from ..logic.runs import stretches
from .spans import Seconds, at_fault, failing_spans
from .splice import MARGIN, WIDE_MARGIN, Redraw
from .take import Take

_SEED_STEP = 7_000_003  # so that no try has the noise of the take itself, or of one of TSG Retry's attempts


def is_worse(retake: Report, take: Report) -> bool:
    """Whether anything fares worse than it did, even if something else is mended."""
    pairs = zip(retake.outcomes(), take.outcomes(), strict=True)
    if any(new != old and worst([new, old]) == new for (new, _), (old, _) in pairs):
        return True
    return _faults(retake) > _faults(take)


def _faults(report: Report) -> tuple[int, int, int]:
    outcomes = [outcome for outcome, _ in report.outcomes()]
    return outcomes.count("not satisfied"), outcomes.count("cannot tell"), len(report.failing_frames)


@dataclass
class Retaking:
    """Until it is `done`, sample `redraw` of the take with `seed`, and `add` what comes of it."""

    judge: Judge
    take: Take
    report: Report
    steps: Sequence[Sequence[Seconds] | None]  # those still to do; None is for the spans at fault
    first_seed: int
    budget: int  # of tries, for each step
    picture: bool = True
    sound: bool = True
    tries: int = 0
    kept: int = 0  # a place in `attempts`
    changed: set[int] = field(default_factory=set)
    attempts: list[Attempt[None]] = field(default_factory=list)  # the first is the take as it came

    _step_tries: int = 0
    _step_kept: bool = False

    def __post_init__(self) -> None:
        self.attempts.append(Attempt(None, self.report))
        self._was_asked = None not in self.steps
        self._end_steps()

    @property
    def asked(self) -> Sequence[Seconds] | None:
        return self.steps[0] if self.steps else None

    @property
    def done(self) -> bool:
        return not self.steps

    def _end_steps(self) -> None:
        while self.steps and self._step_is_over:
            self.steps, self._step_tries, self._step_kept = self.steps[1:], 0, False

    @property
    def seed(self) -> int:
        return (self.first_seed + (self.tries + 1) * _SEED_STEP) % SEEDS

    @property
    def redraw(self) -> Redraw:
        spans = failing_spans(self.report) if self.asked is None else self.asked
        margin = WIDE_MARGIN if self._step_tries else MARGIN
        return Redraw.of(self.judge.spec, spans, self.picture, self.sound, margin)

    @property
    def _step_is_over(self) -> bool:
        if self._step_tries >= self.budget or not self.redraw.latents:
            return True
        if self.asked is None:
            return not (self.picture or self._speech_fails)
        faults = failing_spans(self.report)
        return self._step_kept and not any(
            a < end and start < b for a, b in faults for start, end in self.asked
        )

    @property
    def _speech_fails(self) -> bool:
        return any(
            each.kind == "speech" and each.outcome != "satisfied" for each in self.report.sound_and_cuts
        )

    @property
    def seen(self) -> Mapping[str, Sequence[Label]]:
        """What the retake should go on showing, in each latent frame. It is None where it is to change."""
        free, wrong = self.redraw.latents, at_fault(self.report)
        return {
            name: [None if name in wrong and at in free else label for at, label in enumerate(row)]
            for name, row in self.report.judged.items()
        }

    def add(self, redrawn: Sequence[Take], progress: Progress | None = None) -> None:
        """One try, which is several clips if the graph samples a batch."""
        redraw, before, seed = self.redraw, self.take, self.seed
        for index, clip in enumerate(redrawn):
            retake = redraw.spliced(before, clip)
            report = self.judge(retake.images, progress, sound=retake.sound)
            self.attempts.append(Attempt(None, report, seed, index))
            is_wanted = _faults(report) < _faults(self.report) or (
                self.asked is not None and not self._step_kept
            )
            if is_wanted and not is_worse(report, self.report):
                self.take, self.report, self.kept = retake, report, len(self.attempts) - 1
                self.changed |= redraw.changed
                self._step_kept = True
        self.tries += 1
        self._step_tries += 1
        self._end_steps()

    @property
    def changed_seconds(self) -> list[Seconds]:
        fps = self.judge.spec.fps
        return [(run.start / fps, run[-1] / fps) for run in stretches(self.changed)]

    def outcome(self) -> str:
        """In words."""
        tries = f"{self.tries} {'try' if self.tries == 1 else 'tries'}"
        if self.kept:
            spans = listed([f"{in_seconds(a)} to {in_seconds(b)}" for a, b in self.changed_seconds])
            is_all = self.picture and (self.sound or not self.take.audio)
            what = "" if is_all else f"the {'picture' if self.picture else 'sound'} of "
            return f"retook {what}{spans} in {tries}, and kept the rest"
        if self.tries:
            return f"kept the take as it was, since {tries} did no better"
        if not self.budget:
            return "checked only, since tries is 0"
        if self.report.satisfied or self._was_asked:
            return "there was nothing to retake"
        if self.redraw.latents:
            return "kept the take, since only its sound may be retaken and its picture is at fault"
        return "kept the take, since the checker is sure of no span that fails; name one to retake it"
