"""Exact satisfiability. A finite score does not prove it: `G dog & F !dog` has one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..errors import SpecError, require
from .circuit import FALSE, FIRST_LITERAL, TRUE, Circuit
from .limits import MAX_CONFLICTS, MAX_PROPAGATIONS, MAX_SOLVER_SIZE

_MAX_RETRIES = 100  # of the steps that only polish an answer


class EffortSpent(SpecError):
    """The solver ran out of its budget."""


def check_size(size: int) -> None:
    if size > MAX_SOLVER_SIZE:
        raise SpecError(
            f"The spec is too large to prove possible: its size on this grid is {size:,}, and the solver's "
            f"limit is {MAX_SOLVER_SIZE:,}. Use fewer lines, less nesting or fewer frames."
        )


class Solver:
    """Asks whether nodes of a circuit can be true together, within one budget for all questions."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._sat = require("pysat.solvers", "Checking that a spec is possible", "python-sat").Glucose4()
        # A variable for each node, from 1; a negative literal is its positive one, negated.
        positive = range(FIRST_LITERAL + 1, FIRST_LITERAL + 1 + circuit.cells)
        gates = range(positive.stop, positive.stop + len(circuit.gates))
        self._variables = variables = [1, 2, *positive, *(-variable for variable in positive), *gates]
        add = self._sat.add_clause
        add([-variables[FALSE]])
        add([variables[TRUE]])
        # The circuit is monotone, so it is enough that a true gate implies its inputs.
        for gate, (is_sum, inputs) in zip(gates, circuit.gates, strict=True):
            if is_sum:
                add([-gate, *(variables[node] for node in inputs)])
            else:
                for node in inputs:
                    add([-gate, variables[node]])

    def possible(self, nodes: Iterable[int]) -> bool:
        spent = self._sat.accum_stats()
        self._sat.conf_budget(max(MAX_CONFLICTS - spent["conflicts"], 1))
        self._sat.prop_budget(max(MAX_PROPAGATIONS - spent["propagations"], 1))
        # With expect_interrupt the solver releases the GIL, so a server keeps answering.
        answer = self._sat.solve_limited([self._variables[node] for node in nodes], expect_interrupt=True)
        if answer is None:
            raise EffortSpent(
                "The solver reached its effort limit before it could tell whether the spec is possible. "
                "Use fewer alternatives or less nesting."
            )
        return bool(answer)

    def _blamed(self, nodes: Sequence[int]) -> list[int]:
        core = set(self._sat.get_core() or ())
        return [node for node in nodes if self._variables[node] in core]

    def _model(self) -> set[int]:
        return {variable - 1 for variable in self._sat.get_model() if variable > 0}

    def clash(self, roots: Sequence[int]) -> list[int]:
        """Roots that cannot hold together, none of them spare if the budget allows. Empty if all can."""
        if self.possible(roots):
            return []
        needed = self._blamed(roots) or list(roots)
        try:
            for root in needed[::-1][:_MAX_RETRIES]:
                rest = [other for other in needed if other != root]
                if not self.possible(rest):
                    needed = rest
        except EffortSpent:
            pass
        return needed

    def example(
        self, roots: Sequence[int], wishes: Mapping[str, Sequence[bool]]
    ) -> dict[str, list[bool]] | None:
        """Labels that satisfy `roots` and keep close to `wishes`."""
        if not self.possible(roots):
            return None
        model, literal, frames = self._model(), self._circuit.literal, range(self._circuit.frames)
        wanted = [literal(name, t, not row[t]) for t in frames for name, row in wishes.items()]
        try:
            for _ in range(_MAX_RETRIES):
                if self.possible([*roots, *wanted]):
                    model = self._model()
                    break
                wanted.remove(self._blamed(wanted)[-1])
        except EffortSpent:
            pass
        return {name: [literal(name, t) in model for t in frames] for name in wishes}
