"""Turns what was seen of a clip into its report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import get_args

from ..errors import TSGError
from ..language.explain import explain
from ..language.spec import SpecGrid
from ..logic.grid import Unclear
from .inspection import Cell, Inspection
from .labels import Label
from .offsets import offsets, within
from .report import Answer, Line, Report
from .steered import nearest

TREATMENTS: tuple[Unclear, ...] = get_args(Unclear)
# No label is trusted further than this, so that one wrong frame lowers a score without erasing it.
_DOUBT = 0.01
# Measuring how late a line's events are takes the solver, so a huge spec gets it for its first faults only.
_MAX_MEASURED = 40

Rows = Mapping[str, tuple[Label, ...]]


def require_tolerance(tolerance: float) -> Fraction:
    if not 0 <= tolerance < math.inf:
        raise TSGError(f"The tolerance must be a number of seconds from 0 up, not {tolerance}.")
    return Fraction(tolerance).limit_denominator(100_000)


def slack_of(seen: Inspection, tolerance: float) -> dict[str, Fraction]:
    """How many seconds each concept's events may be off."""
    return {name: max(require_tolerance(tolerance), seen.precision(name)) for name in seen.grid.concepts}


def judge(
    seen: Inspection, *, unclear: Unclear = "absent", questions: Sequence[Answer] = (), tolerance: float = 0.0
) -> Report:
    """The full report. It asks only about the frames that the inspection has not seen yet."""
    grid, slack = seen.grid, slack_of(seen, tolerance)
    cells, samples = seen.on_grid(), seen.on_samples()
    labels = _labels(cells)
    holds = {treatment: _holds(grid, labels, treatment, slack) for treatment in TREATMENTS}
    verdicts = {t: holds[t] and all(answer.holds(t) for answer in questions) for t in TREATMENTS}
    probabilities = {name: [cell.probability for cell in row] for name, row in samples.items()}
    return Report(
        clip=replace(seen.clip, footage=None),  # a report must not keep the whole video alive
        grid=grid,
        labeller=seen.labeller.name,
        labels=_labels(samples),
        probabilities={
            name: tuple(p for p in row if p is not None)
            for name, row in probabilities.items()
            if None not in row
        },
        replies=[seen.replies.get(index, ()) for index in seen.clip.indices] if seen.replies else (),
        unclear=unclear,
        verdicts=verdicts,
        score=(verdicts[unclear] + _closeness(grid, cells, questions)) / 2,
        lines=_forgiven(grid, list(_lines(seen, labels, unclear)), labels, unclear, slack, holds[unclear]),
        questions=tuple(questions),
        warnings=tuple(seen.warnings),
        steered=seen.steered,
        judged=labels,
        tolerance=float(require_tolerance(tolerance)),
    )


def _labels(cells: Mapping[str, Sequence[Cell]]) -> Rows:
    return {name: tuple(cell.label for cell in row) for name, row in cells.items()}


def _filled(labels: Rows, unclear: bool) -> dict[str, list[bool]]:
    return {name: [unclear if label is None else label for label in row] for name, row in labels.items()}


def _holds(grid: SpecGrid, labels: Rows, unclear: Unclear, slack: Mapping[str, Fraction]) -> bool:
    """The verdict when each concept's events may move by its `slack`, in seconds."""
    if (exact := grid.verdict(labels, unclear)) or not any(slack.values()):
        return exact
    rows = _filled(labels, False)
    moved = within(grid, rows, slack)
    if moved is None:
        return unclear == "optimistic" and within(grid, _filled(labels, True), slack) is not None
    doubted = {
        name: [label if new == bool(label) else new for label, new in zip(labels[name], row, strict=True)]
        for name, row in moved.items()
    }
    return grid.verdict(doubted, unclear)


def _belief(label: Label, probability: float | None) -> float:
    if probability is None:
        probability = 0.5 if label is None else float(label)
    return _DOUBT + (1 - 2 * _DOUBT) * probability


def _closeness(grid: SpecGrid, cells: Mapping[str, Sequence[Cell]], questions: Sequence[Answer]) -> float:
    """Appendix B's log score for each frame, squashed into (0, 1). It orders clips of equal verdict."""
    import torch

    beliefs = {
        name: torch.tensor([_belief(*cell) for cell in row], dtype=torch.float64)
        for name, row in cells.items()
    }
    score = float(grid.score(beliefs))
    for question in questions:
        yes = _belief(question.answer, question.probability)
        score += math.log(yes if question.expected else 1 - yes)
    return (1 + math.tanh(score / grid.frames / 2)) / 2


def _alone(grid: SpecGrid, number: int) -> SpecGrid:
    return SpecGrid(replace(grid.spec, requirements=grid.spec.requirements[number : number + 1]), grid.clock)


def _lines(seen: Inspection, labels: Rows, unclear: Unclear) -> Iterator[Line]:
    """Each line under the chosen treatment, with no tolerance."""
    grid, measured = seen.grid, 0
    # A satisfied optimistic verdict rests on one way to fill in the labels, which all lines share.
    filled = (grid.completion(labels) if unclear == "optimistic" else None) or _filled(labels, False)
    for number, verdict in enumerate(explain(grid, filled)):
        holds, words, failing, alone = verdict.holds, verdict.words, verdict.failing, _alone(grid, number)
        rows = zip(*(labels[name] for name in alone.spec.concepts), strict=True)
        doubts = tuple(frame for frame, row in enumerate(rows) if None in row)
        depends = bool(doubts) and alone.verdict(labels, "conservative") != alone.verdict(
            labels, "optimistic"
        )
        if depends and unclear == "conservative" and holds:
            holds, words, failing = False, "it cannot be confirmed", doubts
        measured += not verdict.holds
        frames = tuple(seen.steered[position] for position in failing)
        yield Line(
            line=verdict.requirement.line,
            source=verdict.requirement.source,
            beat=verdict.requirement.beat,
            holds=holds,
            words=f"{words} (this rests on unclear labels)" if depends else words,
            failing=tuple(sorted({nearest(seen.clip.indices, frame) for frame in frames})),
            depends_on_unclear=depends,
            failing_frames=frames,
            failing_seconds=tuple(float(grid.clock.time(position)) for position in failing),
            offsets=offsets(alone, filled) if not verdict.holds and measured <= _MAX_MEASURED else (),
        )


def _forgiven(
    grid: SpecGrid,
    lines: list[Line],
    labels: Rows,
    unclear: Unclear,
    slack: Mapping[str, Fraction],
    holds: bool,
) -> tuple[Line, ...]:
    """Lets the lines hold that miss by no more than the slack."""
    failed = [number for number, line in enumerate(lines) if not line.holds] if any(slack.values()) else []
    near = [number for number in failed if holds or _holds(_alone(grid, number), labels, unclear, slack)]
    if near == failed and not holds:  # each could be mended, but not all at once
        return tuple(lines)
    for number in near:
        words = f"{lines[number].words}, which is within the tolerance"
        lines[number] = replace(
            lines[number], holds=True, words=words, failing=(), failing_frames=(), failing_seconds=()
        )
    return tuple(lines)
