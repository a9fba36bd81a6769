"""The syntax tree. Spans say where a node was written and take no part in equality."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple


class Span(NamedTuple):
    """Offsets into the spec's text, in code points; `end` is exclusive."""

    start: int
    end: int


@dataclass(frozen=True)
class _Written:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Bound(_Written):
    """A time: seconds, or else a share of the clip."""

    value: Fraction
    in_seconds: bool = False


START = Bound(Fraction(0))
END = Bound(Fraction(1))
HALF_SECOND = Bound(Fraction(1, 2), in_seconds=True)


@dataclass(frozen=True)
class Interval(_Written):
    low: Bound = START
    high: Bound = END
    low_open: bool = False
    high_open: bool = False
    nearest: bool = False  # `at`: the one frame closest to `low`


WHOLE = Interval()


@dataclass(frozen=True)
class Constant(_Written):
    value: bool


@dataclass(frozen=True)
class Atom(_Written):
    name: str


@dataclass(frozen=True)
class Not(_Written):
    operand: Formula


@dataclass(frozen=True)
class And(_Written):
    operands: tuple[Formula, ...]


@dataclass(frozen=True)
class Or(_Written):
    operands: tuple[Formula, ...]


@dataclass(frozen=True)
class Implies(_Written):
    left: Formula
    right: Formula


@dataclass(frozen=True)
class Next(_Written):
    interval: Interval
    operand: Formula


@dataclass(frozen=True)
class Always(_Written):
    interval: Interval
    operand: Formula


@dataclass(frozen=True)
class Eventually(_Written):
    interval: Interval
    operand: Formula


@dataclass(frozen=True)
class Hold(_Written):
    interval: Interval
    operand: Formula
    duration: Bound = HALF_SECOND


@dataclass(frozen=True)
class Until(_Written):
    interval: Interval
    left: Formula
    right: Formula


Temporal = Next | Always | Eventually | Hold | Until
Formula = Constant | Atom | Not | And | Or | Implies | Temporal


def children(formula: Formula) -> tuple[Formula, ...]:
    match formula:
        case Constant() | Atom():
            return ()
        case And() | Or():
            return formula.operands
        case Implies() | Until():
            return formula.left, formula.right
        case _:
            return (formula.operand,)


def walk(formula: Formula) -> Iterator[Formula]:
    """Every node, parents first, from left to right."""
    stack = [formula]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(children(node)))


def is_state(formula: Formula) -> bool:
    """Whether one frame decides the formula."""
    return not any(isinstance(node, Temporal) for node in walk(formula))
