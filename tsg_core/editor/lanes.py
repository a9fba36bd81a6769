"""Gestures on a whole concept: renaming it, and deleting it."""

from __future__ import annotations

from collections.abc import Iterator

from ..errors import Change, Fix, TSGError
from ..language.folding import fold
from ..language.forms import BEFORE
from ..language.plain import Requirement
from ..language.statements import statements
from ..logic.formula import Atom, Span, names_in, walk
from ..logic.notation import format_name, quote
from . import gestures
from .changes import commented_out, difference, spaced, without_line, written
from .document import Document
from .edits import Edited, changed, checked, rewritten, tidy_name
from .reprint import without_subject

_MAX_STEPS = 40  # each reads the whole text again


def _require_lane(document: Document, concept: str) -> None:
    if concept not in document.lanes:
        raise TSGError("That concept is no longer in the spec. Try again.")
    if document.spec.concept(concept).beats:
        raise TSGError("That is a beat. Edit it in the prompt.")


def _mentions(document: Document, concept: str) -> list[Span]:
    spans = {document.spec.concept(concept).span} if document.spec.concept(concept).declared else set()
    for line in document.spec.requirements:
        atoms = [node for node in walk(line.formula) if isinstance(node, Atom) and node.name == concept]
        if atoms and document.is_locked(line) and not line.plain:
            raise TSGError(f"Line {line.line} is read-only on the timeline. Rename it in the text.")
        spans.update(map(written, atoms))
    return sorted(spans)


def _renamings(document: Document, spans: list[Span], name: str) -> Iterator[list[Change]]:
    """A name that stood bare as several words stays bare if it can, and one that is misread gets quotes."""
    usual, tokens = format_name(name), {token.span.start: token for token in document.spec.tokens}
    for long, short in dict.fromkeys([(name, usual), (usual, usual), (quote(name), quote(name))]):
        changes = []
        for span in spans:
            token = tokens[span.start]
            text = name if token.kind == "sentence" else short if token.span == span else long
            changes.append(spaced(document.text, Change(*span, text)))
        yield changes


def _outline(document: Document) -> list[object]:
    """What the spec says, with each concept as its place among the lanes."""
    places = {name: place for place, name in enumerate(document.lanes)}
    nodes = (node for line in document.spec.requirements for node in walk(line.formula))
    return [
        places[node.name] if isinstance(node, Atom) else getattr(node, "interval", type(node))
        for node in nodes
    ]


def rename(document: Document, concept: str, name: str) -> Edited:
    _require_lane(document, concept)
    if document.errors:
        raise TSGError(f"Renaming could miss line {document.errors[0].line}. Fix its error first.")
    name, changes = tidy_name(name), []
    for changes in _renamings(document, _mentions(document, concept), name):
        after = changed(document, changes)
        if not after.errors and name in after.lanes and _outline(after) == _outline(document):
            return Edited(after)
    after = checked(document, changes)
    if len(after.lanes) != len(document.lanes):
        raise TSGError("Another concept has that name. Choose a different one.")
    return Edited(after)


def _without_own_lines(document: Document, concept: str) -> Document:
    """Removes the concept's `let`, and every line that is about nothing else."""
    spans = [line.span for line in document.spec.requirements if names_in(line.formula) == [concept]]
    for tokens in statements(document.spec.tokens):
        if (
            tokens[0].text.lower() == "let"
            and tokens[1:]
            and tokens[1].span == document.spec.concept(concept).span
        ):
            spans.append(Span(tokens[0].span.start, tokens[-1].span.end))
    text = document.text
    for span in sorted(spans, reverse=True):
        text = Fix("", (without_line(text, span),)).apply(text)
    return checked(document, [difference(document.text, text)])


def _out_of_line(document: Document, line: Requirement, concept: str) -> Edited:
    """Takes one mention out of a line. A line that cannot do without it becomes a comment."""
    plain = line.plain
    bars = (i for i, bar in enumerate(document.bars) if bar.requirement is line and bar.concept == concept)
    own = [i for i, subject in enumerate(plain.subjects) if names_in(subject) == [concept]] if plain else []
    try:
        if plain and own and (plain.form.joiner or plain.form is BEFORE):
            return Edited(rewritten(document, line, without_subject(document, line, plain, own[0])))
        return gestures.delete(document, next(bars, -1))
    except TSGError:
        notice = "A line that needs the concept is now a comment"
        return Edited(checked(document, [commented_out(document, line)]), notice=notice)


def delete(document: Document, concept: str) -> Edited:
    _require_lane(document, concept)
    now, notice = _without_own_lines(document, concept), None
    for _ in range(_MAX_STEPS):
        # Without its first mention, the concept goes by the spelling of the next.
        name = next((name for name in now.lanes if fold(name) == fold(concept)), None)
        if name is None:
            return Edited(now, notice=notice)
        line = next(line for line in now.spec.requirements if name in names_in(line.formula))
        if names_in(line.formula) == [name]:
            now = _without_own_lines(now, name)
        else:
            step = _out_of_line(now, line, name)
            now, notice = step.document, notice or step.notice
    raise TSGError(f"The concept shares more than {_MAX_STEPS} places with others. Delete it in the text.")
