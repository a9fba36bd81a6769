"""Takes one phase out of a line such as `egg, then chick, then hen`."""

from __future__ import annotations

from collections.abc import Iterator

from ..language.lines import Requirement
from ..language.meanings import Plain
from ..logic.formula import Span
from .changes import Change, with_article
from .document import Document
from .edits import Edit, first_that, place_of
from .retiming import subject_text, timed_phases

# For each form that lists subjects: the words between two, and what is asked of a last one that is left.
LISTS = {
    "then": ("then", "throughout"),
    "spans": ("then", ""),
    "order": ("followed by", "sometime"),
    "before": ("before", "sometime"),
}


def _extent(document: Document, line: Requirement, plain: Plain, index: int) -> Span:
    start, end = with_article(document, line, plain.subjects[index])
    time = plain.intervals[index].span if plain.form == "spans" else None
    return Span(start, time.end if time else end)


def _rewrites(document: Document, line: Requirement, plain: Plain, index: int) -> Iterator[list[Change]]:
    own = _extent(document, line, plain, index)
    other = _extent(document, line, plain, index - 1 if index else 1)
    cut = Span(other.end, own.end) if index else Span(own.start, other.start)
    if cut.start < cut.end:  # `taxi after bus` lists its subjects backwards
        yield [Change(cut, "")]
    kept = [place for place in range(len(plain.subjects)) if place != index]
    if plain.form == "spans":
        phases = [(plain.subjects[place], *document.clock.offsets(plain.intervals[place])) for place in kept]
        yield [Change(line.span, timed_phases(document, line, phases))]
        return
    joiner, alone = LISTS[plain.form]
    text = f" {joiner} ".join(subject_text(document, line, plain.subjects[place]) for place in kept)
    yield [Change(line.span, text if kept[1:] else f"{text} {alone}")]


def drop(document: Document, line: Requirement, index: int) -> Edit:
    plain, place = line.plain, place_of(document, line)
    assert plain is not None
    kept = plain.subjects[:index] + plain.subjects[index + 1 :]

    def fits(after: Document) -> bool:
        new = after.spec.requirements[place].plain
        return new is not None and new.subjects == kept and (new.form == plain.form or len(kept) == 1)

    return first_that(document, line, _rewrites(document, line, plain, index), fits)
