"""Moves negation inward, for the code that reads a formula's shape. The compiler has the other duals."""

from collections.abc import Iterator
from typing import NamedTuple

from .formula import Always, And, Atom, Eventually, Formula, Implies, Not, Or, children, substituted


class Mention(NamedTuple):
    atom: Atom
    present: bool  # whether the formula is helped by the concept's presence, or by its absence
    branch: int | None  # which side of an either/or, from 0


def opposite(formula: Formula) -> Formula:
    return formula.operand if isinstance(formula, Not) else Not(formula)


def opened(formula: Formula) -> Formula:
    """The same formula with an outer negation or implication moved one level in, where there is a dual."""
    match formula:
        case Implies(left, right):
            return Or((Not(left), right))
        case Not(Not(operand)):
            return opened(operand)
        case Not(Implies(left, right)):
            return And((left, Not(right)))
        case Not(And(operands)):
            return Or(tuple(map(Not, operands)))
        case Not(Or(operands)):
            return And(tuple(map(Not, operands)))
        case Not(Always(interval, operand)):
            return Eventually(interval, Not(operand))
        case Not(Eventually(interval, operand)):
            return Always(interval, Not(operand))
    return formula


def mentions(formula: Formula, branch: int | None = None) -> Iterator[Mention]:
    """Each concept where it stands, from left to right."""
    match formula := opened(formula):
        case Atom():
            yield Mention(formula, True, branch)
        case Not(operand):
            yield from (each._replace(present=not each.present) for each in mentions(operand, branch))
        case _:
            for index, child in enumerate(children(formula)):
                # Inside an either/or, only a first option of a first option keeps branch 0.
                yield from mentions(child, (branch or index) if isinstance(formula, Or) else branch)


def literal(formula: Formula) -> Mention | None:
    """Its one mention, if the formula is a concept or the negation of one."""
    atom = formula.operand if isinstance(formula, Not) else formula
    return Mention(atom, atom is formula, None) if isinstance(atom, Atom) else None


def inward(formula: Formula) -> Formula:
    """With each negation as far in as `opened` can take it."""

    def swap(node: Formula) -> Formula | None:
        return inward(moved) if (moved := opened(node)) is not node else None

    return substituted(formula, swap)
