"""Moves a bar of a plain-word line, and keeps as much of its wording as can say the new time.

The rewrites are tried from the smallest up: the numbers, then the words about time, then the whole line.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..errors import TSGError
from ..language.lines import Requirement
from ..language.meanings import Plain
from ..logic.formula import HALF_SECOND, Always, And, Atom, Bound, Formula, Interval, Not, Or, Span
from ..logic.notation import format_bound, format_formula
from .changes import Change, insertion, token_index, with_article
from .clauses import TWO_CHANGES, Clause
from .digits import for_frame, has_no_unit
from .document import Bar, Document
from .edits import Edit, first_that
from .wording import Side, brackets, phrase, selects, time_text, when


def _parts(bar: Bar) -> tuple[Plain, Clause]:
    assert bar.requirement.plain is not None and bar.place is not None
    return bar.requirement.plain, bar.place[0]


def subject_text(document: Document, line: Requirement, subject: Formula) -> str:
    return document.spec.source[with_article(document, line, subject)]


def _bracketed(formula: Formula) -> str:
    return f"({format_formula(formula)})" if isinstance(formula, And | Or) else format_formula(formula)


def _span_words(document: Document, first: int, last: int, is_last: bool) -> str:
    """A phase that another follows ends just before the time that it names."""
    clock = document.clock
    low, high = time_text(clock, Interval(), "low", first), Interval(high_open=not is_last)
    return f"from {low} to {time_text(clock, high, 'high', last)}"


def timed_phases(document: Document, line: Requirement, phases: Sequence[tuple[Formula, int, int]]) -> str:
    """A line in which each phase, given with its first and last frame, names both of its times."""
    return " then ".join(
        f"{subject_text(document, line, subject)} {_span_words(document, first, last, place == len(phases))}"
        for place, (subject, first, last) in enumerate(phases, 1)
    )


def _event(document: Document, clause: Clause, verb: str, frames: tuple[int, int] | None) -> str:
    if frames:
        return f"{verb} {when(document.clock, 'change', *frames)}"
    return f"{verb} {document.spec.source[clause.interval.span]}" if clause.interval.span else verb


def other_change(document: Document, bar: Bar) -> str:
    """What is left of `appears … and leaves …` without this bar."""
    plain, clause = _parts(bar)
    there, back = document.clauses[bar.requirement.span]
    verb = "appears" if (plain.form == "visit") == (clause is back) else "leaves"
    event = _event(document, there if clause is back else back, verb, None)
    return f"{subject_text(document, bar.requirement, plain.subject)} {event}"


def standard_line(document: Document, bar: Bar, first: int, last: int, only: bool) -> str:
    """A line with one window or one change, in the words that the timeline itself would write."""
    (plain, clause), clock = _parts(bar), document.clock
    subject = clause.node.operand if isinstance(clause.node, Always) else plain.subject
    length = "" if plain.duration == HALF_SECOND else f" for {format_bound(plain.duration)}"
    if bar.kind == "hold" and not only:
        body = f"({format_formula(subject)})" if length else _bracketed(subject)
        return f"hold{brackets(clock, first, last)}{length} {body}"
    denies_one = isinstance(subject, Not) and isinstance(subject.operand, Atom)
    name = f"no {format_formula(subject)[1:]}" if denies_one else format_formula(subject)
    return f"{name}{length} {phrase(clock, bar.kind, plain.form == 'appears', first, last, only)}"


def _whole_line(document: Document, bar: Bar, first: int, last: int) -> str:
    (plain, clause), line = _parts(bar), bar.requirement
    clauses = document.clauses[line.span]
    if plain.form == "spans":
        frames = [
            (first, last) if each is clause else document.clock.offsets(each.interval) for each in clauses
        ]
        return timed_phases(document, line, [(s, *f) for s, f in zip(plain.subjects, frames, strict=True)])
    if plain.form == "choice":
        options = " or ".join(map(format_formula, plain.subjects))
        return f"either {options} {when(document.clock, 'throughout', first, last)}"
    if plain.form not in TWO_CHANGES:
        return standard_line(document, bar, first, last, bar.only)
    verbs = ("appears", "leaves") if plain.form == "visit" else ("leaves", "returns")
    events = (
        _event(document, each, verb, (first, last) if each is clause else None)
        for each, verb in zip(clauses, verbs, strict=True)
    )
    return f"{subject_text(document, line, plain.subject)} {' and '.join(events)}"


def _new_number(document: Document, interval: Interval, side: Side, frame: int) -> Change | None:
    bound = getattr(interval, side)
    if bound.span and has_no_unit(document, bound):  # `0`, `the end`
        return Change(bound.span, time_text(document.clock, interval, side, frame))
    return for_frame(document, interval, side, frame)


def _borrowed_unit(bound: Bound) -> str:
    """The unit that the 2 of `2-4s` needs to stand alone."""
    return "s" if bound.in_seconds and bound.digits and bound.digits == bound.span else ""


def _new_numbers(document: Document, interval: Interval, moved: dict[Side, int]) -> Iterator[list[Change]]:
    changes = {
        side: change for side, at in moved.items() if (change := _new_number(document, interval, side, at))
    }
    if len(changes) == len(moved):
        yield list(changes.values())
        # In `from 1 to 5 seconds`, the 1 would be the end of the clip.
        yield [
            Change(span, text + _borrowed_unit(getattr(interval, side)))
            for side, (span, text) in changes.items()
        ]


def _new_words(document: Document, bar: Bar, moved: dict[Side, int], first: int, last: int) -> Iterator[str]:
    (plain, clause), clock = _parts(bar), document.clock
    interval = clause.interval
    if plain.form == "spans":
        yield _span_words(document, first, last, clause is document.clauses[bar.requirement.span][-1])
        return

    def kept(side: Side) -> str:
        bound = getattr(interval, side)
        is_reusable = side not in moved and not interval.nearest and not getattr(interval, f"{side}_open")
        return document.spec.source[bound.span] + _borrowed_unit(bound) if bound.span and is_reusable else ""

    for bounds in dict.fromkeys([(kept("low"), kept("high")), ("", "")]):
        if bar.kind == "hold" and plain.duration != HALF_SECOND:
            yield when(clock, "change", first, last, bounds)
        yield (words := when(clock, bar.kind, first, last, bounds))
        if bar.kind == "sometime":  # `by 2s` has no word of its own for it
            yield f"sometime {words}".rstrip()


def _in_place_of_time(document: Document, bar: Bar, words: str) -> Change:
    if span := _parts(bar)[1].interval.span:
        previous = document.code[token_index(document, span.start) - 1].span.end
        return Change(span, words) if words else Change(Span(min(previous, span.start), span.end), "")
    line = bar.requirement
    return insertion(line.span.start + len(line.source.rstrip(".。!;, ")), f" {words}")


def _rewrites(document: Document, bar: Bar, first: int, last: int) -> Iterator[list[Change]]:
    interval = _parts(bar)[1].interval
    wanted: dict[Side, int] = {"low": first} if interval.nearest else {"low": first, "high": last}
    moved = {side: at for side, at in wanted.items() if not selects(document.clock, interval, side, at)}
    if interval.nearest == (first == last) or bar.form == "spans":
        yield from _new_numbers(document, interval, moved)
    for words in _new_words(document, bar, moved, first, last):
        yield [_in_place_of_time(document, bar, words)]
    yield [Change(bar.requirement.span, _whole_line(document, bar, first, last))]


def move(document: Document, index: int, first: int, last: int) -> Edit:
    bar = document.bars[index]
    clause, clock = _parts(bar)[1], document.clock
    if bar.form == "spans":
        phases = document.clauses[bar.requirement.span]
        if (first == 0 and clause is not phases[0]) or (last == clock.last and clause is not phases[-1]):
            raise TSGError("That leaves another phase no time. Delete that phase first.")

    def meaning(each: Bar) -> tuple[object, ...]:
        fills_the_clip = (first, last) == (0, clock.last)
        return each.concept, each.kind, each.present, each.run, each.edges, each.only and not fills_the_clip

    def fits(after: Document) -> bool:
        if list(map(meaning, after.bars)) != list(map(meaning, document.bars)):
            return False
        place = after.bars[index].place
        if not place or clock.offsets(place[0].interval) != (first, last):
            return False
        # A phase that starts where this one ends moves with it, and so does the other option of a choice.
        return bar.form in ("spans", "choice") or all(
            (old.first, old.last) == (new.first, new.last)
            for old, new in zip(document.bars, after.bars, strict=True)
            if old.place and old.place[0] is not clause
        )

    return first_that(document, bar.requirement, _rewrites(document, bar, first, last), fits)
