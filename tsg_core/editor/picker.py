"""Puts one of the paper's templates into a spec."""

from __future__ import annotations

from ..errors import Change, SpecError, TSGError
from ..language.plain import Requirement
from ..language.read_back import listed
from ..language.spec import Spec, SpecGrid
from ..logic.templates import TEMPLATES
from .changes import commented_out
from .document import Document
from .edits import Edited, appended, checked, tidy_name

_MAX_SET_ASIDE = 30


def _in_the_way(document: Document, added: int) -> Requirement | None:
    """An older line that clashes with the last `added` lines."""
    try:
        clash = SpecGrid(document.spec, document.clock).clash()
    except SpecError:  # too large to tell, which the diagnostics say
        return None
    start = [line for line in document.spec.requirements if not line.beat][-added].span.start
    older = [line for line in clash if line.span.start < start]
    return older[-1] if 0 < len(older) < len(clash) else None


def _added(document: Document, lines: str) -> Edited:
    """The template is the user's newest wish, so older lines that rule it out become comments."""
    after, aside = appended(document, lines), list[int]()
    while len(aside) < _MAX_SET_ASIDE and (line := _in_the_way(after, lines.count("\n") + 1)):
        after = checked(after, [commented_out(after, line)])
        aside.append(line.line)
    if not aside:
        return Edited(after)
    numbers = listed([str(number) for number in sorted(aside)])
    if len(aside) == 1:
        return Edited(after, notice=f"Line {numbers} clashed with the template, and is now a comment")
    return Edited(after, notice=f"Lines {numbers} clashed with the template, and are now comments")


def template(document: Document, template: str, names: list[str], replace: bool) -> Edited:
    chosen = next((each for each in TEMPLATES if each.id == template), None)
    if chosen is None:
        raise TSGError(f"The templates are {', '.join(each.id for each in TEMPLATES)}. Choose one of them.")
    lines = chosen.text([tidy_name(name) for name in names])
    if len(Spec.read(lines).vocabulary) < len(names):
        raise TSGError("Each role needs a concept of its own. Give them different names.")
    if replace:
        return Edited(checked(document, [Change(0, len(document.text), lines)]))
    return _added(document, lines)
