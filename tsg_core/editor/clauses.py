"""Finds the parts of a line that a timeline can edit: one window of time, and the concepts wanted in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..language.plain import Plain, Requirement
from ..language.read_back import change
from ..logic.formula import (
    Always,
    And,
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
from ..logic.negation import Mention, literal, mentions

Kind = Literal["throughout", "sometime", "hold", "change"]
Search = Always | Eventually | Hold | Until
KINDS: dict[type, Kind] = {Always: "throughout", Eventually: "sometime", Hold: "hold", Until: "sometime"}


@dataclass(frozen=True)
class Clause:
    kind: Kind
    interval: Interval
    wanted: tuple[Mention, ...]  # for a change, as it is afterwards
    node: Search | None = None  # the operator that has the interval; a change in plain words has none
    meanwhile: tuple[Mention, ...] = ()  # the left side of an Until, which holds up to the window


class _NotDraggable(Exception):
    pass


def _clauses(node: Formula, branch: int | None) -> Iterator[Clause]:
    if isinstance(node, And | Or):
        for index, operand in enumerate(node.operands):
            yield from _clauses(operand, index if isinstance(node, Or) else branch)
        return
    inner = [each for child in children(node) for each in walk(child)]
    if not isinstance(node, Search) or any(isinstance(each, Temporal | Implies | Constant) for each in inner):
        raise _NotDraggable
    *left, right = (tuple(mentions(child, branch)) for child in children(node))
    yield Clause(KINDS[type(node)], node.interval, right, node, *left)


def _changes(plain: Plain) -> list[Clause]:
    if not all(map(literal, plain.things)):
        return []
    return [
        Clause(
            "change",
            interval,
            tuple(mentions(plain.subject if there else And(tuple(map(Not, plain.things))))),
        )
        for there, interval in zip(plain.form.changes, plain.intervals, strict=True)
    ]


def clauses(line: Requirement) -> list[Clause]:
    """Empty for a line that is read-only on the timeline. A line is editable as a whole or not at all."""
    if line.plain and line.plain.form.changes:
        return _changes(line.plain)
    if line.shape == "untimed":
        return []
    if change(line.formula):
        until = next(node for node in walk(line.formula) if isinstance(node, Until))
        return [Clause("change", until.interval, tuple(mentions(until.right)), until)]
    try:
        return list(_clauses(line.stated, None))
    except _NotDraggable:
        return []
