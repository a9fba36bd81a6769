"""Lines that parse but seldom say what was meant, and fixes for faults that only show on a grid.

A fix without a label is named after the line that it gives. `diagnostics` drops any that does not parse.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from ..errors import Change, Fix
from ..logic.clock import Clock
from ..logic.formula import (
    END,
    And,
    Atom,
    Bound,
    Formula,
    Hold,
    Implies,
    Not,
    Or,
    Span,
    Temporal,
    is_state,
    names_in,
    walk,
)
from ..logic.negation import mentions
from ..logic.notation import format_bound, format_formula, format_name
from ..logic.runs import runs_of
from ..logic.windows import windows
from .beats.reader import read_prompt
from .forms import APPEARS, HOLD, LEAVES, THROUGHOUT
from .plain import Plain, Requirement
from .read_back import amount, in_seconds
from .source import Source, shorten
from .times import with_unit


@dataclass(frozen=True)
class Trap:
    span: Span
    message: str
    fixes: tuple[Fix, ...]


def _write(span: Span, text: str) -> Fix:
    return Fix("", (Change(*span, text),))


def _rounded(time: Fraction, way: Callable[[Fraction], int]) -> str:
    """2.17s in place of 13/6s. Rounded outward, it still takes in the frame."""
    return format_bound(Bound(Fraction(way(time * 100), 100), in_seconds=True))


def _is_bare(source: Source, bound: Bound) -> bool:
    """A number such as 0.5 or 1, with no unit. 0 is the same in any unit, and 1/3 is plainly a share."""
    is_share = bound.is_simple and not bound.in_seconds and bound.value > 0
    if not (is_share and bound.span and re.fullmatch(r"\d*[.,]?\d*", number := source[bound.span], re.ASCII)):
        return False
    return Fraction(number.replace(",", ".")) == bound.value  # not so in `1-50%`


def _in_seconds(source: Source, bounds: Sequence[Bound]) -> Fix:
    return Fix(
        "", tuple(Change(*span, with_unit(source[span])) for span in {bound.span for bound in bounds} if span)
    )


def _steps(formula: Formula) -> list[Formula]:
    """The parts of `a | b | c` or of `a -> b -> c`."""
    if isinstance(formula, Implies):
        return [formula.left, *(_steps(formula.right) or [formula.right])]
    return list(formula.operands) if isinstance(formula, Or) else []


def _untimed(line: Requirement) -> Iterator[Trap]:
    if line.plain or not is_state(line.formula) or not names_in(line.formula):
        return
    text = line.source.rstrip(".。!！;, ")
    fixes = [_write(line.span, f"{text} throughout")]
    if not isinstance(line.formula, Not):
        fixes.append(_write(line.span, f"{text} sometime"))
    message = "This line has no word about time, so it speaks of the first frame only."
    if steps := _steps(line.formula):
        schedule = _write(line.span, " then ".join(map(format_formula, steps)))
        if re.search(r"\bor\b|\bimplies\b", text, re.IGNORECASE):
            fixes.append(schedule)
        else:
            sign = "`|` means or" if isinstance(line.formula, Or) else "`->` means implies"
            message = (
                f"{sign} here, and the line speaks of the first frame only. One after another is `then`."
            )
            fixes.insert(0, schedule)
    yield Trap(line.span, message, tuple(fixes))


def _bare_numbers(source: Source, clock: Clock, line: Requirement) -> Iterator[Trap]:
    groups = [(interval.low, interval.high) for interval in line.plain.intervals] if line.plain else []
    for node in walk(line.formula) if not line.plain else ():
        # Shares are the custom in an operator's window, and so is 1 for its end. Only a mixture is odd.
        if isinstance(node, Temporal) and node.interval.high.in_seconds:
            groups.append((node.interval.low, node.interval.high))
        if isinstance(node, Hold):
            groups.append((node.duration, node.duration))
    for group in groups:
        if bare := [bound for bound in group if _is_bare(source, bound)]:
            first = bare[0]
            assert first.span is not None
            message = (
                f"{source[first.span]} has no unit, so it is a share of the clip: {amount(first, clock)}."
            )
            shares = {Change(*b.span, f"{float(b.value) * 100:g}%") for b in bare if b.span}
            fixes = (_in_seconds(source, bare), Fix("", tuple(sorted(shares))))
            yield Trap(first.span, message, fixes)


def _is_timed_presence(plain: Plain, clock: Clock) -> bool:
    is_part = clock.offsets(plain.interval) != (0, clock.last)
    is_presence = all(isinstance(node, Atom | And | Or) for node in walk(plain.subject))
    return plain.form in (THROUGHOUT, HOLD) and is_part and is_presence


def _keeping_out(source: Source, line: Requirement, plain: Plain) -> Iterator[Fix]:
    """Fixes for a concept that no other line names."""
    if not (span := plain.interval.span):
        return
    name, time = format_formula(plain.subject), source[span]
    if plain.form is HOLD or not isinstance(plain.subject, Atom):
        yield _write(Span(span.start, span.start), "only ")
        return
    low, high = plain.interval.low, plain.interval.high
    yield (
        _write(line.span, f"{name} only {time}")
        if "throughout" in line.source
        else _write(span, f"only {time}")
    )
    if not low.is_start and (high == END or plain.interval.nearest):
        yield _write(line.span, f"{name} appears at {format_bound(low)}")
    elif low.is_start:
        yield _write(line.span, f"{name} leaves at {format_bound(high)}")


def _absences(lines: Sequence[Requirement], clock: Clock, name: str) -> list[str]:
    """Lines that deny a concept wherever no line wants it."""
    wanted = [False] * clock.frames
    for window in windows(lines, clock):
        if window.concept == name and window.present:
            wanted[window.first : window.last + 1] = [True] * (window.last + 1 - window.first)
    runs = [run for is_wanted, run in runs_of(wanted) if not is_wanted]
    ends = [
        (
            _rounded(clock.time(run[0]), math.floor),
            "the end" if run[-1] == clock.last else _rounded(clock.time(run[-1]), math.ceil),
        )
        for run in runs
    ]
    return [f"no {format_name(name)} from {low} to {high}" for low, high in ends]


def _never_forbidden(source: Source, lines: Sequence[Requirement], clock: Clock) -> Iterator[Trap]:
    settled = {each.atom.name for line in lines for each in mentions(line.formula) if not each.present}
    uses = Counter(name for line in lines for name in names_in(line.formula))
    for line in lines:
        if not line.plain or not _is_timed_presence(line.plain, clock):
            continue
        names = sorted(names_in(line.plain.subject))
        if not settled.isdisjoint(names):
            continue
        settled.update(names)
        if any(_bare_numbers(source, clock, line)):  # its time is in doubt, and comes first
            continue
        fixes = list(_keeping_out(source, line, line.plain))
        if any(uses[name] > 1 for name in names):  # `only` would clash with the other lines
            if not (absences := _absences(lines, clock, names[0])):
                continue
            fixes = [
                Fix(
                    "Keep it out at all other times",
                    (Change(line.span.start, line.span.start, "\n".join([*absences, ""])),),
                )
            ]
        message = (
            f"Nothing keeps {shorten(names[0])} out at other times, so a clip that always shows it passes."
        )
        yield Trap(line.span, message, tuple(fixes))


def _run_together(line: Requirement) -> Iterator[Trap]:
    beats = read_prompt(line.source).beats if line.shape == "sentence" and not line.beat else ()
    if beats[1:]:
        ends = [*(beat.marker.head.start for beat in beats[1:]), len(line.source)]
        apart = "\n".join(line.source[a:b].strip(" ;|") for a, b in pairwise([0, *ends]))
        message = "The rest of the line is one sentence, so the later times in it are only text."
        yield Trap(
            line.span, message, (Fix("Give each sentence its own line", (Change(*line.span, apart),)),)
        )


def _after_beats(lines: Sequence[Requirement], clock: Clock) -> Iterator[Trap]:
    """A beat that has only the last frame, and a stretch in which every beat is hidden."""
    spans = [
        (line, clock.offsets(line.plain.interval))
        for line in lines
        if line.plain and line.shape == "sentence"
    ]
    for line, (first, last) in spans if spans[1:] else ():
        if line.beat and first == clock.last:
            message = f"Beat {line.beat} starts as the clip ends. Start it sooner, or make the clip longer."
            yield Trap(line.span, message, ())
        if line.beat and last < clock.last and not any(a <= last + 1 <= b for _, (a, b) in spans):
            until = min((first for _, (first, _) in spans if first > last), default=None)
            end = "the end" if until is None else in_seconds(clock.time(until))
            message = (
                f"No beat follows beat {line.beat} until {end}, so only the shared text is shown in between. "
                "Unless you want that, end the beat later."
            )
            yield Trap(line.span, message, ())
            return


def traps(source: Source, lines: Sequence[Requirement], clock: Clock) -> Iterator[Trap]:
    for line in lines:
        if not line.beat:
            yield from _untimed(line)
            yield from _run_together(line)
            yield from _bare_numbers(source, clock, line)
    yield from _never_forbidden(source, lines, clock)
    yield from _after_beats(lines, clock)


def window_fixes(source: Source, clock: Clock, node: Temporal) -> Iterator[Fix]:
    """Fixes for a window that reaches past the end, that a bare number turns around, or too short to hold."""
    interval = node.interval
    if late := [b for b in (interval.low, interval.high) if clock.position(b) > clock.last]:
        has_room = clock.position(interval.low) < clock.last
        if late == [interval.high] and has_room and (span := interval.high.span):
            end = format_bound(clock.bound(clock.last))
            if interval.high.in_frames:
                span, end = interval.high.digits or span, str(round(clock.seconds * clock.fps))
            edits = [Change(*span, end)]
            if "/" in end and (low := interval.low).span:  # as a word, the end lends the start no unit
                edits = [Change(*low.span, format_bound(low)), Change(*span, "end")]
            yield Fix(f"End it with the clip, at {in_seconds(clock.seconds)}", tuple(edits))
    elif bare := [bound for bound in (interval.low, interval.high) if _is_bare(source, bound)]:
        yield _in_seconds(source, bare)
    elif isinstance(node, Hold) and (span := interval.span) and source[span].lower().startswith("in "):
        yield _write(Span(span.start, span.start + len("in")), "during")


def _change(source: Source, line: Requirement, verb: str) -> str:
    span = line.plain.interval.span if line.plain else None
    return f"{verb} {source[span]}" if span else verb


def clash_fixes(source: Source, lines: Sequence[Requirement]) -> Iterator[Fix]:
    """`cat appears at 1s` and `cat leaves at 4s` each speak of the whole clip, and have to be one line."""
    plains = [line.plain for line in lines if line.plain and len(line.plain.form.changes) == 1]
    if len(plains) != len(lines) or len({plain.subject for plain in plains}) != 1:
        return
    name = format_formula(plains[0].subject)
    if len(lines) == 1 and plains[0].form is APPEARS:  # at the very start, before which it cannot be absent
        yield _write(lines[0].span, f"{name} throughout")
    if len(lines) != 2 or plains[0].form == plains[1].form:
        return
    top, bottom = sorted(lines, key=lambda line: line.span)
    appears, leaves = lines if plains[0].form is APPEARS else reversed(lines)
    a, b = (plain.interval.low for plain in sorted(plains, key=lambda plain: plain.form is LEAVES))
    events = _change(source, appears, "appears"), _change(source, leaves, "leaves")
    if a.compares_with(b) and a.value > b.value:
        events = _change(source, leaves, "leaves"), _change(source, appears, "returns")
    line_break = re.match(r"[ \t]*(\r\n?|\n)?", source.text[bottom.span.end :])
    end = bottom.span.end + (line_break.end() if line_break else 0)
    yield Fix(
        "", (Change(*top.span, f"{name} {events[0]} and {events[1]}"), Change(bottom.span.start, end, ""))
    )
