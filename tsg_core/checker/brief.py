"""Fails a clip from as few frames as it can, for a search that will go on to another seed."""

from collections import defaultdict
from dataclasses import replace
from typing import get_args

from ..language.read_back import in_seconds
from ..logic.grid import Unclear
from .inspection import Inspection
from .refutation import Known, Refutation, refute
from .report import Line, Report, Treatment
from .steered import nearest
from .verdict import slack_of


def _refute(seen: Inspection, unclear: Treatment, tolerance: float) -> Refutation | None:
    def ask(position: int) -> Known:
        seen.ask([position])
        return seen.rows()

    # The full check may pass over a frame between two samples, so such a frame must not decide here.
    sampled = [position for position, index in enumerate(seen.steered) if index in seen.clip.indices]
    counted: Unclear = "absent" if unclear == "absent" else "optimistic"  # else a doubt proves no failure
    return refute(seen.grid, ask, sampled, counted, slack_of(seen, tolerance))


def brief_failure(seen: Inspection, unclear: Treatment, tolerance: float) -> Report | None:
    """A report with only a line that fails, if a few frames show one. It scores higher the more it took."""
    # Files and rules cost nothing to ask, which is why they have no identity to store labels under.
    if not (seen.labeller.identity and (found := _refute(seen, unclear, tolerance))):
        return None
    grid, clip, rows = seen.grid, seen.clip, seen.rows()
    positions = sorted({position for _, position, _ in found.cells})
    frames = tuple(seen.steered[position] for position in positions)
    requirement = grid.spec.requirements[found.requirement]
    line = Line(
        line=requirement.line,
        source=requirement.source,
        beat=requirement.beat,
        outcome="not satisfied",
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
        labeller=seen.labeller.name,
        labels={name: tuple(map(row.get, clip.indices)) for name, row in by_index.items()},
        probabilities={},
        replies=(),
        unclear=unclear,
        outcome="not satisfied",
        verdicts=dict.fromkeys(get_args(Unclear), False),
        score=asked / (grid.frames + 1) / 2,
        lines=(line,),
        questions=(),
        warnings=(*seen.warnings, note),
        steered=seen.steered,
        judged={name: tuple(map(row.get, seen.steered)) for name, row in by_index.items()},
        tolerance=tolerance,
    )


def _in_words(seen: Inspection, found: Refutation) -> str:
    times = defaultdict(list)
    for name, position, present in found.cells:
        times[f"{name} is {'seen' if present else 'not seen'}"].append(
            in_seconds(seen.grid.clock.time(position))
        )
    return ", and ".join(f"{what} at {', '.join(when)}" for what, when in times.items())
