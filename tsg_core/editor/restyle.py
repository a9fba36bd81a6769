"""Changes to one bar other than its bounds: its kind, its polarity, an alternative to it, its removal."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from ..errors import TSGError
from ..logic.formula import And, Formula, Hold, Not, Or, Span, Until
from ..logic.notation import format_formula, format_name
from .bounds import move
from .changes import Change, insertion, new_lines, token_at, token_index, with_brackets, without_line, written
from .clauses import Clause, Kind, Leaf
from .document import Bar, Document
from .wording import brackets, fit_hold, line, phrase

_OPERATORS = {"throughout": ("G", "always"), "sometime": ("F", "eventually"), "hold": ("hold", "hold")}


def _place(bar: Bar) -> tuple[Clause, Leaf]:
    assert bar.place is not None
    return bar.place


def _nearest_chain(child: Formula, parents: Sequence[Formula]) -> tuple[And | Or, int] | None:
    """The innermost `&` or `|` around a node, and which of its operands holds the node."""
    for parent in reversed(parents):
        if isinstance(parent, And | Or):
            return parent, next(index for index, operand in enumerate(parent.operands) if operand is child)
        child = parent
    return None


def remove(document: Document, bar: Bar, whole_clause: bool = False) -> list[Change]:
    clause, leaf = _place(bar)
    outside = list(takewhile(lambda parent: parent is not clause.node, leaf.parents))
    found = _nearest_chain(clause.node, outside) if whole_clause else _nearest_chain(leaf.atom, leaf.parents)
    if not found:
        return [without_line(document.text, bar.requirement.span)]
    chain, index = found
    spans = [with_brackets(document, operand) for operand in chain.operands]
    if index == 0:
        return [Change(Span(spans[0].start, spans[1].start), "")]
    return [Change(Span(spans[index - 1].end, spans[index].end), "")]


def _literal(leaf: Leaf) -> Formula:
    """The atom, with the negation that stands right before it."""
    return leaf.parents[-1] if isinstance(leaf.parents[-1], Not) else leaf.atom


def _is_subject(bar: Bar, node: Formula) -> bool:
    plain = bar.requirement.plain
    return plain is not None and plain.subjects[0] is node


def negate(document: Document, bar: Bar) -> list[Change]:
    leaf = _place(bar)[1]
    literal = _literal(leaf)
    if literal is not leaf.atom:
        return [Change(Span(written(literal).start, with_brackets(document, leaf.atom).start), "")]
    # `no` reaches over a following `or`, so it is only used before a lone subject.
    word = "no " if _is_subject(bar, literal) else "not " if bar.requirement.plain else "!"
    return [insertion(written(literal).start, word)]


def add_alternative(document: Document, bar: Bar, name: str) -> list[Change]:
    clause, leaf = _place(bar)
    if clause.kind == "change":
        raise TSGError("An appearance or a departure has one concept. Switch the bar to another kind first.")
    literal = _literal(leaf)
    start, end = written(literal)
    other = format_name(name)
    if bar.requirement.plain:
        added = f" or {other}" if literal is leaf.atom else f" or no {other}"
    else:
        added = f" | {other}" if literal is leaf.atom else f" | !{other}"
    parent = leaf.parents[-1 if literal is leaf.atom else -2]
    if _is_subject(bar, literal) or isinstance(parent, Or):
        return [insertion(end, added)]
    return [insertion(start, "("), insertion(end, f"{added})")]


def _frames_as(bar: Bar, kind: Kind, present: bool, end: int) -> tuple[int, int]:
    """A bar that runs to an end of the clip and a change at its other end show the same thing."""
    first, last = bar.first, bar.last
    if bar.kind == "change" and kind != "change" and first == last:
        return (first, end) if present == bar.present else (0, first - 1)
    if bar.kind == "throughout" and kind == "change":
        if first > 0 and last == end and present == bar.present:
            return first, first
        if first == 0 and last < end and present != bar.present:
            return last + 1, last + 1
    return first, last


def rewrite(document: Document, bar: Bar, kind: Kind, present: bool) -> list[Change]:
    """To or from a change, which is a line of its own."""
    leaf = _place(bar)[1]
    if bar.branch is not None:
        raise TSGError("One side of an either/or cannot appear or leave. Edit this line as text.")
    # Only a plain-word line can hold a name of several words without quotes.
    is_bare = bar.requirement.plain and kind == "hold"
    name = format_name(bar.concept) if is_bare else document.spec.source[written(leaf.atom)]
    text = line(document.clock, name, kind, present, *_frames_as(bar, kind, present, document.clock.last))
    if _nearest_chain(leaf.atom, leaf.parents):
        return [*remove(document, bar), new_lines(document, text)]
    return [Change(bar.requirement.span, text)]


def _plain_kind(document: Document, bar: Bar, kind: Kind) -> list[Change]:
    clock, requirement = document.clock, bar.requirement
    assert requirement.plain is not None
    subject = requirement.plain.subject
    if kind != "hold" or bar.only:
        frames = fit_hold(clock, bar.first, bar.last) if kind == "hold" else (bar.first, bar.last)
        start = token_at(document, with_brackets(document, subject).end).span.start
        return [Change(Span(start, requirement.span.end), phrase(clock, kind, True, *frames, bar.only))]
    body = f"({format_formula(subject)})" if isinstance(subject, And | Or) else format_formula(subject)
    return [Change(requirement.span, f"hold{brackets(clock, *fit_hold(clock, bar.first, bar.last))} {body}")]


def switch_kind(document: Document, bar: Bar, kind: Kind) -> list[Change]:
    """Among throughout, sometime and hold. Every bar of the clause switches."""
    clause = _place(bar)[0]
    if bar.requirement.plain:
        return _plain_kind(document, bar, kind)
    operator = token_at(document, written(clause.node).start)
    changes = [Change(operator.span, _OPERATORS[kind][operator.text.lower() in ("always", "eventually")])]
    if isinstance(clause.node, Hold) and (duration := clause.node.duration.span):
        before_for = document.code[token_index(document, duration.start) - 2]
        changes.append(Change(Span(before_for.span.end, duration.end), ""))
    if kind == "hold" and (frames := fit_hold(document.clock, bar.first, bar.last)) != (bar.first, bar.last):
        changes += move(document, clause, *frames)
    return changes


def require_own_kind(bar: Bar) -> None:
    if isinstance(_place(bar)[0].node, Until):
        raise TSGError("This bar is the goal of an Until, so it has no other kind. Edit this line as text.")
