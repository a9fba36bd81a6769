"""Finds a clip's cuts, and judges them against the new shots that its prompt asks for."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..language.read_back import in_seconds
from ..language.shots import new_shots
from ..language.spec import Spec, SpecGrid
from ..logic.clock import Clock
from ..logic.runs import runs_of
from .changes import Thumbnails, difference
from .evidence import Rows
from .findings import Finding, Outcome

SLACK = 0.3  # seconds
_BLEND = 0.25  # seconds; a video model may spread a cut over the frames of one latent frame
_FLASH = 0.4  # seconds within which the picture comes back
_JUMP = 10  # of 255: by how much the mean change must exceed that just before and just after
_DOUBTFUL, _SURE = 1.5, 2.5  # and how many times that it must be
_SAME_SHAPES = 0.85  # a correlation at which only the light has changed
_FLAT = 4  # the spread of a picture that has no shapes
_CHANGED, _STANDS_OUT = 6, 30  # of 255, for one pixel
_MAX_LISTED = 6


class Jump(NamedTuple):
    seconds: float
    is_cut: bool  # if not, it may be one: or a thing pops in, or the motion jerks


def _change(small: Thumbnails, a: int, b: int) -> float:
    a, b = (min(max(index, 0), len(small) - 1) for index in (a, b))
    return float(np.abs(small[a].astype(np.int16) - small[b]).mean())


def _is_relit(small: Thumbnails, a: int, b: int) -> bool:
    one, other = ((small[index] - small[index].mean((0, 1))).ravel() for index in (a, b))
    return bool(min(one.std(), other.std()) > _FLAT and np.corrcoef(one, other)[0, 1] > _SAME_SHAPES)


def _is_replaced(small: Thumbnails, a: int, b: int) -> bool:
    """Whether half of the picture changes or, before one plain backdrop, all that stands out from it."""
    changed = difference(small[a], small[b]) >= _CHANGED
    one, other = (difference(small[at], np.median(small[at], (0, 1))) > _STANDS_OUT for at in (a, b))
    both_show_something = min(one.mean(), other.mean()) >= 0.05
    return bool(changed.mean() >= 0.5 or (both_show_something and changed[one | other].mean() >= 0.9))


def _boldness(small: Thumbnails, a: int, b: int, reach: int) -> float:
    """The change from frame a to b, over that beside it. Motion goes on, and a flash goes away."""
    change, width = _change(small, a, b), b - a
    around = max(_change(small, a - width, a), _change(small, b, b + width), 0.1)
    if change - around < _JUMP or change < _DOUBTFUL * around or _is_relit(small, a, b):
        return 0
    across = (
        _change(small, *pair) for step in range(1, reach + 1) for pair in ((a, b + step), (a - step, b))
    )
    return change / around if min(across) > change / 2 else 0


def find_jumps(small: Thumbnails, rate: Fraction) -> list[Jump]:
    reach, widest = max(round(_FLASH * rate), 1), max(round(_BLEND * rate), 1)
    spans = ((a, a + width) for width in range(1, widest + 1) for a in range(len(small) - width))
    bold = {span: boldness for span in spans if (boldness := _boldness(small, *span, reach))}

    def is_cut(a: int, b: int) -> bool:
        return bold[a, b] >= _SURE and _is_replaced(small, a, b)

    jumps, taken = [], np.zeros(len(small), bool)
    for a, b in sorted(bold, key=lambda span: (not is_cut(*span), span[1] - span[0], -bold[span])):
        if not taken[a : b + 1].any():
            jumps.append(Jump(round(float((a + b + 1) / 2 / rate), 2), is_cut(a, b)))
            taken[max(a - widest + 1, 0) : b + widest] = True
    return sorted(jumps)


def judge_cuts(
    spec: Spec, clock: Clock, jumps: Sequence[Jump], tolerance: float
) -> tuple[list[Finding], list[float]]:
    """A finding for each new shot, and the cuts that are left over. A cut serves one shot."""
    left, findings = list(jumps), []
    for shot in new_shots(spec, clock):
        start, end = float(shot.earliest), float(shot.latest)
        offs = {jump: round(max(start - jump.seconds, jump.seconds - end, 0), 2) for jump in left}
        near = [jump for jump in left if offs[jump] <= max(SLACK, tolerance)]
        jump = min(
            near or [each for each in left if each.is_cut],
            key=lambda j: (not j.is_cut, offs[j]),
            default=None,
        )
        if jump in near:
            left.remove(jump)
        if shot.needs_cut:
            outcome, words = _in_words(jump, jump in near, start, end)
            found = jump and (jump.seconds, jump.seconds)
            findings.append(
                Finding("cut", shot.line.line, shot.line.beat, outcome, words, (start, end), found)
            )
    cited = {finding.found[0] for finding in findings if finding.found}
    return findings, [jump.seconds for jump in left if jump.is_cut and jump.seconds not in cited]


def _in_words(jump: Jump | None, is_near: bool, start: float, end: float) -> tuple[Outcome, str]:
    if jump is None:
        return (
            "not satisfied",
            f"There is no cut to this shot{f' at {in_seconds(start)}' if start == end else ''}.",
        )
    at = in_seconds(jump.seconds)
    if not jump.is_cut:
        return "cannot tell", f"The picture jumps at {at}, which may or may not be a cut."
    if is_near:
        return "satisfied", f"The cut is at {at}."
    off, way = (start - jump.seconds, "early") if jump.seconds < start else (jump.seconds - end, "late")
    return "not satisfied", f"The nearest cut is at {at}, {in_seconds(off)} {way}."


def unchecked_cuts(spec: Spec, clock: Clock) -> Iterator[Finding]:
    words = "The cut was not checked, which takes every frame."
    for shot in (shot for shot in new_shots(spec, clock) if shot.needs_cut):
        wanted = float(shot.earliest), float(shot.latest)
        yield Finding("cut", shot.line.line, shot.line.beat, "cannot tell", words, wanted)


def unasked(left: Sequence[float], grid: SpecGrid, labels: Rows) -> Iterator[str]:
    """A warning of these cuts. A line such as `day then night` leaves open how one gives way to the other."""
    rows = (row for name, row in labels.items() if not grid.spec.concept(name).beats)
    changes = [grid.clock.time(run.start) for row in rows for _, run in runs_of(row) if run.start]
    if cuts := [cut for cut in left if all(abs(cut - time) > SLACK + grid.clock.time(1) for time in changes)]:
        times = ", ".join(map(in_seconds, cuts[:_MAX_LISTED])) + ", …" * (len(cuts) > _MAX_LISTED)
        yield f"The clip cuts at {times}, where no new shot was asked for."
