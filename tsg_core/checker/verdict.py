"""Turns what was seen of a clip into its report."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import get_args

from ..errors import TSGError
from ..language.spec import SpecGrid
from ..logic.grid import Unclear
from ..media.clip import Clip
from .evidence import Cells, labels_of, with_entrances
from .findings import Finding, worst
from .inspection import Inspection
from .labels import Label
from .line_verdicts import judge_lines
from .report import CANNOT_TELL, Answer, Line, Report, Treatment
from .steered import nearest
from .weighing import Weighing

TREATMENTS: tuple[Treatment, ...] = (CANNOT_TELL, *get_args(Unclear))
# No label is trusted further than this, so that one wrong frame lowers a score without erasing it.
_DOUBT = 0.01
_MAX_CITED = 40


def require_tolerance(tolerance: float) -> Fraction:
    if not 0 <= tolerance < math.inf:
        raise TSGError(f"The tolerance must be a number of seconds from 0 up, not {tolerance}.")
    return Fraction(tolerance).limit_denominator(100_000)


def slack_of(seen: Inspection, tolerance: float) -> dict[str, Fraction]:
    """How many seconds each concept's events may be off."""
    return {name: max(require_tolerance(tolerance), seen.precision(name)) for name in seen.grid.concepts}


def judge(
    seen: Inspection,
    *,
    unclear: Treatment = CANNOT_TELL,
    questions: Sequence[Answer] = (),
    tolerance: float = 0.0,
    findings: Sequence[Finding] = (),
) -> Report:
    """The full report. It asks only about the frames that the inspection has not seen yet."""
    grid = seen.grid
    cells, judged = seen.on_grid()
    labels = labels_of(cells)
    shown = with_entrances(grid, cells) if unclear == CANNOT_TELL else labels
    weighing = Weighing(labels, shown, unclear, slack_of(seen, tolerance))
    of_picture = weighing.outcome(grid)
    lines = judge_lines(seen, judged, weighing, of_picture)
    others = [*(answer.outcome(unclear) for answer in questions), *(each.outcome for each in findings)]
    outcome = worst([of_picture, *others])
    clip = _with_cited(seen, lines, judged)
    samples = seen.at(clip.indices, cells)
    probabilities = {name: [cell.probability for cell in row] for name, row in samples.items()}
    all_found = all(finding.outcome == "satisfied" for finding in findings)
    return Report(
        clip=replace(clip, footage=None),  # a report must not keep the whole video alive
        grid=grid,
        labeller=seen.labeller.name,
        labels=labels_of(samples),
        probabilities={
            name: tuple(p for p in row if p is not None)
            for name, row in probabilities.items()
            if None not in row
        },
        replies=[seen.replies.get(index, ()) for index in clip.indices] if seen.replies else (),
        unclear=unclear,
        outcome=outcome,
        verdicts={
            each: all_found and weighing.holds(grid, labels, each) and all(a.holds(each) for a in questions)
            for each in get_args(Unclear)
        },
        score=((outcome == "satisfied") + _closeness(grid, cells, questions, findings)) / 2,
        lines=tuple(replace(line, failing=_nearest_samples(clip, line)) for line in lines),
        questions=tuple(questions),
        sound_and_cuts=tuple(findings),
        warnings=tuple(seen.warnings),
        steered=tuple(judged),
        judged=labels,
        tolerance=float(require_tolerance(tolerance)),
    )


def _with_cited(seen: Inspection, lines: Sequence[Line], judged: Sequence[int]) -> Clip:
    """The samples, the first frame at which each line fails, and the glimpses, for the report to show."""
    cited = {line.failing_frames[0] for line in lines[:_MAX_CITED] if line.failing_frames}
    cited.update(sorted(set(judged).difference(seen.steered))[:_MAX_CITED])
    return seen.clip.at(sorted(cited.union(seen.clip.indices))) if seen.clip.footage else seen.clip


def _nearest_samples(clip: Clip, line: Line) -> tuple[int, ...]:
    own = set(line.failing_frames)
    exact = tuple(place for place, index in enumerate(clip.indices) if index in own)
    return exact or tuple(sorted({nearest(clip.indices, frame) for frame in own}))


def _belief(label: Label, probability: float | None) -> float:
    if probability is None:
        probability = 0.5 if label is None else float(label)
    return _DOUBT + (1 - 2 * _DOUBT) * probability


def _closeness(
    grid: SpecGrid, cells: Cells, questions: Sequence[Answer], findings: Sequence[Finding]
) -> float:
    """Appendix B's log score for each frame, squashed into (0, 1). It orders clips of equal verdict."""
    import torch

    beliefs = {
        name: torch.tensor([_belief(cell.label, cell.probability) for cell in row], dtype=torch.float64)
        for name, row in cells.items()
    }
    score = float(grid.score(beliefs))
    for question in questions:
        yes = _belief(question.answer, question.probability)
        score += math.log(yes if question.expected else 1 - yes)
    for finding in findings:
        score += math.log(_belief({"satisfied": True, "not satisfied": False}.get(finding.outcome), None))
    return (1 + math.tanh(score / grid.frames / 2)) / 2
