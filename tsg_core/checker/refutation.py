"""Proves that a clip fails its spec from as few frames as it can.

The spec's circuit is read once more: a gate's value is the cost of showing it false. A product needs its
cheapest input shown false, and a sum needs all of them. Each round asks about one frame of the best proof.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..logic.circuit import FIRST_LITERAL
from ..logic.grid import Grid, Unclear
from .labels import Label

_ASKING = 0.5  # the cost of one frame, beside minus the log of the chance that its label is as hoped
_PERSISTENCE = 0.85  # how closely a label follows that of the frame before

Known = Mapping[str, Mapping[int, Label]]  # by concept, and then by frame of the grid


@dataclass(frozen=True)
class Refutation:
    requirement: int  # the place of the line that cannot hold
    cells: tuple[tuple[str, int, bool], ...]  # the evidence: a concept, a frame, and whether it was seen


class _Proof(NamedTuple):
    cost: float  # 0 if it is complete, and infinite if there is none
    dearest: float = 0.0  # the cost of its least likely label, which is the one to ask first
    frame: int = 0


_DONE, _NONE = _Proof(0.0), _Proof(math.inf)


def refute(
    grid: Grid,
    ask: Callable[[int], Known],
    askable: Collection[int],
    unclear: Unclear = "absent",
    slack: Mapping[str, Fraction] | None = None,
) -> Refutation | None:
    """None if the `askable` frames do not settle a failure. `ask` labels one, and returns all that is known.

    A concept's events may move by its `slack`, in seconds, so a label counts only if those around it agree.
    """
    circuit, lines, root = grid.compiled
    reach = {name: list(_reach(grid, (slack or {}).get(name, Fraction(0)))) for name in grid.concepts}
    known: Known = {name: {} for name in reach}
    unasked = set(askable)
    while True:
        proofs = [_DONE, _NONE]  # the constants
        for seen in (False, True):  # "absent" refutes a positive literal, and "present" a negative one
            for name in reach:
                row = [_label_proof(known[name], at, seen, unclear, unasked) for at in range(grid.frames)]
                proofs += (_all_of([row[at] for at in span]) for span in reach[name])
        for is_sum, inputs in circuit.gates:
            proofs.append((_all_of if is_sum else min)([proofs[node] for node in inputs]))
        if proofs[root].cost == math.inf:
            return None
        if proofs[root].cost == 0:
            line = next(place for place, node in enumerate(lines) if proofs[node].cost == 0)
            return Refutation(line, _evidence(grid, proofs, lines[line]))
        unasked.remove(proofs[root].frame)
        known = ask(proofs[root].frame)


def _reach(grid: Grid, seconds: Fraction) -> Iterator[range]:
    """For each frame, those whose label could be moved onto it."""
    times = [grid.clock.time(at) for at in range(grid.frames)]
    for time, following in zip(times, [*times[1:], 2 * times[-1] - times[-2]], strict=True):
        yield range(max(bisect_left(times, following - seconds) - 1, 0), bisect_right(times, time + seconds))


def _label_proof(
    row: Mapping[int, Label], at: int, seen: bool, unclear: Unclear, unasked: set[int]
) -> _Proof:
    """The cost of showing that a concept is `seen`, or is not, in one frame."""
    if at not in unasked:
        label = row.get(at)
        counts = label is not None or (at in row and unclear != "optimistic")
        return _DONE if counts and bool(label) == seen else _NONE
    odds = 1.0
    before, after = (
        max((k for k in row if k < at), default=None),
        min((k for k in row if k > at), default=None),
    )
    for near in (k for k in (before, after) if k is not None):
        agreement = _PERSISTENCE ** abs(near - at) * (1 if bool(row[near]) == seen else -1)
        odds *= (1 + agreement) / (1 - agreement)
    cost = _ASKING + math.log(1 + 1 / odds)
    return _Proof(cost, cost, at)


def _all_of(proofs: list[_Proof]) -> _Proof:
    hardest = max(proofs, key=lambda proof: proof.dearest)
    return _Proof(sum(proof.cost for proof in proofs), hardest.dearest, hardest.frame)


def _evidence(grid: Grid, proofs: list[_Proof], start: int) -> tuple[tuple[str, int, bool], ...]:
    circuit = grid.compiled[0]
    reached, waiting = {start}, [start]
    while waiting:
        if (node := waiting.pop()) >= circuit.first_gate:
            is_sum, inputs = circuit.gates[node - circuit.first_gate]
            false = [source for source in inputs if proofs[source].cost == 0]
            waiting += set(false if is_sum else false[:1]) - reached
            reached.update(waiting)
    literals = (
        divmod(node - FIRST_LITERAL, circuit.cells)
        for node in sorted(reached)
        if FIRST_LITERAL <= node < circuit.first_gate
    )
    return tuple(
        (grid.concepts[cell // grid.frames], cell % grid.frames, bool(negated)) for negated, cell in literals
    )
