"""The outcome of each line of a spec, with its reason in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..language.explain import explain
from ..language.read_back import called, in_seconds
from ..language.spec import SpecGrid
from .evidence import Rows
from .findings import Outcome
from .inspection import Inspection
from .offsets import offsets
from .report import Line
from .weighing import Weighing, as_sketched, filled

# Measuring how late a line's events are takes the solver, so a huge spec gets it for its first faults only.
_MAX_MEASURED = 40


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


def _exactly(seen: Inspection, judged: Sequence[int], weighing: Weighing) -> Iterator[Line]:
    """With no tolerance."""
    grid, shown, unclear, measured = seen.grid, weighing.shown, weighing.unclear, 0
    # A satisfied optimistic verdict rests on one way to fill in the labels, which all lines share.
    rows = filled(shown, False) if unclear == "absent" else grid.completion(shown) or as_sketched(grid, shown)
    times = [
        grid.clock.time(at) if index == seen.steered[at] else index / seen.clip.rate
        for at, index in enumerate(judged)
    ]
    for number, verdict in enumerate(explain(grid, rows, times)):
        alone, words, failing = _alone(grid, number), verdict.words, list(verdict.failing)
        is_unclear = any(None in shown[name] for name in alone.concepts)
        depends = is_unclear and alone.verdict(shown, "conservative") != alone.verdict(shown, "optimistic")
        outcome: Outcome = "satisfied" if verdict.holds else "not satisfied"
        if unclear in ("absent", "optimistic"):
            words += " (this rests on unclear labels)" * depends
        elif depends:
            outcome, (words, failing) = "cannot tell", _doubt(alone, shown)
        fails = outcome == "not satisfied"
        measured += fails
        yield Line(
            line=verdict.requirement.line,
            source=verdict.requirement.source,
            beat=verdict.requirement.beat,
            outcome=outcome,
            words=words,
            depends_on_unclear=depends,
            failing_frames=tuple(judged[at] for at in failing),
            failing_seconds=tuple(float(times[at]) for at in failing),
            offsets=offsets(alone, rows) if fails and measured <= _MAX_MEASURED else (),
        )


def judge_lines(seen: Inspection, judged: Sequence[int], weighing: Weighing, whole: Outcome) -> list[Line]:
    """`judged` are the video's frames behind the labels. A line may miss by the slack."""
    lines = list(_exactly(seen, judged, weighing))
    missed = [at for at, line in enumerate(lines) if not line.holds] if any(weighing.slack.values()) else []
    outcomes = {
        at: whole if whole == "satisfied" else weighing.outcome(_alone(seen.grid, at)) for at in missed
    }
    if whole == "not satisfied" and whole not in outcomes.values():
        return lines  # each could be mended, but not all at once
    for at, outcome in outcomes.items():
        if outcome == "satisfied":
            words = f"{lines[at].words}, which is within the tolerance"
            lines[at] = replace(
                lines[at], outcome=outcome, words=words, failing_frames=(), failing_seconds=()
            )
        elif outcome == "cannot tell":
            words, _ = _doubt(_alone(seen.grid, at), weighing.labels)
            lines[at] = replace(lines[at], outcome=outcome, words=words, offsets=())
    return lines
