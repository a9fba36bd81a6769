"""Divides a line of a spec into a duty for each clip, such that clips which do theirs meet the line.

Whatever must be agreed across a join is taken from one plan of the whole video. A choice that fits inside
one clip, such as the moment at which something appears, is left to that clip.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..language.plain import Requirement
from ..logic.circuit import Circuit
from ..logic.clock import Clock
from ..logic.compiler import Compiler
from ..logic.formula import (
    WHOLE,
    Always,
    And,
    Atom,
    Eventually,
    Formula,
    Hold,
    Implies,
    Interval,
    Next,
    Not,
    Or,
    Temporal,
    Until,
    is_state,
    names_in,
    walk,
)
from ..logic.negation import opened
from ..logic.plan import Plan
from ..logic.runs import stretches
from .links import Link

Search = Eventually | Hold | Until  # met at one frame of its window


def between(clock: Clock, first: int, last: int) -> Interval:
    return Interval(clock.bound(first), clock.bound(last))


def assured(formula: Formula, plan: Plan, clock: Clock) -> set[int]:
    """The frames at which the plan meets the formula, whatever happens in its free cells."""
    names = names_in(formula)
    circuit = Circuit(names, clock.frames)
    nodes = Compiler(circuit, clock).build(formula, range(clock.frames))
    cells = [wish for name in names for wish in plan.rows[name]]
    values = circuit.evaluate([wish is True for wish in cells], [wish is False for wish in cells])
    return {frame for frame, node in enumerate(nodes) if values[node]}


def _can_be_cut(node: Formula) -> bool:
    """Whether ending the video early only makes this harder to meet, apart from what a `G` leaves to do."""
    if isinstance(node, Not | Implies):
        return is_state(node)
    return not isinstance(node, Temporal) or (node.interval == WHOLE and not isinstance(node, Hold | Next))


class Division:
    """One line's duties. The plan meets every one of them, so no two can clash."""

    def __init__(self, line: Requirement, plan: Plan, clock: Clock, links: Sequence[Link]) -> None:
        self._plan, self._clock, self._links = plan, clock, links
        # A phase of `then` is meant to fill its share of the video, so every clip in that share shows it.
        self._has_phases = line.shape == "phases"
        self._known: dict[Formula, set[int]] = {}
        self._states: dict[Formula, set[int]] = defaultdict(set)  # where each must hold
        self._searches: dict[Link, list[Formula]] = defaultdict(list)
        self._require(line.formula, {0})

    def duties(self, link: Link) -> list[Formula]:
        """What a clip must meet, in its own seconds."""
        duties: list[Formula] = []
        for state, frames in self._states.items():
            for run in stretches(frames & set(link.adds)):
                carries_on = run[0] == link.adds.start and self._carries_on(link, state)
                first = 0 if carries_on else link.local(run[0])
                duties.append(Always(between(link.clock, first, link.local(run[-1])), state))
        return list(dict.fromkeys(duties + self._searches[link]))

    def _carries_on(self, link: Link, state: Formula) -> bool:
        """Whether the plan meets this in the frames that a clip takes over."""
        return self._assured(state).issuperset(range(max(link.adds.start - link.lead, 0), link.adds.start))

    def _assured(self, formula: Formula) -> set[int]:
        if formula not in self._known:
            self._known[formula] = assured(formula, self._plan, self._clock)
        return self._known[formula]

    def _window(self, formula: Temporal, frame: int) -> range:
        first, last = self._clock.offsets(formula.interval)
        return range(frame + first, min(frame + last, self._clock.last) + 1)

    def _require(self, formula: Formula, frames: set[int]) -> None:
        """Adds duties that make the formula hold at all of these frames."""
        if not frames or not names_in(formula):
            return
        match formula := opened(formula):
            case And(operands):
                for operand in operands:
                    self._require(operand, frames)
            case Or():
                self._choose(formula, frames)
            case _ if is_state(formula):
                self._states[formula] |= frames
            case Always():
                self._require(formula.operand, {t for frame in frames for t in self._window(formula, frame)})
            case Eventually() | Hold() | Until():
                if len(frames) > 1 or not self._leave_to_a_clip(formula, min(frames)):
                    self._fix(formula, frames)
            case _:
                self._copy_plan(formula, min(frames))

    def _choose(self, formula: Or, frames: set[int]) -> None:
        """Takes one side for all the frames if one will do."""
        sides = sorted(formula.operands, key=lambda side: -len(frames & self._assured(side)))
        if is_state(formula) and not frames <= self._assured(sides[0]):
            self._states[formula] |= frames
            return
        for side in sides:
            self._require(side, frames & self._assured(side))
            frames = frames - self._assured(side)

    def _witnesses(self, formula: Search, frame: int) -> list[int]:
        """The frames at which the plan ends a search that starts at `frame`."""
        window = self._window(formula, frame)
        if isinstance(formula, Until):
            left = self._assured(formula.left)
            limit = next((t for t in range(frame, window.stop) if t not in left), window.stop)
            return [t for t in window if t <= limit and t in self._assured(formula.right)]
        run, met = self._run(formula), self._assured(formula.operand)
        return [t for t in window if t + run in window and met.issuperset(range(t, t + run + 1))]

    def _run(self, formula: Eventually | Hold) -> int:
        return self._clock.run(formula.duration) if isinstance(formula, Hold) else 0

    def _leave_to_a_clip(self, formula: Search, frame: int) -> bool:
        """Gives the search to one clip, as near as can be to where the plan meets it, if one can do it."""
        operands = (formula.left, formula.right) if isinstance(formula, Until) else (formula.operand,)
        inner = [node for operand in operands for node in walk(operand)]
        if not all(map(_can_be_cut, inner)):
            return False
        found = self._witnesses(formula, frame)
        middle = found[len(found) // 2]
        links = [link for link in self._links if not link.is_cut or all(map(is_state, operands))]
        given = False
        for link in sorted(links, key=lambda link: abs(link.adds[len(link.adds) // 2] - middle)):
            later = set(range(link.adds.stop, self._clock.frames))
            left_over = [node.operand for node in inner if isinstance(node, Always)]
            duty = self._within(link, formula, frame) if set(found) & set(link.adds) else None
            if duty and all(later <= self._assured(rest) for rest in left_over):
                self._searches[link].append(duty)
                for rest in left_over:
                    self._require(rest, later)
                if isinstance(formula, Until):
                    self._require(formula.left, set(range(frame, link.adds.start)))
                given = True
                if not (self._has_phases and isinstance(formula, Hold)):
                    break
        return given

    def _within(self, link: Link, formula: Search, frame: int) -> Formula | None:
        """The search kept to the frames that a clip adds, if the plan meets it there."""
        window, clock = self._window(formula, frame), link.clock
        first = link.local(max(window.start, link.adds.start))
        last = link.local(min(window[-1], link.adds[-1]))
        begin = link.local(max(frame, link.adds.start)) if isinstance(formula, Until) else 0
        if isinstance(formula, Hold):
            formula = replace(formula, duration=clock.bound(self._run(formula)))
        duty = replace(formula, interval=between(clock, first - begin, last - begin))
        rows = {name: link.row(row) for name, row in self._plan.rows.items()}
        if begin not in assured(duty, Plan(rows), clock):
            return None
        if not isinstance(duty, Until) or not begin:
            return duty
        if begin == link.lead and is_state(duty.left) and self._carries_on(link, duty.left):
            return replace(duty, interval=between(clock, first, last))
        return Always(between(clock, begin, begin), duty)

    def _fix(self, formula: Search, frames: set[int]) -> None:
        """Ends each search at a frame taken from the plan, and reuses such frames where it can."""
        ends: set[int] = set()
        on_the_way: set[int] = set()
        for frame in sorted(frames):
            found = self._witnesses(formula, frame)
            end = min(ends.intersection(found), default=found[-1 if len(frames) > 1 else len(found) // 2])
            ends.add(end)
            on_the_way.update(range(frame, end))
        if isinstance(formula, Until):
            self._require(formula.left, on_the_way)
            self._require(formula.right, ends)
        else:
            self._require(formula.operand, {end + t for end in ends for t in range(self._run(formula) + 1)})

    def _copy_plan(self, formula: Formula, first: int) -> None:
        """For the rare operators that have no rule above."""
        for name in names_in(formula):
            for state in (Atom(name), Not(Atom(name))):
                self._states[state] |= {frame for frame in self._assured(state) if frame >= first}
