"""Builds a formula's circuit (Algorithm 1), pushing negation to the atoms through each operator's dual."""

from collections.abc import Iterator

from .circuit import FALSE, TRUE, Circuit
from .clock import Clock
from .formula import (
    Always,
    And,
    Atom,
    Constant,
    Eventually,
    Formula,
    Hold,
    Implies,
    Next,
    Not,
    Or,
    Temporal,
    Until,
    children,
)
from .sliding import folds, witnesses

FIRST_FRAME = range(1)
_NESTED_UNTIL_WEIGHT = 10  # its gates for a frame, against about one for the other operators


def _window(clock: Clock, formula: Temporal, frames: range) -> tuple[range, int]:
    """The frames that an operator's windows cover when it is read at `frames`, and one window's width."""
    first, last = clock.offsets(formula.interval)
    if isinstance(formula, Next):
        first, last = max(first, 1), min(last, 1)
    if first > last or not frames:
        return range(0), 0
    return range(frames.start + first, min(frames.stop + last, clock.frames)), last - first + 1


def demands(clock: Clock, formula: Formula, frames: range = FIRST_FRAME) -> Iterator[tuple[Formula, range]]:
    """Each subformula, with the frames at which it is read."""
    stack = [(formula, frames)]
    while stack:
        node, read = stack.pop()
        yield node, read
        covered = _window(clock, node, read)[0] if isinstance(node, Temporal) else read
        if isinstance(node, Until):
            stack += [(node.right, covered), (node.left, range(read.start, covered.stop))]
        else:
            stack += [(child, covered) for child in reversed(children(node))]


def cost(formula: Formula, frames: range) -> int:
    """About how many gates one subformula takes, so that a spec too large is refused before it is built."""
    if isinstance(formula, Not):  # it only chooses the other literal, or the dual
        return 1
    return max(len(frames), 1) * (_NESTED_UNTIL_WEIGHT if isinstance(formula, Until) else 1)


class Compiler:
    def __init__(self, circuit: Circuit, clock: Clock) -> None:
        self._circuit = circuit
        self._clock = clock

    def build(self, formula: Formula, frames: range = FIRST_FRAME, negated: bool = False) -> list[int]:
        """The node of `formula`, or of its negation, at each of `frames`."""
        if not frames:
            return []
        match formula:
            case Constant(value):
                return [FALSE if value == negated else TRUE] * len(frames)
            case Atom(name):
                return [self._circuit.literal(name, frame, negated) for frame in frames]
            case Not(operand):
                return self.build(operand, frames, not negated)
            case Implies(left, right):
                return self.build(Or((Not(left), right)), frames, negated)
            case And(operands) | Or(operands):
                rows = [self.build(operand, frames, negated) for operand in operands]
                is_sum = isinstance(formula, Or) != negated
                return [self._circuit.fold(is_sum, nodes) for nodes in zip(*rows, strict=True)]
            case Always() | Eventually() | Next():
                covered, width = _window(self._clock, formula, frames)
                nodes = self.build(formula.operand, covered, negated)
                return folds(self._circuit, isinstance(formula, Always) == negated, nodes, width, len(frames))
            case Hold():
                return self._hold(formula, frames, negated)
            case Until():
                return self._until(formula, frames, negated)

    def _hold(self, formula: Hold, frames: range, negated: bool) -> list[int]:
        """Appendix D's W: the sum, over each run inside the window, of the product along it."""
        covered, width = _window(self._clock, formula, frames)
        run = self._clock.run(formula.duration)
        nodes = self.build(formula.operand, covered, negated)
        runs = folds(self._circuit, negated, nodes, run + 1, len(nodes) - run) if run < width else []
        return folds(self._circuit, not negated, runs, width - run, len(frames))

    def _until(self, formula: Until, frames: range, negated: bool) -> list[int]:
        circuit, count = self._circuit, len(frames)
        covered, width = _window(self._clock, formula, frames)
        if not covered:
            return [TRUE if negated else FALSE] * count
        delay = covered.start - frames.start
        left = self.build(formula.left, range(frames.start, covered.stop), negated)
        right = self.build(formula.right, covered, negated)
        before = folds(circuit, negated, left, delay, count)
        if not negated:  # Eq. 9
            found = witnesses(circuit, left[delay:], right, width, count)
            return [circuit.product(*pair) for pair in zip(before, found, strict=True)]
        # Release: the left side fails before the window, or inside it with no witness yet, or none comes.
        both = [circuit.product(*pair) for pair in zip(left[delay:], right, strict=True)]
        ways = (
            before,
            witnesses(circuit, right, both, width, count),
            folds(circuit, False, right, width, count),
        )
        return [circuit.sum(*nodes) for nodes in zip(*ways, strict=True)]
