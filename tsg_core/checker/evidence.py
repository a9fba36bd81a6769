"""From labels in any of a video's frames to one label for each steered frame, without guessing."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from ..logic.grid import Grid
from ..logic.runs import runs_of
from .labels import Label
from .offsets import arrange, events

# Seconds between two labels. Up to this far apart, nothing is taken to come and go between them.
_NEAR = Fraction(11, 10)
# Up to this far, a change between them is as well placed as a labeller can place it.
_ADJACENT = Fraction(11, 20)
_MAX_TRIED = 8  # glimpses for which both places are tried; more than that are no accident


class Cell(NamedTuple):
    label: Label
    probability: float | None
    is_missing: bool = False  # nobody looked


class Gap(NamedTuple):
    """Positions with no sure label, within which a concept appears or leaves."""

    name: str
    positions: range


UNKNOWN = Cell(None, None, is_missing=True)
Bridge = tuple[Gap, Cell, Cell]  # with the labels before and after
Known = Mapping[str, Mapping[int, Cell]]  # by concept, and then by frame of the video
Cells = dict[str, list[Cell]]  # by concept, and then by position
Rows = Mapping[str, Sequence[Label]]


def labels_of(cells: Mapping[str, Sequence[Cell]]) -> dict[str, tuple[Label, ...]]:
    return {name: tuple(cell.label for cell in row) for name, row in cells.items()}


def _changing_at(rows: Rows, changes: Mapping[Gap, int]) -> dict[str, list[Label]]:
    filled = {name: list(row) for name, row in rows.items()}
    for (name, positions), change in changes.items():
        for at in positions:
            filled[name][at] = rows[name][positions.start - 1 if at < change else positions.stop]
    return filled


def _as_wanted(grid: Grid, rows: Rows, gaps: Sequence[Gap]) -> dict[str, list[Label]]:
    """With each gap's change where the spec wants it, if it can be, and else in its middle."""
    halved = _changing_at(rows, {gap: gap.positions[len(gap.positions) // 2] for gap in gaps})
    if not gaps or grid.verdict(halved, "conservative"):
        return halved
    definite = {name: list(map(bool, row)) for name, row in halved.items()}
    places = {}
    for event in events(definite):
        own = (range(at.start, at.stop + 1) for name, at in gaps if name == event.concept)
        places[event] = next((at for at in own if event.frame in at), range(event.frame, event.frame + 1))
    if moved := arrange(grid, definite, places):
        for name, at in gaps:
            halved[name][at.start : at.stop] = moved[name][at.start : at.stop]
    return halved


def with_entrances(grid: Grid, cells: Cells) -> dict[str, list[Label]]:
    """A thing that is half in the picture is unclear, so a short doubt at a change counts for the clip."""
    rows = labels_of(cells)
    gaps = [
        Gap(name, run)
        for name, row in rows.items()
        for label, run in runs_of(row)
        if label is None
        and not all(cells[name][at].is_missing for at in run)
        and run.start > 0
        and run.stop < len(row)
        and row[run.start - 1] != row[run.stop]
        and grid.clock.time(run.stop) - grid.clock.time(run.start - 1) <= _NEAR
    ]
    return _as_wanted(grid, rows, gaps)


def on_steered(grid: Grid, known: Known, steered: Sequence[int], rate: Fraction, trusted: bool) -> Cells:
    """A steered frame with no label of its own is unclear, unless those around it settle it.

    If they are `trusted`, labels that agree settle all that lies between them, however far apart.
    """
    cells: Cells = {}
    narrow: list[Bridge] = []
    wide: list[Bridge] = []
    for name, own in known.items():
        labelled = sorted(own)
        cells[name] = row = [own.get(index, UNKNOWN) for index in steered]
        for a, b in itertools.pairwise([2 * steered[0] - labelled[0] - 1, *labelled, steered[-1] + 1]):
            positions = range(bisect_right(steered, a), bisect_left(steered, b))
            one, other = own.get(a) or own[b], own.get(b) or own[a]
            seconds = (b - a) / rate
            if one.label == other.label and (trusted or seconds <= _NEAR):
                row[positions.start : positions.stop] = [one] * len(positions)
            elif positions and None not in (one.label, other.label) and seconds <= _NEAR:
                (narrow if seconds <= _ADJACENT else wide).append((Gap(name, positions), one, other))
    return _bridged(grid, cells, narrow, wide)


def _bridged(grid: Grid, cells: Cells, narrow: Sequence[Bridge], wide: Sequence[Bridge]) -> Cells:
    """A change in a wide gap counts only if the spec holds with it at either end."""

    def filled(bridges: Sequence[Bridge], share: Fraction) -> Cells:
        copy = {name: list(row) for name, row in cells.items()}
        for (name, at), one, other in bridges:
            before = int(len(at) * share)
            copy[name][at.start : at.stop] = [one] * before + [other] * (len(at) - before)
        return copy

    if wide and all(grid.verdict(labels_of(filled(wide, Fraction(end))), "optimistic") for end in (0, 1)):
        cells = filled(wide, Fraction(1, 2))
    cells = filled(narrow, Fraction(1, 2))
    rows = labels_of(cells)
    inner = [gap for gap, one, other in narrow if _lies_between(rows, gap, one.label, other.label)]
    placed = _as_wanted(grid, rows, inner)
    return {
        name: [
            cell if cell.label == new else Cell(new, None)
            for cell, new in zip(row, placed[name], strict=True)
        ]
        for name, row in cells.items()
    }


def _lies_between(rows: Rows, gap: Gap, before: Label, after: Label) -> bool:
    row, at = rows[gap.name], gap.positions
    return at.start > 0 and at.stop < len(row) and (row[at.start - 1], row[at.stop]) == (before, after)


class _Glimpse(NamedTuple):
    """A frame between two steered ones that differs from both: a flash, or a dropout."""

    name: str
    frame: int
    cell: Cell
    places: tuple[int, int]  # the positions on its two sides, the nearer first


def _glimpses(cells: Cells, known: Known, steered: Sequence[int]) -> Iterator[_Glimpse]:
    for name, row in cells.items():
        own, labelled = known[name], sorted(known[name])
        sure = [at for at, cell in enumerate(row) if cell.label is not None]
        for at, (a, b) in enumerate(itertools.pairwise(steered)):
            after = bisect_right(sure, at)
            around = {row[place].label for place in sure[max(after - 1, 0) : after + 1]}
            between = labelled[bisect_right(labelled, a) : bisect_left(labelled, b)]
            odd = [index for index in between if own[index].label not in around]
            if odd and len(around) < 2:
                index = min(odd, key=lambda index: (own[index].label is None, not own[index].label))
                yield _Glimpse(name, index, own[index], (at, at + 1) if 2 * index <= a + b else (at + 1, at))


def with_glimpses(grid: Grid, cells: Cells, known: Known, steered: Sequence[int]) -> tuple[Cells, list[int]]:
    """Each takes the place of a steered frame beside it, so it breaks a line only inside the line's span.

    Also returns the video frame that each position then stands for.
    """
    glimpses = sorted(_glimpses(cells, known, steered), key=lambda glimpse: glimpse.cell.label is None)
    cells, judged = {name: list(row) for name, row in cells.items()}, list(steered)
    # A label that breaks the spec is never hidden, and nor is another glimpse.
    kept = {
        (window.concept, at)
        for window in (grid.windows() if glimpses else ())
        if window.kind == "throughout"
        for at in range(window.first, window.last + 1)
        if cells[window.concept][at].label == (not window.present)
    }

    def drawbacks(glimpse: _Glimpse, at: int) -> tuple[bool, bool]:
        """Whether it would merge with the frame beyond, hiding an event, and whether it breaks the spec."""
        row = [cell.label for cell in cells[glimpse.name]]
        beyond = at + 1 if at == max(glimpse.places) else at - 1
        merges = row[at] is not None and row[beyond : beyond + 1] != [row[at]]
        row[at] = glimpse.cell.label
        rows = labels_of(cells) | {glimpse.name: tuple(row)}
        return merges, len(glimpses) <= _MAX_TRIED and not grid.verdict(rows, "conservative")

    for glimpse in glimpses:
        name, row = glimpse.name, cells[glimpse.name]
        is_shown = any(row[at].label == glimpse.cell.label for at in glimpse.places)
        if not is_shown and (free := [at for at in glimpse.places if (name, at) not in kept]):
            at = min(free, key=partial(drawbacks, glimpse))
            row[at], judged[at] = glimpse.cell, glimpse.frame
            kept.add((name, at))
    return cells, judged
