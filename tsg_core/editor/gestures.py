"""Turns a gesture on the timeline into changes to the text, and refuses one that would change more."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from ..errors import TSGError
from ..logic.formula import And, Atom, Span, walk
from ..logic.parser import parse
from ..logic.printer import format_formula, format_name
from ..logic.templates import TEMPLATES
from . import restyle
from .bounds import move as move_bounds
from .changes import Change, apply, new_lines, spaced, tidied, written
from .clauses import Kind
from .document import Bar, Document
from .wording import line

_ENTANGLED = "That would change other bars too. Edit this line as text."


def _shared_start(a: str, b: str) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


@dataclass(frozen=True)
class Edit:
    changes: list[Change]  # in order, against the text before the gesture
    document: Document  # after it
    bar: int | None = None  # the bar to select

    def then(self, start: Document, later: Edit) -> Edit:
        """Both edits as one. `start` is the document before this one."""
        if not self.changes:
            return later
        old, new = start.text, later.document.text
        head = _shared_start(old, new)
        tail = _shared_start(old[head:][::-1], new[head:][::-1])
        return Edit(
            [Change(Span(head, len(old) - tail), new[head : len(new) - tail])], later.document, later.bar
        )


def _edit(document: Document, changes: list[Change], bar: int | None = None) -> Edit:
    after = Document(apply(document.text, changes), document.clock)
    if len(after.errors) > len(document.errors):
        known = {error.message for error in document.errors}
        error = next((error for error in after.errors if error.message not in known), after.errors[0])
        raise TSGError(f"That would break the spec. {error.message}")
    return Edit(changes, after, bar)


def _edit_bar(document: Document, index: int, changes: list[Change], added: int = 0) -> Edit:
    """Checks that every other concept is still wanted as it was."""
    edit = _edit(document, tidied(document, document.bars[index].requirement, changes), index)

    def wishes(bars: list[Bar]) -> Counter[tuple[str, bool]]:
        return Counter((bar.concept.casefold().replace("_", " "), bar.present) for bar in bars if bar.place)

    others = wishes(document.bars[:index] + document.bars[index + 1 :])
    now = wishes(edit.document.bars)
    if others - now or now.total() != others.total() + 1 + added:
        raise TSGError(_ENTANGLED)
    return edit


def _unfolded(document: Document, index: int) -> Edit:
    """A `then` line has no bounds to edit, so it first becomes the holds that it stands for."""
    if not 0 <= index < len(document.bars):
        raise TSGError("That bar is no longer in the spec. Try again.")
    requirement = document.bars[index].requirement
    if document.bars[index].place is None:
        raise TSGError(f"This bar of line {requirement.line} is read-only. Edit the line as text.")
    if not (requirement.plain and requirement.plain.form == "then"):
        return Edit([], document)
    assert isinstance(requirement.formula, And)
    holds = "\n".join(map(format_formula, requirement.formula.operands))
    return _edit(document, tidied(document, requirement, [Change(requirement.span, holds)]))


def _check_frames(document: Document, first: int, last: int) -> None:
    if not 0 <= first <= last <= document.clock.last:
        raise TSGError(f"A bar lies within latent frames 0 to {document.clock.last}, not {first} to {last}.")


def _name(name: str) -> str:
    if not name.strip():
        raise TSGError("A concept needs a name. Type a word of the prompt.")
    return " ".join(name.split())


def _append(document: Document, lines: str) -> Edit:
    edit = _edit(document, [new_lines(document, lines)])
    added = len(edit.document.spec.requirements) - len(document.spec.requirements)
    if added != lines.count("\n") + 1 or len(edit.document.errors) < len(document.errors):
        raise TSGError("The last line is unfinished, and a new one would join it. Finish or remove it first.")
    return edit


def create(document: Document, concept: str, kind: Kind, present: bool, first: int, last: int) -> Edit:
    _check_frames(document, first, last)
    edit = _append(document, line(document.clock, format_name(_name(concept)), kind, present, first, last))
    return Edit(edit.changes, edit.document, len(document.bars))


def move(document: Document, bar: int, first: int, last: int) -> Edit:
    _check_frames(document, first, last)
    start = _unfolded(document, bar)
    moved = start.document.bars[bar]
    assert moved.place is not None
    changes = move_bounds(start.document, moved.requirement, moved.place[0], first, last)
    edit = _edit_bar(start.document, bar, changes)
    # The left side of an Until has a bar only while its window starts after frame 0.
    shift = len(edit.document.bars) - len(start.document.bars)
    return start.then(document, Edit(edit.changes, edit.document, bar + shift))


def switch(document: Document, bar: int, kind: Kind, present: bool) -> Edit:
    edit = _unfolded(document, bar)
    old = edit.document.bars[bar]
    if kind != old.kind:
        restyle.require_own_kind(old)
    if "change" in (kind, old.kind) and (kind, present) != (old.kind, old.present):
        changes = restyle.rewrite(edit.document, old, kind, present)
        rewritten = _edit_bar(edit.document, bar, changes)
        selected = len(rewritten.document.bars) - 1 if changes[1:] else bar
        return edit.then(document, Edit(rewritten.changes, rewritten.document, selected))
    if kind != old.kind:
        edit = edit.then(
            document, _edit_bar(edit.document, bar, restyle.switch_kind(edit.document, old, kind))
        )
    if present != old.present:
        changes = restyle.negate(edit.document, edit.document.bars[bar])
        edit = edit.then(document, _edit_bar(edit.document, bar, changes))
    # Without its second `no`, `no a or no b` still denies b.
    if edit.document.bars[bar].present != present:
        raise TSGError(_ENTANGLED)
    return Edit(edit.changes, edit.document, bar)


def delete(document: Document, bar: int) -> Edit:
    start = _unfolded(document, bar)
    changes = restyle.remove(start.document, start.document.bars[bar])
    edit = _edit_bar(start.document, bar, changes, added=-1)
    return start.then(document, Edit(edit.changes, edit.document))


def alternative(document: Document, bar: int, concept: str) -> Edit:
    start = _unfolded(document, bar)
    changes = restyle.add_alternative(start.document, start.document.bars[bar], _name(concept))
    return start.then(document, _edit_bar(start.document, bar, changes, added=1))


def rename(document: Document, concept: str, name: str) -> Edit:
    if concept not in document.lanes:
        raise TSGError("That concept is no longer in the spec. Try again.")
    if document.errors:
        raise TSGError(f"Renaming could miss line {document.errors[0].line}. Fix its error first.")
    spans = {document.spec.concept(concept).span}
    for requirement in document.spec.requirements:
        atoms = [
            node for node in walk(requirement.formula) if isinstance(node, Atom) and node.name == concept
        ]
        if atoms and document.is_locked(requirement):
            raise TSGError(f"Line {requirement.line} is read-only on the timeline. Rename it in the text.")
        spans.update(map(written, atoms))
    changes = [spaced(document.text, Change(span, format_name(_name(name)))) for span in sorted(spans)]
    edit = _edit(document, changes)
    if len(edit.document.lanes) != len(document.lanes):
        raise TSGError("Another concept has that name. Choose a different one.")
    return edit


def template(document: Document, template: str, names: list[str], replace: bool) -> Edit:
    chosen = next((each for each in TEMPLATES if each.id == template), None)
    if chosen is None:
        raise TSGError(f"The templates are {', '.join(each.id for each in TEMPLATES)}. Choose one of them.")
    lines = chosen.text([_name(name) for name in names])
    if len(parse(lines).vocabulary) < len(names):
        raise TSGError("Each role needs a concept of its own. Give them different names.")
    if not replace:
        return _append(document, lines)
    return _edit(document, [Change(Span(0, len(document.text)), lines)])
