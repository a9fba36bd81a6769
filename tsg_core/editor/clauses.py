"""Finds the parts of a line that a timeline can edit: one window of time, and the concepts wanted in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..language.lines import Requirement
from ..language.meanings import Plain
from ..language.read_back import change
from ..logic.formula import (
    Always,
    And,
    Atom,
    Constant,
    Eventually,
    Formula,
    Hold,
    Implies,
    Interval,
    Not,
    Or,
    Temporal,
    Until,
    children,
    walk,
)
from ..logic.negation import literal

Kind = Literal["throughout", "sometime", "hold", "change"]
_KINDS: dict[type, Kind] = {Always: "throughout", Eventually: "sometime", Hold: "hold", Until: "sometime"}
# The plain-word forms that have a time to drag. Any other is read-only on the timeline.
ONE_WINDOW = ("throughout", "never", "sometime", "hold", "sentence")
TWO_CHANGES = ("visit", "absence")
PHASES = ("then", "spans")
SEVERAL_WINDOWS = (*PHASES, "choice")


@dataclass(frozen=True)
class Leaf:
    """One mention of a concept."""

    atom: Atom
    present: bool
    branch: int | None  # which side of an either/or, from 0
    parents: tuple[Formula, ...]  # from the line's formula down to the atom's parent


@dataclass(frozen=True)
class Clause:
    node: Formula
    kind: Kind
    interval: Interval
    leaves: tuple[Leaf, ...]
    meanwhile: tuple[Leaf, ...] = ()  # the left side of an Until, which holds up to the window


class _NotDraggable(Exception):
    pass


def _leaves(node: Formula, parents: tuple[Formula, ...], present: bool, branch: int | None) -> Iterator[Leaf]:
    if isinstance(node, Temporal | Implies | Constant):
        raise _NotDraggable
    if isinstance(node, Atom):
        yield Leaf(node, present, branch, parents)
    is_choice = isinstance(node, Or if present else And)
    for index, child in enumerate(children(node)):
        wanted = present != isinstance(node, Not)
        yield from _leaves(child, (*parents, node), wanted, index if is_choice else branch)


def _clauses(node: Formula, parents: tuple[Formula, ...], branch: int | None) -> Iterator[Clause]:
    inside = (*parents, node)
    if isinstance(node, And | Or):
        for index, operand in enumerate(node.operands):
            yield from _clauses(operand, inside, index if isinstance(node, Or) else branch)
    elif isinstance(node, Always | Eventually | Hold | Until):
        *left, right = (tuple(_leaves(child, inside, True, branch)) for child in children(node))
        yield Clause(node, _KINDS[type(node)], node.interval, right, *left)
    else:
        raise _NotDraggable


def _change(formula: Formula, appears: bool, interval: Interval) -> Clause:
    atom = next(node for node in walk(formula) if isinstance(node, Atom))
    return Clause(formula, "change", interval, (Leaf(atom, appears, None, ()),))


def _two_changes(formula: Formula, plain: Plain) -> list[Clause]:
    if not (found := literal(plain.subject)):
        return []
    appears = found.present == (plain.form == "visit")
    there, back = plain.intervals
    return [_change(formula, appears, there), _change(formula, not appears, back)]


def clauses(requirement: Requirement) -> list[Clause]:
    """Empty for a line that is read-only on the timeline. A line is editable as a whole or not at all."""
    formula, plain = requirement.formula, requirement.plain
    if found := change(formula):
        return [_change(formula, *found[1:])]
    if plain and plain.form in TWO_CHANGES:
        return _two_changes(formula, plain)
    if plain and plain.form not in ONE_WINDOW + SEVERAL_WINDOWS:
        return []
    if plain and plain.form in ONE_WINDOW and isinstance(formula, And):
        formula = formula.operands[0]  # the rest are the absences that `only` or a sentence implies
    try:
        return list(_clauses(formula, (), None))
    except _NotDraggable:
        return []
