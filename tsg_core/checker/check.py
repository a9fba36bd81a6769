"""Labels a clip's frames and judges them against a spec."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import get_args

from ..errors import SpecError, TSGError
from ..logic.explain import explain
from ..logic.grid import Grid, Unclear
from ..logic.spec import Spec
from ..media.clip import Clip
from .labels import Label, Labeller, Labels, Progress, Subject, Trace
from .report import Answer, Line, Report

TREATMENTS: tuple[Unclear, ...] = get_args(Unclear)
# No label is trusted further than this, so that one wrong frame lowers a score without erasing it.
_DOUBT = 0.01


def grid_for(clip: Clip, spec: Spec) -> Grid:
    """The spec on the clip's sampled frames. Raises if no clip of this length could satisfy it."""
    grid = spec.on_grid(frames=len(clip.frames), seconds=clip.seconds)
    try:
        grid.require_usable()
    except SpecError as error:
        sampled = f"{len(clip.frames)} of this clip's {clip.length} frames, over {float(clip.seconds):g} s"
        message = f"{error.message} (The checker samples {sampled}.)"
        raise SpecError(message, error.line, error.column, error.length) from error
    return grid


def check(
    clip: Clip,
    spec: Spec,
    labeller: Labeller,
    *,
    unclear: Unclear = "absent",
    questions: Sequence[Answer] = (),
    progress: Progress | None = None,
) -> Report:
    """`unclear` picks the treatment that decides the verdict; the report gives all three."""
    if unclear not in TREATMENTS:
        raise TSGError(f"Unclear labels are treated as one of {', '.join(TREATMENTS)}, not {unclear!r}.")
    grid = grid_for(clip, spec)
    subjects = sorted(Subject(name, spec.concept(name).description) for name in spec.concepts)
    labelled = labeller.label(clip, subjects, progress) if subjects else Labels({})
    traces = {name: labelled.traces[name] for name in spec.concepts}
    labels = {name: trace.labels for name, trace in traces.items()}
    verdicts = {
        treatment: grid.verdict(labels, treatment) and all(answer.holds(treatment) for answer in questions)
        for treatment in TREATMENTS
    }
    return Report(
        clip=clip,
        grid=grid,
        labeller=labeller.name,
        labels=labels,
        probabilities={name: trace.probabilities for name, trace in traces.items() if trace.probabilities},
        replies=labelled.replies,
        unclear=unclear,
        verdicts=verdicts,
        score=(verdicts[unclear] + _closeness(grid, traces, questions)) / 2,
        lines=tuple(_lines(grid, labels, unclear)),
        questions=tuple(questions),
        warnings=tuple(trace.warning for trace in traces.values() if trace.warning),
    )


def _belief(label: Label, probability: float | None) -> float:
    if probability is None:
        probability = 0.5 if label is None else float(label)
    return _DOUBT + (1 - 2 * _DOUBT) * probability


def _closeness(grid: Grid, traces: Mapping[str, Trace], questions: Sequence[Answer]) -> float:
    """Appendix B's log score for each frame, squashed into (0, 1). It orders clips of equal verdict."""
    import torch

    beliefs = {
        name: torch.tensor(
            list(map(_belief, trace.labels, trace.probabilities or [None] * grid.frames)), dtype=torch.float64
        )
        for name, trace in traces.items()
    }
    score = float(grid.score(beliefs))
    for question in questions:
        yes = _belief(question.answer, question.probability)
        score += math.log(yes if question.expected else 1 - yes)
    return (1 + math.tanh(score / grid.frames / 2)) / 2


def _lines(grid: Grid, labels: Mapping[str, tuple[Label, ...]], unclear: Unclear) -> Iterator[Line]:
    """Each line under the chosen treatment."""
    # A satisfied optimistic verdict rests on one way to fill in the labels, which all lines share.
    filled = grid.completion(labels) if unclear == "optimistic" else None
    for verdict in explain(grid, filled or labels):
        requirement = verdict.requirement
        line = Line(requirement.line, requirement.source, verdict.holds, verdict.words, verdict.failing)
        alone = Grid(replace(grid.spec, requirements=(requirement,)), grid.clock)
        rows = zip(*(labels[name] for name in alone.spec.concepts), strict=True)
        doubts = tuple(frame for frame, row in enumerate(rows) if None in row)
        if doubts and alone.verdict(labels, "conservative") != alone.verdict(labels, "optimistic"):
            if unclear == "conservative" and line.holds:
                line = replace(line, holds=False, words="it cannot be confirmed", failing=doubts)
            line = replace(
                line, words=f"{line.words} (this rests on unclear labels)", depends_on_unclear=True
            )
        yield line
