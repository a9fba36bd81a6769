"""Reads requirements back in plain English."""

from collections.abc import Sequence
from fractions import Fraction

from ..logic.clock import Clock
from ..logic.formula import (
    END,
    WHOLE,
    Always,
    And,
    Atom,
    Bound,
    Constant,
    Eventually,
    Formula,
    Hold,
    Implies,
    Interval,
    Next,
    Not,
    Or,
    Until,
    is_state,
    names_in,
)
from ..logic.negation import Mention, literal
from ..logic.notation import format_bound
from .forms import APPEARS, LEAVES
from .plain import Plain, Requirement
from .source import shorten

_MAX_NAME = 100
_PARTS = {
    (Fraction(0), Fraction(1, 2)): "the first half",
    (Fraction(1, 2), Fraction(1)): "the second half",
    (Fraction(0), Fraction(1, 3)): "the first third",
    (Fraction(1, 3), Fraction(2, 3)): "the middle third",
    (Fraction(2, 3), Fraction(1)): "the last third",
}


def in_seconds(seconds: float | Fraction) -> str:
    digits = f"{float(seconds):.2f}"
    return f"{digits.removesuffix('0')} s"


def listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else items[0]


def called(name: str) -> str:
    """A beat may be a whole paragraph, and goes by its first words."""
    return name if len(name) <= _MAX_NAME else shorten(name)


def amount(bound: Bound, clock: Clock | None) -> str:
    bound = clock.resolve(bound) if clock else bound
    if bound.in_frames or bound.from_end:
        return format_bound(bound)
    if bound.in_seconds:
        return in_seconds(bound.value)
    return in_seconds(bound.value * clock.seconds) if clock else f"{float(bound.value):.0%} of the clip"


def when(interval: Interval, clock: Clock | None, sometime: bool = False) -> str:
    """A window counted from the start of the clip: `from 1.0 s to 3.0 s`, or `between 1.0 s and 3.0 s`."""
    interval = clock.settled(interval) if clock else interval
    low, high = amount(interval.low, clock), amount(interval.high, clock)
    from_start, to_end = interval.low.is_start and not interval.low_open, interval.high == END
    shares = all(bound.is_simple and not bound.in_seconds for bound in (interval.low, interval.high))
    if interval.nearest and clock:
        return f"at {in_seconds(clock.time(clock.offsets(interval)[0]))}"
    if interval.low == interval.high:
        return "at the start" if from_start else "at the end" if to_end else f"at {low}"
    if from_start and to_end:
        return "at some point" if sometime else "throughout"
    if shares and (part := _PARTS.get((interval.low.value, interval.high.value))):
        return f"at some point in {part}" if sometime else f"throughout {part}"
    if sometime:
        before = f"{'before' if interval.high_open else 'by'} {high}"
        return "at some point " + (
            before if from_start else f"after {low}" if to_end else f"between {low} and {high}"
        )
    if from_start:
        return f"until {high}" if interval.high_open else f"up to and including {high}"
    start = f"from just after {low}" if interval.low_open else f"from {low}"
    return f"{start} on" if to_end else f"{start} {'until' if interval.high_open else 'to'} {high}"


def _later(interval: Interval, clock: Clock | None, sometime: bool) -> str:
    """A window counted from the frame that an outer operator picked."""
    low, high = amount(interval.low, clock), amount(interval.high, clock)
    if interval == WHOLE:
        return "then or later" if sometime else "from then on"
    if interval.low.value == 0 and not interval.low_open:
        return f"within {high}" if sometime else f"for the next {high}"
    if interval.high == END:
        return f"at least {low} later" if sometime else f"from {low} later on"
    return f"between {low} and {high} later" if sometime else f"from {low} to {high} later"


def presence(mention: Mention) -> str:
    return "present" if mention.present else "absent"


def _bracketed(formula: Formula, clock: Clock | None, nested: bool) -> str:
    text = describe(formula, clock, nested)
    simple = literal(formula) or isinstance(formula, Constant | Always | Eventually | Hold | Not)
    return text if simple else f"({text})"


def _timed(formula: Always | Eventually | Hold | Until, clock: Clock | None, nested: bool) -> str:
    sometime = not isinstance(formula, Always)
    window = (_later if nested else when)(formula.interval, clock, sometime)
    if isinstance(formula, Until):
        left, right = (_bracketed(side, clock, nested=True) for side in (formula.left, formula.right))
        return f"{left} until, {window}, {right}"
    operand = describe(formula.operand, clock, nested=True)
    if isinstance(formula, Hold):
        window = f"for at least {amount(formula.duration, clock)} {window}"
    if literal(formula.operand):
        return f"{operand} {window}"
    return f"{window}, {operand}" if is_state(formula.operand) else f"{window}: ({operand})"


def describe(formula: Formula, clock: Clock | None = None, nested: bool = False) -> str:
    """A clause for the formula. `nested` formulas are read at a frame that an outer operator picks."""
    if not nested and is_state(formula):
        return f"in the first frame, {describe(formula, clock, nested=True)}"
    if found := literal(formula):
        return f"{called(found.atom.name)} is {presence(found)}"
    match formula:
        case Constant(value):
            return "anything goes" if value else "the impossible happens"
        case Not(Or(operands)) if all(isinstance(operand, Atom) for operand in operands):
            return describe(And(tuple(map(Not, operands))), clock, nested)
        case Not(operand):
            return f"it is not so that ({describe(operand, clock, nested)})"
        case And(operands) | Or(operands):
            parts = [_bracketed(operand, clock, nested) for operand in operands]
            word = "and" if isinstance(formula, And) else "or"
            return listed(parts, word) if is_state(formula) else f"; {word} ".join(parts)
        case Implies(left, right):
            return f"if {_bracketed(left, clock, nested)}, then {_bracketed(right, clock, nested)}"
        case Next(_, operand):
            return f"one frame {'later' if nested else 'in'}, {_bracketed(operand, clock, nested=True)}"
        case Always() | Eventually() | Hold() | Until():
            return _timed(formula, clock, nested)
    raise AssertionError(formula)


def change(formula: Formula) -> tuple[str, bool, Interval] | None:
    """The concept, whether it appears or leaves, and when, if the formula is one of those expansions."""
    match formula:
        case And((start, Until(interval, before, Always(rest, after)))) if start == before and rest == WHOLE:
            first, then = literal(before), literal(after)
            if first and then and first.atom == then.atom and first.present != then.present:
                return first.atom.name, then.present, interval
    return None


def read_back(requirement: Requirement, clock: Clock | None = None) -> str:
    """One sentence. With a clock, shares of the clip are given in seconds."""
    plain = requirement.plain
    if not plain and (found := change(requirement.formula)):
        name, appears, interval = found
        plain = Plain(APPEARS if appears else LEAVES, (Atom(name),), (interval,))
    return _plain(plain, requirement.stated, clock) if plain else f"{describe(requirement.formula, clock)}."


def _plain(plain: Plain, stated: Formula, clock: Clock | None) -> str:
    """Fills in the form's own sentence."""
    names = [
        called(s.name) if isinstance(s, Atom) else f"({describe(s, clock, nested=True)})"
        for s in plain.subjects
    ]
    spans = [when(interval, clock) for interval in plain.intervals]
    if plain.listed and plain.form.changes:
        names = [f"each of {listed(names_in(plain.subject))}"]
    text = plain.form.reads.format(
        formula=describe(stated, clock) if "{formula}" in plain.form.reads else "",
        names=names,
        sequence=", then ".join(names),
        schedule=", then ".join(f"{name} {span}" for name, span in zip(names, spans, strict=False)),
        span=spans[0],
        moments=[when(interval, clock, sometime=True) for interval in plain.intervals],
        times={1: "once", 2: "twice"}.get(plain.count, f"{plain.count} times"),
        or_more="" if plain.only else " or more",
    )
    return f"{text}, and at no other time." if plain.only else f"{text}."
