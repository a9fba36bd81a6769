"""Says in words why each line of a spec holds or fails on a clip's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..logic.formula import Always, And, Atom, Eventually, Formula, Hold, Interval, Or, Temporal, is_state
from ..logic.grid import Labels
from ..logic.negation import literal
from ..logic.runs import stretches
from .plain import Plain, Requirement
from .read_back import amount, called, change, describe, in_seconds, listed, presence, read_back, when
from .source import shorten
from .spec import SpecGrid

_MAX_SIGHTINGS = 4
_Fault = tuple[str, Sequence[int]]  # in words, and the frames to blame


@dataclass(frozen=True)
class LineVerdict:
    requirement: Requirement
    holds: bool
    words: str
    failing: tuple[int, ...]  # frames of the grid


@dataclass(frozen=True)
class _Clip:
    grid: SpecGrid
    labels: Labels
    times: Sequence[Fraction]

    def holds(self, formula: Formula) -> bool:
        return self.grid.truth(formula, self.labels, range(1))[0]

    def frames(self, interval: Interval) -> range:
        first, last = self.grid.clock.offsets(interval)
        return range(first, last + 1)

    def where(self, formula: Formula, frames: range, value: bool) -> list[int]:
        truths = self.grid.truth(formula, self.labels, frames)
        return [frame for frame, truth in zip(frames, truths, strict=True) if truth == value]

    def at(self, frame: int) -> str:
        return in_seconds(self.times[frame])

    def wanted(self, formula: Formula) -> str:
        if found := literal(formula):
            return f"{called(found.atom.name)} was to be {presence(found)}"
        return f"({describe(formula, self.grid.clock, nested=True)}) was to hold"


def _always(clip: _Clip, formula: Always) -> list[_Fault]:
    operand = formula.operand
    if isinstance(operand, And):  # name the concept at fault, not the whole phase
        return _faults(clip, And(tuple(Always(formula.interval, part) for part in operand.operands)))
    failing = clip.where(operand, clip.frames(formula.interval), False)
    found = literal(operand)
    event = "first fails" if not found else "is first missing" if found.present else "is first seen"
    window = when(formula.interval, clip.grid.clock)
    return [(f"{clip.wanted(operand)} {window} and {event} at {clip.at(failing[0])}", failing)]


def _eventually(clip: _Clip, formula: Eventually) -> _Fault:
    window = when(formula.interval, clip.grid.clock, sometime=True)
    outcome = "never is" if literal(formula.operand) else "never does"
    return f"{clip.wanted(formula.operand)} {window} and {outcome}", clip.frames(formula.interval)


def _hold(clip: _Clip, formula: Hold) -> _Fault:
    clock, frames = clip.grid.clock, clip.frames(formula.interval)
    met = set(clip.where(formula.operand, frames, True))
    run = max(stretches(met), key=len, default=range(0))
    if not run:
        outcome = "never is" if literal(formula.operand) else "never does"
    elif len(run) == 1:
        outcome = f"lasts one frame at best, at {clip.at(run[0])}"
    else:
        outcome = f"lasts at best from {clip.at(run[0])} to {clip.at(run[-1])}"
    window = f"for {amount(formula.duration, clock)} {when(formula.interval, clock, sometime=True)}"
    return f"{clip.wanted(formula.operand)} {window} and {outcome}", [f for f in frames if f not in met]


def _change(clip: _Clip, name: str, appears: bool, interval: Interval) -> _Fault:
    window, everywhere = clip.frames(interval), range(clip.grid.frames)
    changed = clip.where(Atom(name), everywhere, appears)
    event, relapse = ("seen", "missing") if appears else ("missing", "seen")
    wanted = (
        f"{name} was to {'appear' if appears else 'leave'} {when(interval, clip.grid.clock, sometime=True)}"
    )
    due = max(window.stop - 1, 0)
    if not changed:
        return f"{wanted} and is never {event}", everywhere[due:]
    first = f"{wanted} and is first {event} at {clip.at(changed[0])}"
    if early := [frame for frame in changed if frame < max(window.start, 1)]:
        return first, early
    if changed[0] not in window:
        return first, range(due, changed[0])
    relapses = clip.where(Atom(name), everywhere[changed[0] :], not appears)
    return f"{first}, but is {relapse} again at {clip.at(relapses[0])}", relapses


def _faults(clip: _Clip, formula: Formula) -> list[_Fault]:
    """Why a formula fails at the first frame."""
    if found := change(formula):
        return [_change(clip, *found)]
    if is_state(formula):
        return [
            (f"{clip.wanted(formula)} in the first frame and {'is' if literal(formula) else 'does'} not", [0])
        ]
    match formula:
        case And(operands):
            return [fault for part in operands if not clip.holds(part) for fault in _faults(clip, part)]
        case Or(operands):
            options = [_joined(_faults(clip, part)) for part in operands]
            words = "; ".join(f"({number}) {text}" for number, (text, _) in enumerate(options, 1))
            return [(f"no alternative holds: {words}", min((frames for _, frames in options), key=len))]
        case Always():
            return _always(clip, formula)
        case Eventually():
            return [_eventually(clip, formula)]
        case Hold():
            return [_hold(clip, formula)]
    frames = clip.frames(formula.interval) if isinstance(formula, Temporal) else []
    return [(f"this was required and does not happen: {describe(formula, clip.grid.clock)}", frames)]


def _joined(faults: Sequence[_Fault]) -> _Fault:
    """The earliest fault in words, and the frames of them all."""
    words, _ = min(faults, key=lambda fault: min(fault[1], default=0))
    return words, sorted({frame for _, frames in faults for frame in frames})


def _sightings(clip: _Clip, subject: Formula) -> str:
    runs = stretches(clip.where(subject, range(clip.grid.frames), True))
    spans = [f"from {clip.at(r[0])} to {clip.at(r[-1])}" if r[1:] else f"at {clip.at(r[0])}" for r in runs]
    spans[_MAX_SIGHTINGS:] = ["later"] * (len(spans) > _MAX_SIGHTINGS)
    name = called(subject.name) if isinstance(subject, Atom) else f"({describe(subject, nested=True)})"
    return f"{name} is seen {listed(spans)}" if spans else f"{name} is never seen"


def _out_of_order(clip: _Clip, requirement: Requirement, plain: Plain) -> str:
    """What was asked and what was seen, which says more than the nested formula's part that failed."""
    seen = "; ".join(_sightings(clip, subject) for subject in dict.fromkeys(plain.subjects))
    wanted = (
        "the beats were to come in their order"
        if requirement.beat
        else f"“{shorten(requirement.source)}” was required"
    )
    return f"{wanted}, but {seen}"


def explain(grid: SpecGrid, labels: Labels, times: Sequence[Fraction] = ()) -> list[LineVerdict]:
    """Unclear labels count as absent. `times` are the frames' own, if some are not the grid's."""
    clip = _Clip(grid, labels, times or list(map(grid.clock.time, range(grid.frames))))
    verdicts = []
    for requirement in grid.spec.requirements:
        if clip.holds(requirement.formula):
            words = read_back(requirement, grid.clock).removesuffix(".")
            verdicts.append(LineVerdict(requirement, True, f"{words}, as required", ()))
        else:
            plain, stated = requirement.plain, requirement.stated
            only_the_order_fails = requirement.shape == "phases" and clip.holds(stated)
            at_fault = (
                stated if requirement.shape == "phases" and not only_the_order_fails else requirement.formula
            )
            words, frames = _joined(_faults(clip, at_fault))
            if plain and (plain.form.shape in ("phases", "choice", "untimed") or plain.form.changes[1:]):
                words = _out_of_order(clip, requirement, plain)
            verdicts.append(LineVerdict(requirement, False, words, tuple(frames)))
    return verdicts
