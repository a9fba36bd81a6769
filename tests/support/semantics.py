"""The paper's definitions, written the slow and obvious way, and random specs to compare them on."""

import math
from fractions import Fraction

from hypothesis import settings
from hypothesis import strategies as st

from tsg_core.logic import formula as f
from tsg_core.logic.notation import format_formula

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)
NAMES = ("cat", "dog")


def _share(bound, seconds):
    return bound.value / seconds if bound.in_seconds else bound.value


def window(interval, t, n, seconds):
    low, high = _share(interval.low, seconds), _share(interval.high, seconds)
    return [
        t + k
        for k in range(n - t)
        if (low < Fraction(k, n - 1) if interval.low_open else low <= Fraction(k, n - 1))
        and (Fraction(k, n - 1) < high if interval.high_open else Fraction(k, n - 1) <= high)
    ]


def support(node, p, n, seconds, t=0):
    """Appendix B's Q. Negating a compound is Boolean only, so it needs 0/1 inputs."""

    def q(child, at):
        return support(child, p, n, seconds, at)

    match node:
        case f.Constant(value):
            return float(value)
        case f.Atom(name):
            return p[name][t]
        case f.Not(f.Atom(name)):
            return 1 - p[name][t]
        case f.Not(operand):
            return float(not q(operand, t))
        case f.Implies(left, right):
            return float(not q(left, t) or bool(q(right, t)))
        case f.And(operands):
            return math.prod(q(operand, t) for operand in operands)
        case f.Or(operands):
            return sum(q(operand, t) for operand in operands)
    frames = window(node.interval, t, n, seconds)
    match node:
        case f.Next():
            return q(node.operand, t + 1) if t + 1 in frames else 0.0
        case f.Always():
            return math.prod(q(node.operand, j) for j in frames)
        case f.Eventually():
            return sum(q(node.operand, j) for j in frames)
        case f.Until():
            return sum(q(node.right, j) * math.prod(q(node.left, r) for r in range(t, j)) for j in frames)
    r = math.ceil(_share(node.duration, seconds) * (n - 1))
    return sum(math.prod(q(node.operand, j + k) for k in range(r + 1)) for j in frames if j + r in frames)


_shares = st.sampled_from([Fraction(k, 12) for k in range(13)])
_bounds = _shares.map(f.Bound) | st.integers(0, 12).map(lambda k: f.Bound(Fraction(k, 4), True))
_intervals = st.just(f.WHOLE) | st.builds(
    lambda ends, low_open, high_open: f.Interval(
        *sorted(ends, key=lambda b: _share(b, 3)), low_open, high_open
    ),
    st.tuples(_bounds, _bounds),
    st.booleans(),
    st.booleans(),
)


def formulas(negations=True):
    """Without `negations`, only the paper's fragment: `!` on atoms alone."""
    atoms = st.sampled_from(NAMES).map(f.Atom)
    leaves = st.one_of(atoms, atoms, atoms.map(f.Not), atoms.map(f.Not), st.booleans().map(f.Constant))

    def grow(inner):
        several = st.lists(inner, min_size=2, max_size=3).map(tuple)
        options = [several.map(f.And), several.map(f.Or), st.builds(f.Until, _intervals, inner, inner)]
        options += [st.builds(node, _intervals, inner) for node in (f.Next, f.Always, f.Eventually, f.Hold)]
        options.append(st.builds(f.Hold, _intervals, inner, _bounds))
        if negations:
            options += [inner.map(f.Not), st.builds(f.Implies, inner, inner)]
        return st.one_of(options)

    def deep(depth):
        return grow(leaves | deep(depth - 1)) if depth else leaves

    return deep(3)


def stored_formulas(grid):
    """Each line's formula, less the order that `then` has kept since the samples were stored."""
    lines = grid.spec.requirements
    return [format_formula(line.without_order().formula, grid.clock) for line in lines]
