"""What a gesture did to a document, checked by reading the new text."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ..errors import TSGError
from ..language.lines import Requirement
from .changes import Change, apply, difference, new_lines, tidied
from .document import Bar, Document

ENTANGLED = "That would change other bars too. Edit this line as text."


@dataclass(frozen=True)
class Edit:
    changes: list[Change]  # in order, against the text before the gesture
    document: Document  # after it
    bar: int | None = None  # the bar to select
    notice: str | None = None  # what it did besides what was asked

    def then(self, start: Document, later: Edit) -> Edit:
        """Both edits as one. `start` is the document before this one."""
        if not self.changes:
            return later
        return replace(later, changes=[difference(start.text, later.document.text)])


def checked(document: Document, changes: list[Change], bar: int | None = None) -> Edit:
    after = Document(apply(document.text, changes), document.clock)
    if len(after.errors) > len(document.errors):
        known = {error.message for error in document.errors}
        error = next((error for error in after.errors if error.message not in known), after.errors[0])
        raise TSGError(f"That would break the spec. {error.message}")
    return Edit(changes, after, bar)


def first_that(
    document: Document, line: Requirement, rewrites: Iterable[list[Change]], fits: Callable[[Document], bool]
) -> Edit:
    """The first rewrite of a line that reads as it should. The grammar itself is the judge."""
    for changes in rewrites:
        changes = tidied(document, line, changes)
        after = Document(apply(document.text, changes), document.clock)
        same_lines = len(after.spec.requirements) == len(document.spec.requirements)
        if same_lines and len(after.errors) == len(document.errors) and fits(after):
            return Edit(changes, after)
    raise TSGError("These words cannot say that. Edit this line as text.")


def place_of(document: Document, line: Requirement) -> int:
    return next(index for index, each in enumerate(document.spec.requirements) if each is line)


def check_frames(document: Document, first: int, last: int) -> None:
    if not 0 <= first <= last <= document.clock.last:
        raise TSGError(f"A bar lies within latent frames 0 to {document.clock.last}, not {first} to {last}.")


def editable_bar(document: Document, index: int) -> Bar:
    if not 0 <= index < len(document.bars):
        raise TSGError("That bar is no longer in the spec. Try again.")
    bar = document.bars[index]
    if bar.place is None:
        raise TSGError(f"This bar of line {bar.requirement.line} is read-only. Edit the line as text.")
    return bar


def tidy_name(name: str) -> str:
    if not name.strip():
        raise TSGError("A concept needs a name. Type a word of the prompt.")
    return " ".join(name.split())


def appended(document: Document, lines: str) -> Edit:
    edit = checked(document, [new_lines(document, lines)])
    added = len(edit.document.spec.requirements) - len(document.spec.requirements)
    if added != lines.count("\n") + 1 or len(edit.document.errors) < len(document.errors):
        raise TSGError("The last line is unfinished, and a new one would join it. Finish or remove it first.")
    return edit
