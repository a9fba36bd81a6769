"""Finds what is wrong with a spec on a grid, and says how to fix it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from ..errors import Change, Fix, SpecError
from ..logic.clock import Clock
from ..logic.compiler import demands
from ..logic.formula import Bound, Hold, Interval, Next, Span, Temporal, names_in
from ..logic.notation import format_bound, format_interval
from .concepts import Concept
from .limits import MAX_ERRORS
from .plain import Requirement
from .read_back import in_seconds, listed
from .repairs import label_for, parses, try_these
from .source import Source, shorten
from .traps import clash_fixes, traps, window_fixes

Severity = Literal["error", "warning"]
Clash = Callable[[], tuple[Requirement, ...]]  # finds lines that cannot all hold
_MAX_QUOTED_LINES = 6
_MAX_WITH_FIXES = 20  # each fix is tried out, which takes time


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    message: str
    line: int
    column: int
    span: Span
    fixes: tuple[Fix, ...] = ()
    in_prompt: bool = False

    @classmethod
    def at(
        cls, source: Source, span: Span, message: str, severity: Severity = "error", *fixes: Fix
    ) -> Diagnostic:
        return cls(severity, message, *source.place(span.start), span, fixes, source.in_prompt(span))

    @classmethod
    def of(cls, source: Source, error: SpecError) -> Diagnostic:
        return cls(
            "error",
            error.message,
            error.line,
            error.column,
            source.span_of(error),
            error.fixes,
            error.in_prompt,
        )


def _past_end(clock: Clock, bound: Bound) -> str:
    end = format_bound(clock.bound(clock.last))
    return (
        f"{format_bound(bound)} is past the end of the clip, which lasts {in_seconds(clock.seconds)} from "
        f"its first frame to its last. Write {end} or less (1 means the end), or make the clip longer."
    )


def _no_frame(clock: Clock, interval: Interval) -> str:
    low, high = clock.position(interval.low), clock.position(interval.high)
    if low > high and not any(b.is_simple and not b.in_seconds for b in (interval.low, interval.high)):
        return "This window ends before it starts. Put the earlier time first."
    if low > high:
        return (
            f"This window starts at {in_seconds(clock.seconds * low / clock.last)}, after its end. A number "
            "without a unit is a share of the clip: add `s` for seconds, or put the earlier time first."
        )
    nearest = Interval(
        clock.bound(math.floor(low), clock.resolve(interval.low).in_seconds),
        clock.bound(math.ceil(high), clock.resolve(interval.high).in_seconds),
    )
    return (
        f"No frame falls in this window: frames here are {in_seconds(clock.time(1))} apart. "
        f"The nearest bounds that work are {format_interval(nearest)}."
    )


def _window_fault(clock: Clock, node: Temporal, earliest: int) -> str | None:
    for bound in (node.interval.low, node.interval.high):
        if clock.position(bound) > clock.last:
            return _past_end(clock, bound)
    first, last = clock.offsets(node.interval)
    if first > last:
        return _no_frame(clock, node.interval)
    if isinstance(node, Next) and not first <= 1 <= last:
        return f"The next frame is {in_seconds(clock.time(1))} on, outside this window. Remove the window."
    if earliest + first > clock.last:
        return (
            f"An inner window counts from the outer one's frame, {in_seconds(clock.time(earliest))} at the "
            "earliest, so this one starts past the end of the clip. Make it start sooner."
        )
    room = min(last, clock.last - earliest) - first
    if isinstance(node, Hold) and (run := clock.run(node.duration)) > room:
        return (
            f"Holding for {format_bound(node.duration)} takes {run + 1} frames, {in_seconds(clock.time(1))} "
            f"apart, and the window {format_interval(node.interval)} has {room + 1}. Widen the window, "
            f"make the clip longer, or hold for less: hold{format_interval(node.interval)} for "
            f"{format_bound(clock.bound(room))} …"
        )
    return None


def _window_faults(source: Source, clock: Clock, requirement: Requirement) -> Iterator[Diagnostic]:
    for node, frames in demands(clock, requirement.formula):
        if not isinstance(node, Temporal) or not frames or node.interval.implied:
            continue
        if fault := _window_fault(clock, node, frames.start):
            span = node.interval.span or node.span or requirement.span
            yield Diagnostic.at(source, span, fault, "error", *window_fixes(source, clock, node))


def _beat_faults(source: Source, clock: Clock, lines: Sequence[Requirement]) -> Iterator[Diagnostic]:
    beats = [(line, line.plain.interval) for line in lines if line.beat and line.plain]
    ends = {line.span: max(map(clock.in_seconds, (span.low, span.high))) for line, span in beats}
    if late := [line for line, _ in beats if ends[line.span] > clock.seconds]:
        message = (
            f"The prompt's beats run to {in_seconds(max(ends.values()))}, past the end of the clip, "
            f"which lasts {in_seconds(clock.seconds)}. Make the clip longer, or change the times "
            f"from {late[0].title} on."
        )
        yield Diagnostic.at(source, late[0].span, message)
        return
    for line, interval in beats:
        first, last = clock.offsets(interval)
        if clock.position(interval.low) > clock.position(interval.high):
            yield Diagnostic.at(
                source, line.span, f"Beat {line.beat} ends before it starts. Put the earlier time first."
            )
        elif first > last:
            message = (
                f"Beat {line.beat} is too short to hold a frame: the model's frames are "
                f"{in_seconds(clock.time(1))} apart. Make it longer, or join it to its neighbour."
            )
            yield Diagnostic.at(source, line.span, message)


def _clash_message(lines: tuple[Requirement, ...]) -> str:
    quoted = [f"{line.title} (`{shorten(line.source)}`)" for line in lines[:_MAX_QUOTED_LINES]]
    if len(lines) == 1:
        return f"The spec is unsatisfiable: no video can meet {quoted[0]}. Change or remove part of it."
    if len(lines) > len(quoted):
        quoted.append(f"{len(lines) - len(quoted)} more")
    return f"The spec is unsatisfiable: {listed(quoted)} clash. Change or remove one of them."


def _clashes(source: Source, clash: Clash) -> list[Diagnostic]:
    try:
        lines = clash()
    except SpecError as error:
        return [Diagnostic.of(source, error)]
    message = _clash_message(lines) if lines else ""
    fixes = tuple(clash_fixes(source, lines))
    return [Diagnostic.at(source, line.span, message, "error", *fixes) for line in lines]


def _with_working_fixes(source: Source, lines: Sequence[Requirement], diagnostic: Diagnostic) -> Diagnostic:
    """Keeps the fixes whose lines parse, and spells those lines out for whoever has no editor."""
    tried = [(fix, _lines_after(source, lines, fix)) for fix in diagnostic.fixes]
    working = {fix._replace(label=fix.label or label_for(text)): text for fix, text in tried if parses(text)}
    return replace(diagnostic, message=diagnostic.message + try_these(working.values()), fixes=tuple(working))


def _lines_after(source: Source, lines: Sequence[Requirement], fix: Fix) -> str:
    """The lines that a fix touches, as they are once it is made."""
    edited = []
    for start, end in (line.span for line in lines):
        edits = tuple(Change(a - start, b - start, text) for a, b, text in fix.edits if start <= a <= end)
        edited += [Fix("", edits).apply(source.text[start:end])] if edits else []
    return "\n".join(edited).strip()


def diagnose(
    source: Source,
    lines: Sequence[Requirement],
    vocabulary: Mapping[str, Concept],
    clock: Clock,
    clash: Clash,
) -> list[Diagnostic]:
    used = names_in(*(line.formula for line in lines))
    found = [fault for line in lines if not line.beat for fault in _window_faults(source, clock, line)]
    found += _beat_faults(source, clock, lines)
    # A bad window often makes the spec impossible too, and is the more useful thing to hear.
    found = found or _clashes(source, clash)
    if not found and lines and not used:
        message = (
            "The spec names no concept, so there is nothing to steer or check. Name a word of the prompt."
        )
        found.append(Diagnostic.at(source, lines[0].span, message))
    for name, concept in vocabulary.items():
        if name not in used:
            message = f"{shorten(name)} is in no requirement, so it has no effect. Use it or remove it."
            found.append(Diagnostic.at(source, concept.span, message, "warning"))
    if not any(diagnostic.severity == "error" for diagnostic in found):
        found += [
            Diagnostic.at(source, t.span, t.message, "warning", *t.fixes)
            for t in islice(traps(source, lines, clock), MAX_ERRORS)
        ]
    found = sorted(dict.fromkeys(found), key=lambda diagnostic: diagnostic.span)
    mended = [_with_working_fixes(source, lines, each) for each in found[:_MAX_WITH_FIXES]]
    return mended + [replace(each, fixes=()) for each in found[_MAX_WITH_FIXES:]]
