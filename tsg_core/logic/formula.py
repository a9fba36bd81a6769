"""The syntax tree. Spans say where a node was written and take no part in equality."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal, NamedTuple


class Span(NamedTuple):
    """Offsets into the spec's text, in code points; `end` is exclusive."""

    start: int
    end: int


@dataclass(frozen=True)
class _Written:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Bound(_Written):
    """A time: seconds, video frames, or else a share of the clip. See `Clock.resolve` for the rest."""

    value: Fraction
    in_seconds: bool = False
    in_frames: bool = False
    from_end: bool = False
    snap: Literal["down", "nearest", "up"] | None = None  # to a frame of the grid
    yields_to: tuple[Bound, ...] = ()  # where it meets one of these, it stops a frame short
    digits: Span | None = field(default=None, compare=False, repr=False)  # the number, without its unit

    @property
    def is_simple(self) -> bool:
        """Whether `value` and `in_seconds` say it all."""
        return not (self.in_frames or self.from_end or self.snap or self.yields_to)

    @property
    def is_start(self) -> bool:
        return self.value == 0 and not self.from_end

    def compares_with(self, other: Bound) -> bool:
        """Whether the two values can be compared without knowing the clip."""
        same_unit = (self.in_seconds, self.in_frames) == (other.in_seconds, other.in_frames)
        return not (self.from_end or other.from_end) and (same_unit or self.is_start or other.is_start)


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
    implied: bool = field(default=False, compare=False)  # not written by the user, and may hold no frame


WHOLE = Interval()


def equal_part(index: int, count: int) -> Interval:
    """One of `count` equal parts of the clip. Only the last holds its end, so none share a frame."""
    low, high = Bound(Fraction(index, count)), Bound(Fraction(index + 1, count))
    return Interval(low, high, high_open=index + 1 < count)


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


def names_in(*formulas: Formula) -> list[str]:
    """The concepts, each once, in the order of their first mention."""
    nodes = (node for formula in formulas for node in walk(formula))
    return list(dict.fromkeys(node.name for node in nodes if isinstance(node, Atom)))


def operands_of(formula: Formula, kind: type[And | Or]) -> tuple[Formula, ...]:
    """The parts of an And, or of an Or. Any other formula is its own one part."""
    return formula.operands if isinstance(formula, And | Or) and isinstance(formula, kind) else (formula,)


def all_of(*parts: Formula) -> Formula:
    return And(parts) if parts[1:] else parts[0]


def substituted(formula: Formula, swap: Callable[[Formula], Formula | None]) -> Formula:
    """With each node replaced for which `swap` gives another."""
    if (swapped := swap(formula)) is not None:
        return swapped
    match formula:
        case Constant() | Atom():
            return formula
        case And() | Or():
            return replace(formula, operands=tuple(substituted(part, swap) for part in formula.operands))
        case Implies() | Until():
            return replace(
                formula, left=substituted(formula.left, swap), right=substituted(formula.right, swap)
            )
    return replace(formula, operand=substituted(formula.operand, swap))


@dataclass(frozen=True)
class Constraint:
    """A formula that must hold at the first frame."""

    formula: Formula
    line: int  # of the spec, from 1
    # Groups of concepts whose changes it gives an order and no time, so that a plan spaces them evenly.
    spread: tuple[tuple[str, ...], ...] = field(default=(), kw_only=True)

    def without_order(self) -> Constraint:
        """Without the Until that keeps the phases of `then` from going back. The paper's template is left."""
        parts = operands_of(self.formula, And)
        timed = [part for part in parts if not (isinstance(part, Until) and part.interval.implied)]
        return self if len(timed) == len(parts) else replace(self, formula=all_of(*timed))


def without(formula: Formula, names: Collection[str]) -> Formula:
    """The formula for a clip that never shows these concepts."""
    return substituted(
        formula, lambda node: Constant(False) if isinstance(node, Atom) and node.name in names else None
    )
