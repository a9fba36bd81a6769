"""Turns a gesture on a bar into changes to the text, and refuses one that would change more."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from ..errors import TSGError
from ..language.folding import fold
from ..logic.formula import And
from ..logic.negation import literal
from ..logic.notation import format_formula, format_name
from . import blocks, bounds, phases, restyle, retiming
from .changes import Change, tidied, without_line, written
from .clauses import PHASES, SEVERAL_WINDOWS, TWO_CHANGES, Kind
from .document import Bar, Document
from .edits import ENTANGLED, Edit, appended, check_frames, checked, editable_bar, tidy_name
from .wording import line


def _edit_bar(document: Document, index: int, changes: list[Change], added: int = 0) -> Edit:
    """Checks that every other concept is still wanted as it was."""
    edit = checked(document, tidied(document, document.bars[index].requirement, changes), index)

    def wishes(bars: list[Bar]) -> Counter[tuple[str, bool]]:
        return Counter((fold(bar.concept), bar.present) for bar in bars if bar.place)

    others = wishes(document.bars[:index] + document.bars[index + 1 :])
    now = wishes(edit.document.bars)
    if others - now or now.total() != others.total() + 1 + added:
        raise TSGError(ENTANGLED)
    return edit


def _rewritten(document: Document, bar: Bar, text: str) -> Edit:
    return checked(document, tidied(document, bar.requirement, [Change(bar.requirement.span, text)]))


def _unfolded(document: Document, bar: Bar) -> Edit:
    """A line of phases or options has no words for one bar alone, so it first becomes its formulas."""
    formula = bar.requirement.formula
    parts = formula.operands if isinstance(formula, And) else (formula,)
    return _rewritten(document, bar, "\n".join(map(format_formula, parts)))


def _restyled(document: Document, index: int, restyling: Callable[[Document], Edit]) -> Edit:
    """Restyles a bar in the user's own wording or, where that cannot say it, in the standard one."""
    bar = editable_bar(document, index)
    plain = bar.requirement.plain
    if plain is None:
        return restyling(document)
    if plain.form in SEVERAL_WINDOWS:
        start = _unfolded(document, bar)
        return start.then(document, restyling(start.document))
    time = plain.interval.span
    if plain.form != "never" and not (time and time.start < written(plain.subject).start):
        try:
            return restyling(document)
        except TSGError:
            if not literal(plain.subject):
                raise
    start = _rewritten(document, bar, retiming.standard_line(document, bar, bar.first, bar.last, bar.only))
    return start.then(document, restyling(start.document))


def _require_single(bar: Bar) -> None:
    if bar.edges:
        raise TSGError("A timed sentence is present in its span and absent outside it. It has no other kind.")
    if bar.form in TWO_CHANGES:
        raise TSGError("This line has two changes. Delete one of them first, or edit the line as text.")


def create(
    document: Document, concept: str, kind: Kind, present: bool, first: int, last: int, only: bool = False
) -> Edit:
    check_frames(document, first, last)
    name = format_name(tidy_name(concept))
    edit = appended(document, line(document.clock, name, kind, present, first, last, only))
    return replace(edit, bar=len(document.bars))


def move(document: Document, bar: int, first: int, last: int, joined: bool = False) -> Edit:
    check_frames(document, first, last)
    moved = editable_bar(document, bar)
    if moved.edges:
        return blocks.move(document, bar, first, last, joined)
    if moved.form not in (None, "then"):
        return replace(retiming.move(document, bar, first, last), bar=bar)
    start = _unfolded(document, moved) if moved.form else Edit([], document)
    place = start.document.bars[bar].place
    assert place is not None
    edit = _edit_bar(start.document, bar, bounds.move(start.document, place[0], first, last))
    # The left side of an Until has a bar only while its window starts after frame 0.
    shift = len(edit.document.bars) - len(start.document.bars)
    return start.then(document, replace(edit, bar=bar + shift))


def _switch(document: Document, bar: int, kind: Kind, present: bool) -> Edit:
    edit, old = Edit([], document), document.bars[bar]
    if kind != old.kind:
        restyle.require_own_kind(old)
    if "change" in (kind, old.kind) and (kind, present) != (old.kind, old.present):
        changes = restyle.rewrite(document, old, kind, present)
        edit = _edit_bar(document, bar, changes)
        return replace(edit, bar=len(edit.document.bars) - 1 if changes[1:] else bar)
    if kind != old.kind:
        edit = _edit_bar(document, bar, restyle.switch_kind(document, old, kind))
    if present != old.present:
        changes = restyle.negate(edit.document, edit.document.bars[bar])
        edit = edit.then(document, _edit_bar(edit.document, bar, changes))
    # Without its second `no`, `no a or no b` still denies b. With a `no`, `a in the first half` is no hold.
    new = edit.document.bars[bar]
    if (fold(new.concept), new.kind, new.present) != (fold(old.concept), kind, present):
        raise TSGError(ENTANGLED)
    return replace(edit, bar=bar)


def switch(document: Document, bar: int, kind: Kind, present: bool) -> Edit:
    old = editable_bar(document, bar)
    if (old.kind, old.present) == (kind, present):
        return Edit([], document, bar)
    _require_single(old)
    if old.only and old.present and not present:  # with `only`, it would be wanted at all other times
        start = _rewritten(document, old, retiming.standard_line(document, old, old.first, old.last, False))
        return start.then(document, switch(start.document, bar, kind, present))
    return _restyled(document, bar, lambda start: _switch(start, bar, kind, present))


def alternative(document: Document, bar: int, concept: str) -> Edit:
    _require_single(editable_bar(document, bar))

    def add(start: Document) -> Edit:
        return _edit_bar(start, bar, restyle.add_alternative(start, start.bars[bar], tidy_name(concept)), 1)

    return _restyled(document, bar, add)


def delete(document: Document, bar: int) -> Edit:
    old = editable_bar(document, bar)
    if old.form in TWO_CHANGES:
        return _rewritten(document, old, retiming.other_change(document, old))

    def remove(start: Document) -> Edit:
        return _edit_bar(start, bar, restyle.remove(start, start.bars[bar]), added=-1)

    return replace(remove(document) if old.edges else _restyled(document, bar, remove), bar=None)


def delete_phase(document: Document, bar: int) -> Edit:
    """Deletes every bar that shares this one's window. In a line of phases, the others close the gap."""
    old = editable_bar(document, bar)
    assert old.place is not None
    if old.form in PHASES:
        clauses = document.clauses[old.requirement.span]
        return phases.drop(
            document, old.requirement, next(i for i, c in enumerate(clauses) if c is old.place[0])
        )
    if old.form in TWO_CHANGES:
        return delete(document, bar)
    if old.form == "choice":
        return checked(document, [without_line(document.text, old.requirement.span)])
    return checked(
        document, tidied(document, old.requirement, restyle.remove(document, old, whole_clause=True))
    )
