"""Turns what was seen of a clip into its report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import get_args

from ..errors import TSGError
from ..language.explain import explain
from ..language.read_back import called, in_seconds
from ..language.spec import SpecGrid
from ..logic.grid import Unclear
from ..logic.windows import sketch
from ..media.clip import Clip
from .evidence import Cells, Rows, labels_of, with_entrances
from .findings import Finding, Outcome, worst
from .inspection import Inspection
from .labels import Label
from .offsets import offsets, within
from .report import CANNOT_TELL, Answer, Line, Report, Treatment
from .steered import nearest

TREATMENTS: tuple[Treatment, ...] = (CANNOT_TELL, *get_args(Unclear))
# No label is trusted further than this, so that one wrong frame lowers a score without erasing it.
_DOUBT = 0.01
# Measuring how late a line's events are takes the solver, so a huge spec gets it for its first faults only.
_MAX_MEASURED = 40

Slack = Mapping[str, Fraction]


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
    grid, slack = seen.grid, slack_of(seen, tolerance)
    cells, judged = seen.on_grid()
    labels = labels_of(cells)
    shown = with_entrances(grid, cells) if unclear == CANNOT_TELL else labels
    outcome = _outcome(grid, labels, shown, unclear, slack)
    lines = list(_lines(seen, judged, labels, shown, unclear))
    lines = _forgiven(grid, lines, labels, shown, unclear, slack, outcome)
    outcome = worst(
        [outcome, *(answer.outcome(unclear) for answer in questions), *(f.outcome for f in findings)]
    )
    clip = _with_cited(seen, lines)
    samples = seen.at(clip.indices)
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
            each: all_found and _holds(grid, labels, each, slack) and all(a.holds(each) for a in questions)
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


def _with_cited(seen: Inspection, lines: Sequence[Line]) -> Clip:
    """The samples, and the first frame at which each line fails, so that the report can show it."""
    cited = {line.failing_frames[0] for line in lines[:_MAX_MEASURED] if line.failing_frames}
    return seen.clip.at(sorted(cited.union(seen.clip.indices))) if seen.clip.footage else seen.clip


def _nearest_samples(clip: Clip, line: Line) -> tuple[int, ...]:
    own = set(line.failing_frames)
    exact = tuple(place for place, index in enumerate(clip.indices) if index in own)
    return exact or tuple(sorted({nearest(clip.indices, frame) for frame in own}))


def _outcome(grid: SpecGrid, labels: Rows, shown: Rows, unclear: Treatment, slack: Slack) -> Outcome:
    """`shown` are the labels with the doubts settled that count for the clip."""
    if unclear in ("absent", "optimistic"):
        return "satisfied" if _holds(grid, labels, unclear, slack) else "not satisfied"
    if _holds(grid, shown, "conservative", slack):
        return "satisfied"
    return "cannot tell" if _holds(grid, labels, "optimistic", slack) else "not satisfied"


def _filled(labels: Rows, unclear: bool) -> dict[str, list[bool]]:
    return {name: [unclear if label is None else label for label in row] for name, row in labels.items()}


def _as_sketched(grid: SpecGrid, labels: Rows) -> dict[str, list[bool]]:
    """With each unclear label as the spec would like it, so that no failure is blamed on one."""
    wanted = sketch(grid.lines, grid.clock)
    return {
        name: [wish if label is None else label for label, wish in zip(labels[name], row, strict=True)]
        for name, row in wanted.items()
    }


def _holds(grid: SpecGrid, labels: Rows, unclear: Unclear, slack: Slack) -> bool:
    """The verdict when each concept's events may move by its `slack`, in seconds."""
    if (exact := grid.verdict(labels, unclear)) or not any(slack.values()):
        return exact
    rows = _filled(labels, False)
    moved = within(grid, rows, slack)
    if unclear == "optimistic":
        return any(
            within(grid, each, slack) for each in (rows, _filled(labels, True), _as_sketched(grid, labels))
        )
    if moved is None:
        return False
    doubted = {
        name: [label if new == bool(label) else new for label, new in zip(labels[name], row, strict=True)]
        for name, row in moved.items()
    }
    return grid.verdict(doubted, unclear)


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


def _alone(grid: SpecGrid, number: int) -> SpecGrid:
    return SpecGrid(replace(grid.spec, requirements=grid.spec.requirements[number : number + 1]), grid.clock)


def _doubt(alone: SpecGrid, labels: Rows) -> tuple[str, list[int]]:
    """What the checker cannot tell, and the positions in doubt."""
    name = max(alone.concepts, key=lambda name: labels[name].count(None))
    own = [at for at, label in enumerate(labels[name]) if label is None]
    start, end = (in_seconds(alone.clock.time(at)) for at in (own[0], own[-1]))
    when = f"at {start}" if start == end else f"between {start} and {end}"
    thing = f"“{called(name)}” is shown" if alone.spec.concept(name).sentence else f"{name} is there"
    return f"the checker cannot tell whether {thing} {when}", own


def _lines(
    seen: Inspection, judged: Sequence[int], labels: Rows, shown: Rows, unclear: Treatment
) -> Iterator[Line]:
    """Each line under the chosen treatment, with no tolerance."""
    grid, measured = seen.grid, 0
    # A satisfied optimistic verdict rests on one way to fill in the labels, which all lines share.
    kind = unclear != "absent" and (grid.completion(shown) or _as_sketched(grid, shown))
    filled = kind or _filled(labels, False)
    times = [
        grid.clock.time(at) if index == seen.steered[at] else index / seen.clip.rate
        for at, index in enumerate(judged)
    ]
    for number, verdict in enumerate(explain(grid, filled, times)):
        alone, words, failing = _alone(grid, number), verdict.words, list(verdict.failing)
        is_unclear = any(None in shown[name] for name in alone.concepts)
        depends = is_unclear and alone.verdict(shown, "conservative") != alone.verdict(shown, "optimistic")
        outcome: Outcome = "satisfied" if verdict.holds else "not satisfied"
        if unclear in ("absent", "optimistic"):
            words += " (this rests on unclear labels)" * depends
        elif depends:
            outcome, (words, failing) = "cannot tell", _doubt(alone, shown)
        measured += (fails := outcome == "not satisfied")
        yield Line(
            line=verdict.requirement.line,
            source=verdict.requirement.source,
            beat=verdict.requirement.beat,
            outcome=outcome,
            words=words,
            depends_on_unclear=depends,
            failing_frames=tuple(judged[at] for at in failing),
            failing_seconds=tuple(float(times[at]) for at in failing),
            offsets=offsets(alone, filled) if fails and measured <= _MAX_MEASURED else (),
        )


def _forgiven(
    grid: SpecGrid,
    lines: list[Line],
    labels: Rows,
    shown: Rows,
    unclear: Treatment,
    slack: Slack,
    whole: Outcome,
) -> list[Line]:
    """Lets the lines hold that miss by no more than the slack."""
    missed = [number for number, line in enumerate(lines) if not line.holds] if any(slack.values()) else []
    outcomes = {
        number: whole
        if whole == "satisfied"
        else _outcome(_alone(grid, number), labels, shown, unclear, slack)
        for number in missed
    }
    if (
        whole == "not satisfied" and whole not in outcomes.values()
    ):  # each could be mended, but not all at once
        return lines
    for number, outcome in outcomes.items():
        line = lines[number]
        if outcome == "satisfied":
            words = f"{line.words}, which is within the tolerance"
            lines[number] = replace(line, outcome=outcome, words=words, failing_frames=(), failing_seconds=())
        elif outcome != line.outcome == "not satisfied":
            words, _ = _doubt(_alone(grid, number), labels)
            lines[number] = replace(line, outcome=outcome, words=words, offsets=())
    return lines
