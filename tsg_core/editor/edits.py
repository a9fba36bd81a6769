"""Makes changes to a document, and checks them by reading the new text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..errors import Change, Fix, TSGError
from ..language.plain import Requirement
from .changes import new_lines, tidied, without_line
from .clauses import Clause
from .document import Bar, Document


@dataclass(frozen=True)
class Edited:
    """The document after a gesture."""

    document: Document
    bar: int | None = None  # the one to select
    notice: str | None = None  # what the gesture did besides what was asked


def changed(document: Document, changes: Iterable[Change]) -> Document:
    """A change that lies past the spec's text is one of the prompt."""
    start, changes = len(document.text) + 1, list(changes)
    of_text = Fix("", tuple(change for change in changes if change.start < start))
    of_prompt = Fix("", tuple(Change(a - start, b - start, text) for a, b, text in changes if a >= start))
    return Document(of_text.apply(document.text), document.clock, of_prompt.apply(document.prompt))


def checked(document: Document, changes: Iterable[Change]) -> Document:
    after = changed(document, changes)
    if len(after.errors) > len(document.errors):
        known = {error.message for error in document.errors}
        error = next((error for error in after.errors if error.message not in known), after.errors[0])
        raise TSGError(f"That would break the spec. {error.message}")
    return after


def rewritten(document: Document, line: Requirement, text: str) -> Document:
    """With this text in place of the line. No text removes it."""
    change = Change(*line.span, text) if text else without_line(document.text, line.span)
    return checked(document, tidied(document, line, [change]))


def if_it_fits(
    document: Document, line: Requirement, changes: Sequence[Change | None], fits: Callable[[Document], bool]
) -> Document | None:
    """The document with these changes to a line, if each could be made and they read as meant."""
    if None in changes:
        return None
    after = changed(document, tidied(document, line, filter(None, changes)))
    same_lines = len(after.spec.requirements) == len(document.spec.requirements)
    return after if same_lines and len(after.errors) == len(document.errors) and fits(after) else None


def appended(document: Document, lines: str) -> Document:
    after = checked(document, [new_lines(document, lines)])
    added = len(after.spec.requirements) - len(document.spec.requirements)
    if added != lines.count("\n") + 1 or len(after.errors) < len(document.errors):
        raise TSGError("The last line is unfinished, and a new one would join it. Finish or remove it first.")
    return after


def check_frames(document: Document, first: int, last: int) -> None:
    if not 0 <= first <= last <= document.clock.last:
        raise TSGError(f"A bar lies within latent frames 0 to {document.clock.last}, not {first} to {last}.")


def editable_bar(document: Document, index: int) -> tuple[Bar, Clause]:
    if not 0 <= index < len(document.bars):
        raise TSGError("That bar is no longer in the spec. Try again.")
    bar = document.bars[index]
    if bar.clause is None:
        raise TSGError(f"This bar of line {bar.requirement.line} is read-only. Edit the line as text.")
    return bar, bar.clause


def tidy_name(name: str) -> str:
    if not name.strip():
        raise TSGError("A concept needs a name. Type a word of the prompt.")
    return " ".join(name.split())
