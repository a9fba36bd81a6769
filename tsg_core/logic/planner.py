"""Makes plans from a spec, and chooses among them where the spec leaves a choice."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import islice, product, takewhile

from ..errors import SpecError
from .circuit import Circuit
from .compiler import Compiler
from .formula import (
    WHOLE,
    Always,
    And,
    Atom,
    Bound,
    Eventually,
    Formula,
    Hold,
    Next,
    Or,
    Until,
)
from .grid import Grid
from .negation import opened
from .plan import Lean, Plan, Wish, common
from .plan_ways import log_ways, preferences, uses
from .solver import EffortSpent, Solver

_MOST_OPTIONS = 16
_MOST_ROUNDS = 12
_ROUNDING = 1e-9
_FARTHEST_MOVE = 16  # frames
# Gates that one stage of planning may visit. Only very large specs reach it, and get fewer choices.
_EFFORT = 1_000_000


def _options(formula: Formula) -> list[Formula]:
    """Stricter formulas, each of which takes one side of every either/or for the whole clip."""
    match formula := opened(formula):
        case Or(operands):
            return [option for operand in operands for option in _options(operand)][:_MOST_OPTIONS]
        case And(operands):
            return [And(choice) for choice in islice(product(*map(_options, operands)), _MOST_OPTIONS)]
        case Until(interval, left, right):
            pairs = product(_options(left), _options(right))
            return [Until(interval, *pair) for pair in islice(pairs, _MOST_OPTIONS)]
        case Always() | Eventually() | Hold() | Next():
            return [replace(formula, operand=option) for option in _options(formula.operand)]
    return [formula]


class _Option:
    """A formula that implies the spec, and the plans that meet it."""

    def __init__(self, grid: Grid, formula: Formula) -> None:
        self._grid, self._formula = grid, formula
        self._circuit = Circuit(grid.concepts, grid.frames)
        self._root = Compiler(self._circuit, grid.clock).build(formula)[0]

    def calmest(self) -> Plan | None:
        """The solver's timeline nearest to the one with the most ways, less the cells that no way uses."""
        circuit, names, frames = self._circuit, self._grid.concepts, self._grid.frames
        rounds = max(1, min(_MOST_ROUNDS, _EFFORT // (_MOST_OPTIONS * self._grid.size)))
        liked = preferences(circuit, self._root, rounds)
        wishes = {name: [x > 0 for x in liked[i * frames : (i + 1) * frames]] for i, name in enumerate(names)}
        timeline = Solver(circuit).example([self._root], wishes)
        if timeline is None:
            return None
        whole = Plan({name: tuple(row) for name, row in timeline.items()})
        used = uses(circuit, self._root, _literals(whole))
        cells = [
            True if present else False if absent else None
            for present, absent in zip(used[: circuit.cells], used[circuit.cells :], strict=True)
        ]
        plan = self._evened(
            Plan({n: tuple(cells[i * frames : (i + 1) * frames]) for i, n in enumerate(names)})
        )
        for line in self._grid.lines:
            for concepts in line.spread:
                plan = self._spread(plan, concepts)
        return plan

    def _spread(self, plan: Plan, names: Sequence[str]) -> Plan:
        """Gives the states of these concepts equal lengths, or as near to that as the formula allows."""
        own, budget = (
            Plan({name: plan.rows[name] for name in names if name in plan.rows}),
            _EFFORT // self._grid.size,
        )
        near = [own.evenly()] if own.rows else []
        while budget > 0:
            near += [own.moved(cut, to) for cut in own.cuts for to in (cut - 1, cut + 1)]
            better = (each for each in near if each.unevenness < own.unevenness)
            allowed = (each for each in better if self._ways(Plan({**plan.rows, **each.rows})) > -math.inf)
            if not (found := next(allowed, None)):
                break
            own, budget, near = found, budget - len(near), []
        return Plan({**plan.rows, **own.rows})

    def _evened(self, plan: Plan) -> Plan:
        """Moves changes a frame at a time while that adds ways, which evens out the runs."""
        ways, budget = self._ways(plan), _EFFORT // (_MOST_OPTIONS * self._grid.size)
        while budget > 0:
            taken = {0, *plan.cuts, self._grid.frames}
            near = [plan.moved(cut, to) for cut in plan.cuts for to in (cut - 1, cut + 1) if to not in taken]
            scored = [(self._ways(moved), moved) for moved in near[:budget]]
            best, moved = max(scored, key=lambda pair: pair[0], default=(ways, plan))
            if best <= ways + _ROUNDING:
                break
            ways, plan, budget = best, moved, budget - len(near)
        return plan

    def showing(self, concept: str) -> Iterator["_Option"]:
        """Stricter options, in which the concept is seen for its share of the clip, or else for a moment."""
        share = Bound(Fraction(1, len(self._grid.concepts) + 1))
        for seen in (Hold(WHOLE, Atom(concept), share), Eventually(WHOLE, Atom(concept))):
            yield _Option(self._grid, And((self._formula, seen)))

    def moves(self, plan: Plan, cut: int) -> list[Plan]:
        """The plan, then with one change moved within the middle half of the frames that are as good."""
        ways = self._ways(plan)
        others = {0, *plan.cuts, self._grid.frames} - {cut}

        def as_good(to: int) -> bool:
            moved = plan.moved(cut, to)
            if to in others or sum(_literals(moved)) != sum(_literals(plan)):  # what is free stays free
                return False
            return math.isclose(self._ways(moved), ways, abs_tol=_ROUNDING)

        found = [plan]
        for step in (-1, 1):
            reach = list(takewhile(as_good, range(cut + step, cut + step * (_FARTHEST_MOVE + 1), step)))
            found += [plan.moved(cut, to) for to in reach[: len(reach) // 2]]
        return found

    def _ways(self, plan: Plan) -> float:
        return log_ways(self._circuit, self._root, _literals(plan))


def _literals(plan: Plan) -> list[bool]:
    return [wish is value for value in (True, False) for row in plan.rows.values() for wish in row]


def _planned(option: _Option) -> Iterator[tuple[_Option, Plan]]:
    """The option's plan, if it has one. The prompt names every concept, so each is shown if it can be."""
    if (plan := option.calmest()) is None:
        return
    tried: set[str] = set()
    with suppress(EffortSpent):
        while len(tried) < _MOST_OPTIONS and (untried := [n for n in plan.hidden if n not in tried]):
            tried.add(untried[0])
            for stricter in option.showing(untried[0]):
                if better := stricter.calmest():
                    option, plan = stricter, better
                    break
    yield option, plan


def _without_other_sides(plan: Plan, wanted: set[str]) -> Plan:
    """Hides the side that an either/or rejects in the free frames too, where it would flash by."""
    rejected = {name for name in wanted if False in plan.rows[name] and True not in plan.rows[name]}
    return Plan({name: (False,) * len(row) if name in rejected else row for name, row in plan.rows.items()})


def _search(grid: Grid) -> list[tuple[_Option, Plan]]:
    """A plan for each side of an either/or, of those that hide the fewest concepts."""
    found: list[tuple[_Option, Plan]] = []
    options = _options(grid.formula)
    if len(options) > 1:
        with suppress(EffortSpent):
            for formula in options[: _EFFORT // (_MOST_ROUNDS * grid.size)]:
                found += _planned(_Option(grid, formula))
    # Some specs must change sides during the clip, to hold at all or to show every concept.
    if all(plan.hidden for _, plan in found):
        found += _planned(_Option(grid, grid.formula))
    fewest = min((len(plan.hidden) for _, plan in found), default=0)
    found = [(option, plan) for option, plan in found if len(plan.hidden) == fewest]
    wanted = {name for _, plan in found for name, row in plan.rows.items() if True in row}
    return [(option, _without_other_sides(plan, wanted)) for option, plan in found]


class Planner:
    """Every plan meets the spec, whatever the video does in its free cells."""

    def __init__(self, grid: Grid) -> None:
        # Phases in their shares are already in order. Counting the ways of that too would favour pauses.
        self._grid = grid.without_order
        self._found = [found for found in _search(self._grid) if grid.verdict(found[1].rows, "conservative")]
        if not self._found and self._grid is not grid:
            self._grid, self._found = grid, _search(grid)
        if not self._found:
            raise SpecError("No video can meet this spec, so it has no plan. `tsg lint` names the lines.")

    @property
    def options(self) -> list[Plan]:
        """A plan for each side of an either/or, with changes mid-window. The first is the default."""
        return [plan for _, plan in self._found]

    @cached_property
    def settled(self) -> Plan:
        """What holds whichever plan is chosen."""
        moves = [
            m for option, plan in self._found for cut in self._cuts(plan) for m in option.moves(plan, cut)
        ]
        return common([*self.options, *moves])

    @property
    def has_choice(self) -> bool:
        return any(plan != self.settled for plan in self.options)

    def choose(self, lean: Lean) -> Plan:
        """The plan that is nearest to what a video already leans to."""
        option, plan = max(self._found, key=lambda found: found[1].agreement(lean))
        for cut in self._cuts(plan):
            if cut in plan.cuts:
                plan = max(option.moves(plan, cut), key=lambda moved: moved.agreement(lean))
        return plan

    def around(self, seen: Mapping[str, Sequence[Wish]]) -> Plan:
        """A plan for a video of which parts are kept. `seen` is None wherever the video may change."""
        grid = self._grid
        known = {name: seen.get(name, [None] * grid.frames) for name in grid.concepts}
        usual = self.choose(
            {name: [{True: 1, False: -1, None: 0}[x] for x in row] for name, row in known.items()}
        )
        wishes = {
            name: [own if kept is None else kept for kept, own in zip(row, usual.rows[name], strict=True)]
            for name, row in known.items()
        }
        timeline = grid.completion(known, wishes) or grid.nearest(wishes)
        assert timeline is not None
        return Plan(
            {
                name: tuple(
                    x if x or wish is not None else None for x, wish in zip(row, wishes[name], strict=True)
                )
                for name, row in timeline.items()
            }
        )

    def _cuts(self, plan: Plan) -> list[int]:
        return plan.cuts[: _EFFORT // (2 * _FARTHEST_MOVE * len(self._found) * self._grid.size)]
