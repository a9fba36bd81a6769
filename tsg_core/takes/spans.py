"""Which seconds of a take to redraw: those that the user names, or those at fault."""

import re
from collections.abc import Iterator

from ..chain import Part
from ..checker.report import Report
from ..errors import TSGError
from ..language.beats.reader import plain
from ..language.beats.stamps import STAMP, TO, Stamp
from ..language.read_back import in_seconds
from ..language.source import shorten
from ..logic.formula import Interval, names_in
from ..models import TimedSpec

Seconds = tuple[float, float]
FAILING = "failing"

_NUMBERED = re.compile(
    rf"(?P<word>beat|shot|scene|line)s? ?#?(?P<numbers>\d{{1,4}}(?:(?:{TO}|, ?)\d{{1,4}})*)"
    rf"(?!\d|[.:]\d|(?:{TO}[\d.]+)? ?s(?:ec|\b))",  # `beat 2, 3-4s` is one beat and some seconds
    re.IGNORECASE,
)
_NUMBERS = re.compile(r"(\d+)(?: *(?:[-–—~]|to) *(\d+))?")
_BETWEEN = re.compile(r"(?:[\s,;.()\[\]&+]|and\b)*", re.IGNORECASE)
_HOW = "Write a beat, as in `beat 2`, or times, as in `2-4s`. Leave it empty for the span that fails."


def steps_of(text: str, spec: TimedSpec) -> list[tuple[str, list[Seconds] | None]]:
    """The retakes to make one after another, each as it was typed. None stands for whatever fails."""
    steps = [step.strip() for step in plain(text).split(";") if step.strip()] or [FAILING]
    found = ((step, None if step.lower() == FAILING else asked_spans(step, spec)) for step in steps)
    return [(step, spans) for step, spans in found if spans != []]


def asked_spans(text: str, spec: TimedSpec) -> list[Seconds]:
    """In the clip's own seconds. For a clip of a long video, the text speaks of the finished video."""
    whole, start = (spec.whole, spec.start / spec.fps) if isinstance(spec, Part) and spec.whole else (spec, 0)
    clock = whole.frame_clock(whole.made_length if whole is spec else whole.length)
    spans, lasts = [], float(spec.clock().seconds)
    for interval in _intervals(" ".join(plain(text).split()), whole):
        low, high = map(float, clock.edges(interval))
        if low >= high or low >= clock.seconds:
            raise TSGError(
                f"The span “{shorten(text)}” holds no frame of this video, which lasts "
                f"{in_seconds(clock.seconds)}. {_HOW}"
            )
        if low - start < lasts and high - start > (spec.model.overlap - 1) / spec.fps * bool(start):
            spans.append((max(low - start, 0), min(high - start, lasts)))
    return spans


def _intervals(text: str, spec: TimedSpec) -> Iterator[Interval]:
    while text := _BETWEEN.sub("", text, count=1):
        if found := _NUMBERED.match(text):
            for first, last in _NUMBERS.findall(found["numbers"]):
                low, high = sorted((int(first), int(last or first)))
                yield from (_interval_of(spec, found["word"].lower(), n) for n in range(low, high + 1))
        elif (found := STAMP.match(text)) and (stamp := Stamp.of(found)).high:
            yield Interval(stamp.low, stamp.high)
        else:
            raise TSGError(f"“{shorten(text)}” is no span. {_HOW}")
        text = text[found.end() :]


def _interval_of(spec: TimedSpec, word: str, number: int) -> Interval:
    """A spec with no beats in its prompt counts its timed sentences instead."""
    timed = [line for line in spec.spec.requirements if line.sentence]
    beats = [line for line in timed if line.beat] or timed
    lines = (
        {line.line: line for line in timed if not line.beat} if word == "line" else dict(enumerate(beats, 1))
    )
    if number not in lines or not (own := lines[number].plain):
        known = f"There are {len(beats)} beats." if word != "line" else "Only a timed sentence has a span."
        raise TSGError(f"There is no {word} {number} to retake. {known} {_HOW}")
    return own.interval


def at_fault(report: Report) -> set[str]:
    """The concepts of the lines that fail."""
    failed = {line.line for line in report.lines if line.outcome == "not satisfied"}
    return set(names_in(*(line.formula for line in report.grid.spec.requirements if line.line in failed)))


def failing_spans(report: Report) -> list[Seconds]:
    """What the checker only doubts may well be right, and is left alone."""
    clock, places = report.grid.clock, {frame: place for place, frame in enumerate(report.steered)}
    failed = (line for line in report.lines if line.outcome == "not satisfied")
    frames = {places[frame] for line in failed for frame in line.failing_frames}
    spans = [(float(clock.time(max(at - 1, 0))), float(clock.time(at))) for at in _enough(report, frames)]
    for finding in report.sound_and_cuts:
        if finding.outcome == "not satisfied":
            spans += filter(None, (finding.wanted, finding.found))
    # Half of a spoken line cannot be redrawn.
    heard = [each.found for each in report.sound_and_cuts if each.kind == "speech" and each.found]
    return spans + [(start, end) for start, end in heard if any(a < end and start < b for a, b in spans)]


def _enough(report: Report, frames: set[int]) -> set[int]:
    """These frames, and any more that must change for the failed lines to hold."""
    grid, wrong = report.grid, at_fault(report)
    kept = {
        name: [seen if name in wrong and at not in frames else None for at, seen in enumerate(row)]
        for name, row in report.judged.items()
    }
    nearest = grid.nearest(report.judged) if wrong and not grid.completion(kept) else None
    rows = (enumerate(zip(report.judged[name], nearest[name], strict=True)) for name in wrong if nearest)
    return frames | {at for row in rows for at, (seen, wanted) in row if seen != wanted}
