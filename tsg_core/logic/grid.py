"""Formulas on a grid of frames: their verdict, score and satisfiability."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Literal, get_args

from ..errors import SpecError, TSGError
from .circuit import Circuit
from .clock import Clock
from .compiler import Compiler, cost, demands
from .formula import And, Constraint, Formula, names_in
from .limits import MAX_SIZE
from .solver import Solver, check_size
from .windows import Window, sketch, windows

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from .score import Scorer

Labels = Mapping[str, Sequence[bool | int | None]]  # None is "unclear"
Unclear = Literal["absent", "conservative", "optimistic"]


class Grid:
    def __init__(self, lines: Sequence[Constraint], clock: Clock) -> None:
        self.lines = lines
        self.clock = clock
        self.formula = And(tuple(line.formula for line in lines))
        self.concepts = tuple(names_in(self.formula))
        self.size = len(self.concepts) * clock.frames
        for node, frames in demands(clock, self.formula):
            self.size += cost(node, frames)
            if self.size > MAX_SIZE:
                raise SpecError(
                    f"The spec is too large for {clock.frames:,} frames: the limit is {MAX_SIZE:,} pairs of "
                    "subformula and frame. Use fewer lines, less nesting or fewer frames."
                )
        self._scorers: dict[torch.device, Scorer] = {}

    @property
    def frames(self) -> int:
        return self.clock.frames

    @property
    def seconds(self) -> Fraction:
        return self.clock.seconds

    @cached_property
    def compiled(self) -> tuple[Circuit, list[int], int]:
        """The circuit, each line's node, and the node of them all."""
        circuit = Circuit(self.concepts, self.frames)
        compiler = Compiler(circuit, self.clock)
        lines = [compiler.build(formula)[0] for formula in self.formula.operands]
        return circuit, lines, circuit.product(*lines)

    @cached_property
    def without_order(self) -> Grid:
        lines = [line.without_order() for line in self.lines]
        return self if lines == list(self.lines) else Grid(lines, self.clock)

    @property
    def scored(self) -> tuple[Circuit, int]:
        """The circuit and the node that the score is of. It is the paper's, whose templates have no order."""
        circuit, _, root = self.without_order.compiled
        return circuit, root

    def _check_rows(self, lengths: Mapping[str, int], what: str) -> None:
        for name in self.concepts:
            if lengths.get(name) != self.frames:
                found = lengths.get(name, "none")
                raise TSGError(f"{name!r} needs {self.frames} {what}, one for each frame, and has {found}.")

    def _cells(self, labels: Labels) -> list[bool | None]:
        self._check_rows({name: len(row) for name, row in labels.items()}, "labels")
        cells = [label for name in self.concepts for label in labels[name]]
        # Any non-empty string is truthy, so "absent" would otherwise count as present.
        if wrong := [label for label in cells if label is not None and label not in (0, 1)]:
            raise TSGError(f"A label is 1 (present), 0 (absent) or None (unclear), not {wrong[0]!r}.")
        return [None if label is None else bool(label) for label in cells]

    def holds(self, labels: Labels) -> bool:
        """Appendix A's verdict."""
        return self.verdict(labels)

    def verdict(self, labels: Labels, unclear: Unclear = "absent") -> bool:
        """The verdict under one of appendix E.6's treatments of unclear labels."""
        if unclear not in get_args(Unclear):
            raise TSGError(f"Unclear labels are treated as one of {get_args(Unclear)}, not {unclear!r}.")
        circuit, _, root = self.compiled
        cells = self._cells(labels)
        if unclear == "optimistic" and None in cells:
            return self.completion(labels) is not None
        absent = [cell is False if unclear == "conservative" else not cell for cell in cells]
        return circuit.evaluate([bool(cell) for cell in cells], absent)[root]

    def completion(self, labels: Labels, wishes: Labels | None = None) -> dict[str, list[bool]] | None:
        """The labels with every unclear one filled in so that the spec holds, if that can be done.

        They are filled in as near to `wishes` as it allows, or else as absent.
        """
        circuit, _, root = self.compiled
        places = [(name, frame) for name in self.concepts for frame in range(self.frames)]
        cells = zip(places, self._cells(labels), strict=True)
        known = [circuit.literal(*place, not cell) for place, cell in cells if cell is not None]
        liked = {name: [*map(bool, wishes[name] if wishes else [0] * self.frames)] for name in self.concepts}
        return self._solver().example([root, *known], liked)

    def nearest(self, labels: Labels) -> dict[str, list[bool]] | None:
        """A timeline that satisfies the spec and departs little from the labels."""
        return self.completion({name: [None] * self.frames for name in self.concepts}, labels)

    def truth(self, formula: Formula, labels: Labels, frames: range) -> list[bool]:
        """Whether a part of the spec holds at each of `frames`, with unclear as absent."""
        circuit = Circuit(self.concepts, self.frames)
        nodes = Compiler(circuit, self.clock).build(formula, frames)
        cells = self._cells(labels)
        values = circuit.evaluate([bool(cell) for cell in cells], [not cell for cell in cells])
        return [values[node] for node in nodes]

    def _scorer(self, device: torch.device) -> Scorer:
        if device not in self._scorers:
            from .score import Scorer  # parsing and verdicts need no torch

            self._scorers[device] = Scorer(*self.scored, device)
        return self._scorers[device]

    def _stack(self, p: Mapping[str, Tensor]) -> Tensor:
        import torch

        rows = {name: torch.as_tensor(row) for name, row in p.items()}
        self._check_rows({name: row.shape[-1] for name, row in rows.items() if row.ndim}, "scores")
        if not self.concepts:
            like = next(iter(rows.values()), torch.zeros(self.frames))
            return like.new_zeros(*like.shape[:-1], 0, self.frames)
        stacked = torch.stack(torch.broadcast_tensors(*(rows[name] for name in self.concepts)), -2)
        return stacked if stacked.is_floating_point() else stacked.float()

    def score(self, p: Mapping[str, Tensor]) -> Tensor:
        """Appendix B's log score `[...]` of concept scores `[..., frames]`, each from 0 to 1."""
        stacked = self._stack(p)
        return self._scorer(stacked.device).score(stacked)

    def gradient(self, p: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """d score / d p. It is zero throughout if no timeline has a finite score."""
        stacked = self._stack(p)
        rows = self._scorer(stacked.device).gradient(stacked).unbind(-2)
        return dict(zip(self.concepts, rows, strict=True))

    def logit_gradient(self, u: Tensor) -> Tensor:
        """d score / d u for p = sigmoid(u), both `[..., concepts, frames]`."""
        if u.shape[-2:] != (len(self.concepts), self.frames):
            raise TSGError(f"Expected [..., {len(self.concepts)}, {self.frames}], got {list(u.shape)}.")
        return self._scorer(u.device).logit_gradient(u)

    def _solver(self) -> Solver:
        check_size(self.size)
        return Solver(self.compiled[0])

    @cached_property
    def clashing(self) -> tuple[int, ...]:
        """The places of lines that cannot all hold; empty if all can."""
        solver, nodes = self._solver(), self.compiled[1]
        return tuple(map(nodes.index, solver.clash(list(dict.fromkeys(nodes)))))

    def satisfiable(self) -> bool:
        return not self.clashing

    def example(self) -> dict[str, list[bool]] | None:
        """A timeline that satisfies the spec, if there is one."""
        return self._solver().example([self.compiled[2]], sketch(self.lines, self.clock))

    def windows(self) -> list[Window]:
        """Where the spec wants each concept, as far as that is fixed."""
        return windows(self.lines, self.clock)


def equivalent(first: Grid, second: Grid) -> bool:
    """Whether two specs on the same grid accept the same timelines. Concepts are matched by name."""
    if first.clock != second.clock:
        raise SpecError("Two specs can only be compared on the same grid. Use the same frames and seconds.")
    check_size(first.size + second.size)
    circuit = Circuit(list(dict.fromkeys(first.concepts + second.concepts)), first.frames)
    compiler = Compiler(circuit, first.clock)
    differences = [
        circuit.product(*compiler.build(met.formula), *compiler.build(broken.formula, negated=True))
        for met, broken in ((first, second), (second, first))
    ]
    differ = circuit.sum(*differences)
    return not Solver(circuit).possible([differ])
