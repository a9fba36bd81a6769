"""Turns a saved video into a verdict (appendix E.6)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tsg_core.checker.check import check
from tsg_core.checker.detector import DetectorLabeller
from tsg_core.checker.labels import Label, Labeller
from tsg_core.language.explain import explain
from tsg_core.language.spec import Spec
from tsg_core.media.clip import Clip
from tsg_core.media.read import read_clip

from ..cases.built_in import Case
from ..cases.tempocontrol import detected, temporal_accuracy
from .records import Verdict

_MARKS = {True: "1", False: "0", None: "?"}


class Judge(Protocol):
    @property
    def name(self) -> str: ...

    def verdict(self, case: Case, video: Path) -> Verdict: ...


def _marks(labels: Mapping[str, Sequence[Label]]) -> dict[str, str]:
    return {concept: "".join(_MARKS[label] for label in row) for concept, row in labels.items()}


@dataclass(frozen=True)
class SpecJudge:
    labeller: Labeller

    @property
    def name(self) -> str:
        return self.labeller.name

    def verdict(self, case: Case, video: Path) -> Verdict:
        return self.clip_verdict(case, read_clip(video))

    def clip_verdict(self, case: Case, clip: Clip) -> Verdict:
        report = check(clip, Spec.parse(case.spec), self.labeller, paper=True)
        scores = {"satisfied": report.satisfied}
        scores |= {unclear: report.verdicts[unclear] for unclear in ("conservative", "optimistic")}
        reasons = tuple(line.words for line in report.lines if not line.holds)
        return Verdict(scores, _marks(report.labels), reasons, tuple(report.warnings))


@dataclass(frozen=True)
class MaskJudge:
    """TempoControl's frame-wise accuracy, beside the verdict on the spec made from the same masks."""

    labeller: DetectorLabeller

    @property
    def name(self) -> str:
        return self.labeller.name

    def verdict(self, case: Case, video: Path) -> Verdict:
        clip = read_clip(video)
        detections = self.labeller.detect(clip.frames)
        labels = {target.name: detected(target.name, detections) for target in case.targets}
        lines = explain(Spec.parse(case.spec).on_grid(len(clip.frames), clip.seconds), labels)
        scores = {
            "accuracy": temporal_accuracy(case.targets, detections),
            "accuracy_original": temporal_accuracy(case.targets, detections, original=True),
            "satisfied": all(line.holds for line in lines),
        }
        classes = {name.lower() for name in self.labeller.detector.classes}
        warnings = tuple(
            f'The detector has no class "{name}", so it never finds it.'
            for name in labels
            if name.lower() not in classes
        )
        return Verdict(
            scores, _marks(labels), tuple(line.words for line in lines if not line.holds), warnings
        )
