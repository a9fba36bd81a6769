"""Measures how early or late events are: how far they must move for a spec to hold.

An event is a concept's appearing or leaving. Moving events keeps their order and their number, so it
never invents a visit or hides one.
"""

import contextlib
import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..language.read_back import in_seconds
from ..logic.circuit import FALSE, TRUE, Circuit
from ..logic.compiler import Compiler
from ..logic.grid import Grid
from ..logic.solver import EffortSpent, Solver

Rows = Mapping[str, Sequence[bool]]
# Labels with more events than this flicker, and no timing would mend them.
_MAX_EVENTS = 64


@dataclass(frozen=True)
class Event:
    concept: str
    appears: bool
    frame: int  # of the grid: the first with the new label


@dataclass(frozen=True)
class Offset:
    concept: str
    event: str  # "appears" or "leaves"
    seen: float  # when, in seconds
    seconds: float  # how late; negative is early

    @property
    def words(self) -> str:
        way = "late" if self.seconds > 0 else "early"
        return f"{self.concept} {self.event} {in_seconds(abs(self.seconds))} {way}"


def events(rows: Rows) -> list[Event]:
    return [
        Event(name, row[frame], frame)
        for name, row in rows.items()
        for frame in range(1, len(row))
        if row[frame] != row[frame - 1]
    ]


def arrange(grid: Grid, rows: Rows, places: Mapping[Event, range]) -> dict[str, list[bool]] | None:
    """Rows that satisfy the spec with each event at one of its places, if there are any.

    The place 0 is before the clip, and `grid.frames` is after it.
    """
    solver, roots = _problem(grid, rows, places)
    return solver.example(roots, {name: rows[name] for name in grid.concepts})


def _problem(grid: Grid, rows: Rows, places: Mapping[Event, range]) -> tuple[Solver, list[int]]:
    circuit = Circuit(grid.concepts, grid.frames)
    roots = Compiler(circuit, grid.clock).build(grid.formula)
    for name in grid.concepts:
        own = [(event, frames) for event, frames in places.items() if event.concept == name]
        first = not own[0][0].appears if own else rows[name][0]
        roots.append(_has_runs(circuit, name, first, [frames for _, frames in own]))
    return Solver(circuit), roots


def _has_runs(circuit: Circuit, name: str, first: bool, starts: Sequence[range]) -> int:
    """The node for: the row starts as `first`, and changes once within each of `starts`."""
    end = circuit.frames
    # For the run before this one and for this one, by frame: the row is right so far, and is in that run.
    before: dict[int, int] = {}
    inside = {-1: TRUE}
    for run, (begins, ends) in enumerate(itertools.pairwise([range(0), *starts, range(end + 1)])):
        if run:
            before, inside = inside, {}
        for frame in range(begins.start, ends.stop - 1):
            enters = before.get(frame - 1, FALSE) if frame in begins else FALSE
            has_label = circuit.literal(name, frame, negated=first == bool(run % 2))
            inside[frame] = circuit.product(circuit.sum(inside.get(frame - 1, FALSE), enters), has_label)
    return circuit.sum(inside.get(end - 1, FALSE), before.get(end - 1, FALSE))


def _times(grid: Grid) -> list[Fraction]:
    """Each frame's time, and that of one more after the end."""
    times = [grid.clock.time(frame) for frame in range(grid.frames)]
    return [*times, 2 * times[-1] - times[-2]]


def _places(times: Sequence[Fraction], event: Event, seconds: Fraction) -> range:
    """Only an absence may be pushed off an end of the clip: what was seen stays seen."""
    return range(
        max(bisect_left(times, times[event.frame] - seconds), not event.appears),
        min(bisect_right(times, times[event.frame] + seconds), len(times) - event.appears),
    )


def within(grid: Grid, rows: Rows, slack: Mapping[str, Fraction]) -> dict[str, list[bool]] | None:
    """Rows that satisfy the spec, with no concept's event moved by more seconds than its `slack`."""
    times, seen = _times(grid), events({name: rows[name] for name in grid.concepts})
    return arrange(grid, rows, {event: _places(times, event, slack[event.concept]) for event in seen})


def offsets(grid: Grid, rows: Rows) -> tuple[Offset, ...]:
    """The least moves that would satisfy the spec. Empty if the fault is not one of timing."""
    rows = {name: rows[name] for name in grid.concepts}
    seen = events(rows)
    if len(seen) > _MAX_EVENTS:
        return ()
    # What is there from the first frame may have appeared too early.
    at_start = [Event(name, True, 0) for name, row in rows.items() if row[0]]
    with contextlib.suppress(EffortSpent):
        return _least_moves(grid, rows, seen) or _least_moves(grid, rows, [*at_start, *seen])
    return ()


def _least_moves(grid: Grid, rows: Rows, seen: Sequence[Event]) -> tuple[Offset, ...]:
    """Makes the largest move as small as it can be, and then each in turn."""
    times = _times(grid)
    distances = sorted({abs(time - times[event.frame]) for event in seen for time in times})
    places: dict[Event, range] = {}

    def fits(changes: Mapping[Event, range]) -> bool:
        solver, roots = _problem(grid, rows, {**places, **changes})
        return solver.possible(roots)

    def narrowest(moving: Sequence[Event]) -> dict[Event, range]:
        def spans(distance: Fraction) -> dict[Event, range]:
            return {event: _places(times, event, distance) for event in moving}

        distance = _first(distances, lambda distance: fits(spans(distance)))
        return {} if distance is None else spans(distance)

    places = narrowest(seen)
    found = []
    for event in places:
        span = narrowest([event])[event]
        places[event] = span[:1] if len(span) == 1 or fits({event: span[:1]}) else span[-1:]
        if late := times[event.frame] - times[places[event][0]]:
            verb = "appears" if event.appears else "leaves"
            found.append(Offset(event.concept, verb, float(times[event.frame]), float(late)))
    return tuple(found)


def _first(distances: Sequence[Fraction], enough: Callable[[Fraction], bool]) -> Fraction | None:
    """The least that is enough. Short distances are tried first, because they are quick to try."""
    low = 0
    while low < len(distances):
        high = min(2 * low, len(distances) - 1)
        if enough(distances[high]):
            return distances[bisect_left(distances, True, low, high, key=enough)]
        low = high + 1
    return None
