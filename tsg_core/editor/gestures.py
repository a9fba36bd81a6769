"""Gestures on a bar. A drag replaces a number in place if it can; all else prints the line again."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import TSGError
from ..language.folding import fold
from ..language.forms import ABSENCE, THEN, VISIT
from ..language.plain import Requirement
from ..logic.clock import Clock
from ..logic.formula import Always, Atom, Eventually, Formula, Hold, Not, Or, Until, all_of, children, walk
from ..logic.negation import inward
from . import beats, blocks
from .clauses import Clause, Kind
from .digits import for_frame
from .document import Bar, Document
from .edits import Edited, appended, check_frames, editable_bar, if_it_fits, rewritten, tidy_name
from .frames import Side, fit_hold, moment, selects, window
from .reprint import Frames, one_window, replaced, with_clause, with_frames, without_subject

_OPERATORS: dict[Kind, type[Always | Eventually | Hold]] = {
    "throughout": Always,
    "sometime": Eventually,
    "hold": Hold,
}


def _selecting(document: Document, like: Bar) -> Edited:
    """With the bar selected that is most like this one, from its line on."""

    def difference(index: int) -> tuple[bool, ...]:
        bar = document.bars[index]
        return (
            fold(bar.concept) != fold(like.concept) or not bar.clause,
            bar.requirement.span.start < like.requirement.span.start,
            (bar.kind, bar.present) != (like.kind, like.present),
            (bar.first, bar.last) != (like.first, like.last),
        )

    was_in_shares = like.requirement.plain and like.requirement.plain.form is THEN
    notice = "Each phase now has a time of its own" if was_in_shares else None
    return Edited(document, min(range(len(document.bars)), key=difference), notice)


def _literal(name: str, present: bool) -> Formula:
    return Atom(name) if present else Not(Atom(name))


def _own_line(clock: Clock, name: str, kind: Kind, present: bool, frames: Frames, only: bool = False) -> str:
    first, last = (max(frame, int(kind == "change")) for frame in frames)
    interval = window(clock, *fit_hold(clock, first, last)) if kind == "hold" else moment(clock, first, last)
    return one_window(_literal(name, present), kind, interval, only)


def _as_a_visit(document: Document, concept: str, present: bool, frames: Frames) -> Edited | None:
    """A lane that has the opposite change gets both in one line. Apart, they would clash."""
    for bar in document.bars:
        plain = bar.requirement.plain
        is_opposite = plain and plain.form.changes == (not present,) and not plain.things[1:] and bar.clause
        if plain and is_opposite and fold(bar.concept) == fold(concept):
            (earlier, comes), (later, _) = sorted([((bar.first, bar.last), bar.present), (frames, present)])
            if earlier[1] < later[0]:
                both = replace(plain, form=VISIT if comes else ABSENCE, intervals=plain.intervals * 2)
                after = rewritten(
                    document, bar.requirement, with_frames(document.clock, both, [earlier, later])
                )
                return _selecting(after, replace(bar, present=present, first=frames[0], last=frames[1]))
    return None


def create(
    document: Document, concept: str, kind: Kind, present: bool, first: int, last: int, only: bool = False
) -> Edited:
    check_frames(document, first, last)
    if kind == "change" and (visit := _as_a_visit(document, concept, present, (max(first, 1), max(last, 1)))):
        return visit
    line = _own_line(document.clock, tidy_name(concept), kind, present, (first, last), only)
    return Edited(appended(document, line), len(document.bars))


def _frames_after(
    document: Document, line: Requirement, moved: Clause, first: int, last: int
) -> list[Frames]:
    """The frames of each of the line's clauses. Options share a window, and phases go on meeting."""
    clauses = document.clauses[line.span]
    frames, at = list(map(document.frames_of, clauses)), [each is moved for each in clauses].index(True)
    if line.shape == "choice":
        return [(first, last)] * len(frames)
    if line.shape == "phases":
        if at and frames[at - 1][1] + 1 >= min(first, frames[at][0]):
            frames[at - 1] = frames[at - 1][0], first - 1
        if frames[at + 1 :] and frames[at + 1][0] - 1 <= max(last, frames[at][1]):
            frames[at + 1] = last + 1, frames[at + 1][1]
        if any(start > end for start, end in frames):
            raise TSGError("That leaves another phase no time. Delete that phase first.")
    return [*frames[:at], (first, last), *frames[at + 1 :]]


def move(document: Document, bar: int, first: int, last: int, joined: bool = False) -> Edited:
    check_frames(document, first, last)
    old, clause = editable_bar(document, bar)
    if old.edges:
        return blocks.move(document, bar, first, last, joined)
    line, clock, interval = old.requirement, document.clock, clause.interval
    frames, place = _frames_after(document, line, clause, first, last), document.spec.requirements.index(line)

    def fits(after: Document) -> bool:
        new = after.spec.requirements[place]
        offsets = [clock.offsets(each.interval) for each in after.clauses[new.span]]
        return offsets == frames and (new.plain and new.plain.form) == (line.plain and line.plain.form)

    sides: dict[Side, int] = {"low": first} if interval.nearest else {"low": first, "high": last}
    numbers = [
        for_frame(document, interval, side, at)
        for side, at in sides.items()
        if not selects(clock, interval, side, at)
    ]
    becomes_a_moment = line.plain and first == last and not interval.nearest
    if becomes_a_moment or not (after := if_it_fits(document, line, numbers, fits)):
        if line.plain and line.shape != "window":
            text = with_frames(clock, line.plain, frames)
        else:
            assert clause.node is not None
            text = with_clause(
                document, line, clause, replace(clause.node, interval=window(clock, first, last, interval))
            )
        after = rewritten(document, line, text)
    return _selecting(after, replace(old, first=first, last=last))


def _with_mention(bar: Bar, clause: Clause, new: Callable[[Formula], Formula | None]) -> Formula | None:
    """The clause's operator, with `new` made of the bar's concept and the negation before it."""
    assert clause.node is not None
    node, wanted = inward(clause.node), _literal(bar.concept, bar.present)
    found = (
        each for each in walk(children(node)[-1]) if each == wanted and any(n is bar.atom for n in walk(each))
    )
    own = next(found)
    return replaced(node, own, new(own))


def _without(document: Document, bar: Bar, clause: Clause) -> str:
    """What is left of a line without one of its bars."""
    line, plain = bar.requirement, bar.requirement.plain
    if clause.kind != "change":
        return with_clause(document, line, clause, _with_mention(bar, clause, lambda _: None))
    clauses = document.clauses[line.span]
    if plain and plain.things[1:]:
        rest = replace(plain, subjects=(all_of(*(each for each in plain.things if each is not bar.atom)),))
        return with_frames(document.clock, rest, list(map(document.frames_of, clauses)))
    others = [(each.wanted[0].present, document.frames_of(each)) for each in clauses if each is not clause]
    return "".join(_own_line(document.clock, bar.concept, "change", *other) for other in others)


def _frames_as(bar: Bar, kind: Kind, present: bool, end: int) -> Frames:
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


def _restylable(document: Document, index: int) -> tuple[Bar, Clause]:
    bar, clause = editable_bar(document, index)
    if bar.edges:
        raise TSGError("A timed sentence is present in its span and absent outside it. It has no other kind.")
    if clause.kind == "change" and document.clauses[bar.requirement.span][1:]:
        raise TSGError("This line has two changes. Delete one of them first, or edit the line as text.")
    return bar, clause


def switch(document: Document, bar: int, kind: Kind, present: bool) -> Edited:
    old, clause = editable_bar(document, bar)
    if (old.kind, old.present) == (kind, present):
        return Edited(document, bar)
    _restylable(document, bar)
    line, clock = old.requirement, document.clock
    frames = _frames_as(old, kind, present, clock.last)
    if old.kind not in (kind, "change") and isinstance(clause.node, Until):
        raise TSGError("This bar is the goal of an Until, so it has no other kind. Edit this line as text.")
    if "change" in (kind, old.kind):  # a change is a line of its own
        if old.branch is not None:
            raise TSGError("One side of an either/or cannot appear or leave. Edit this line as text.")
        own = _own_line(clock, old.concept, kind, present, frames)
        text = f"{_without(document, old, clause)}\n{own}".strip()
    else:
        node = _with_mention(old, clause, lambda _: _literal(old.concept, present))
        if kind != old.kind and node:
            fitted = fit_hold(clock, *frames) if kind == "hold" else frames
            interval = clause.interval if fitted == frames else window(clock, *fitted)
            node = _OPERATORS[kind](interval, children(node)[0])
        text = with_clause(document, line, clause, node)
    like = replace(old, kind=kind, present=present, first=frames[0], last=frames[1])
    return _selecting(rewritten(document, line, text), like)


def alternative(document: Document, bar: int, concept: str) -> Edited:
    old, clause = _restylable(document, bar)
    if clause.kind == "change":
        raise TSGError("An appearance or a departure has one concept. Switch the bar to another kind first.")
    node = _with_mention(old, clause, lambda own: Or((own, _literal(tidy_name(concept), old.present))))
    return _selecting(
        rewritten(document, old.requirement, with_clause(document, old.requirement, clause, node)), old
    )


def delete(document: Document, bar: int) -> Edited:
    old, clause = editable_bar(document, bar)
    if old.requirement.beat:
        return beats.delete(document, bar)
    return Edited(rewritten(document, old.requirement, _without(document, old, clause)))


def delete_phase(document: Document, bar: int) -> Edited:
    """Deletes every bar that shares this one's window. In a line of phases, the others close the gap."""
    old, clause = editable_bar(document, bar)
    line, clauses = old.requirement, document.clauses[old.requirement.span]
    if line.beat:
        return beats.delete(document, bar)
    if line.plain and line.shape == "phases":
        text = without_subject(document, line, line.plain, [each is clause for each in clauses].index(True))
    elif clause.kind == "change" and clauses[1:]:
        text = _without(document, old, clause)
    elif clause.kind == "change" or line.shape == "choice":
        text = ""
    else:
        text = with_clause(document, line, clause, None)
    return Edited(rewritten(document, line, text))
