"""Prints a line again after a gesture has changed its meaning. Plain words stay plain words."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import TSGError
from ..language.forms import APPEARS, HOLD, LEAVES, SOMETIME, SPANS, THROUGHOUT
from ..language.plain import Plain, Requirement
from ..language.saying import in_words
from ..logic.clock import Clock
from ..logic.formula import (
    HALF_SECOND,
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
    children,
    operands_of,
)
from ..logic.negation import mentions
from ..logic.notation import format_formula
from .clauses import KINDS, Clause, Kind
from .document import Document
from .frames import moment, window

Frames = tuple[int, int]  # the first and the last
_FORMS = {"throughout": THROUGHOUT, "sometime": SOMETIME, "hold": HOLD}


def one_window(
    state: Formula, kind: Kind, interval: Interval, only: bool = False, duration: Bound = HALF_SECOND
) -> str:
    """The line that wants a state in an interval. A change is to a concept's presence or absence."""
    if kind == "change":
        form, subject = (LEAVES, state.operand) if isinstance(state, Not) else (APPEARS, state)
        return in_words(Plain(form, (subject,), (interval,)))
    # With `only`, what is absent here would be wanted at all other times.
    only = only and any(each.present for each in mentions(state))
    listed = all(isinstance(part, Atom) for part in operands_of(state, And))
    return in_words(Plain(_FORMS[kind], (state,), (interval,), only, duration, listed=listed))


def with_frames(clock: Clock, plain: Plain, frames: Sequence[Frames]) -> str:
    """A line of phases, changes or options, with these frames for each."""
    if plain.form.shape == "phases":
        intervals = [
            window(clock, *each, high_open=place < len(frames)) for place, each in enumerate(frames, 1)
        ]
        return in_words(replace(plain, form=SPANS, intervals=tuple(intervals)))
    moments = (moment(clock, *each, like) for each, like in zip(frames, plain.intervals, strict=False))
    return in_words(replace(plain, intervals=tuple(moments)))


def with_clause(document: Document, line: Requirement, clause: Clause, new: Formula | None) -> str:
    """The line with another operator in place of the clause's own, or with none."""
    formula = replaced(line.stated, clause.node, new)
    if formula is None or line.plain is None:
        return format_formula(formula) if formula else ""
    parts = operands_of(formula, And)
    if any(isinstance(part, Or) for part in parts):
        raise TSGError("Both sides of an either/or share their words. Edit this line as text.")
    return "\n".join(_clause_in_words(document, line.plain, part) for part in parts)


def _clause_in_words(document: Document, plain: Plain, node: Formula) -> str:
    assert isinstance(node, Always | Eventually | Hold)
    kind, interval = KINDS[type(node)], node.interval
    is_before = (
        kind == "throughout" and interval.high_open and interval.low.is_start and interval.high.is_simple
    )
    if not is_before:
        frames = document.frames_of(Clause(kind, interval, ()))
        interval = (window if kind == "hold" else moment)(document.clock, *frames, interval)
    duration = node.duration if isinstance(node, Hold) else HALF_SECOND
    return one_window(node.operand, kind, interval, plain.only, duration)


def replaced(formula: Formula, old: Formula | None, new: Formula | None) -> Formula | None:
    """With `new` in place of that very node. Without one the node goes, with all that it leaves empty."""
    if formula is old:
        return new
    parts = [replaced(child, old, new) for child in children(formula)]
    kept = [part for part in parts if part is not None]
    match formula:
        case Atom() | Constant():
            return formula
        case And() | Or() if kept:
            flat = tuple(each for part in kept for each in operands_of(part, type(formula)))
            return replace(formula, operands=flat) if flat[1:] else flat[0]
        case _ if len(kept) < len(parts):
            return None
        case Until() | Implies():
            return replace(formula, left=kept[0], right=kept[1])
        case Not() | Next() | Always() | Eventually() | Hold():
            return replace(formula, operand=kept[0])
    return None


def without_subject(document: Document, line: Requirement, plain: Plain, index: int) -> str:
    """A line of phases, or of things in order, less one. A neighbour takes over a phase's time."""
    subjects = plain.subjects[:index] + plain.subjects[index + 1 :]
    if not subjects[1:]:
        return in_words(Plain(THROUGHOUT if line.shape == "phases" else SOMETIME, subjects))
    if plain.form is not SPANS:
        return in_words(replace(plain, subjects=subjects))
    frames = list(map(document.frames_of, document.clauses[line.span]))
    first, last = frames.pop(index)
    heir = min(index, len(frames) - 1)
    frames[heir] = min(first, frames[heir][0]), max(last, frames[heir][1])
    return with_frames(document.clock, replace(plain, subjects=subjects), frames)
