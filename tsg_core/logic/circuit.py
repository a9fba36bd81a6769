"""A circuit of sums and products over a spec's literals.

Read with `or` and `and` it gives the verdict (appendix A) and the solver's clauses; read with log-sum-exp
and addition it gives the score (appendix B). Structural zeros are folded away as it is built.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

FALSE, TRUE = 0, 1
FIRST_LITERAL = 2


class Gate(NamedTuple):
    is_sum: bool
    inputs: tuple[int, ...]


class Scan(NamedTuple):
    """Gates that are the running sum or product of `inputs`, which a tensor library computes in one go."""

    is_sum: bool
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]  # one for each input after the first


class Circuit:
    """Nodes are numbered: two constants, the positive literals, the negative ones, then gates."""

    def __init__(self, concepts: Sequence[str], frames: int) -> None:
        self.frames = frames
        self.cells = len(concepts) * frames
        self.first_gate = FIRST_LITERAL + 2 * self.cells
        self.gates: list[Gate] = []
        self.scans: list[Scan] = []
        self._rows = {name: FIRST_LITERAL + row * frames for row, name in enumerate(concepts)}

    def literal(self, concept: str, frame: int, negated: bool = False) -> int:
        return self._rows[concept] + frame + negated * self.cells

    def fold(self, is_sum: bool, nodes: Iterable[int]) -> int:
        # TRUE does not absorb a sum: it counts 1 towards the score.
        identity = FALSE if is_sum else TRUE
        inputs = tuple(node for node in nodes if node != identity)
        if not is_sum and FALSE in inputs:
            return FALSE
        if len(inputs) < 2:
            return inputs[0] if inputs else identity
        self.gates.append(Gate(is_sum, inputs))
        return self.first_gate + len(self.gates) - 1

    def sum(self, *nodes: int) -> int:
        return self.fold(True, nodes)

    def product(self, *nodes: int) -> int:
        return self.fold(False, nodes)

    def scan(self, is_sum: bool, nodes: Sequence[int]) -> list[int]:
        """The fold of every prefix."""
        prefixes = list(nodes[:1])
        first = len(self.gates)
        for node in nodes[1:]:
            prefixes.append(self.fold(is_sum, (prefixes[-1], node)))
        if made := self.gates[first:]:
            inputs = (made[0].inputs[0], *(gate.inputs[1] for gate in made))
            outputs = range(self.first_gate + first, self.first_gate + len(self.gates))
            self.scans.append(Scan(is_sum, inputs, tuple(outputs)))
        return prefixes

    def evaluate(self, positive: Sequence[bool], negative: Sequence[bool]) -> list[bool]:
        """Every node's truth. A literal and its negation are given apart, so that both may be false."""
        values = [False, True, *positive, *negative]
        for is_sum, inputs in self.gates:
            values.append((any if is_sum else all)(map(values.__getitem__, inputs)))
        return values
