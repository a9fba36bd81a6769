"""The formula that each plain-word form stands for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, permutations

from ..logic.formula import (
    END,
    START,
    WHOLE,
    Always,
    And,
    Bound,
    Eventually,
    Formula,
    Hold,
    Implies,
    Interval,
    Not,
    Or,
    Until,
    all_of,
    equal_part,
    operands_of,
)
from ..logic.negation import opposite
from .plain import Plain


def _frame(interval: Interval) -> Bound:
    """The frame that an `at` takes, as a bound for other intervals."""
    return replace(interval.low, snap="nearest")


def gap(earlier: Interval | None, later: Interval | None) -> tuple[Interval, ...]:
    """The frames between two intervals, where None is that end of the clip. Empty if there can be none."""
    low, low_open, high, high_open = START, False, END, False
    if earlier:
        low, low_open = _frame(earlier) if earlier.nearest else earlier.high, not earlier.high_open
    if later:
        high, high_open = _frame(later) if later.nearest else later.low, not later.low_open
    touch = low.compares_with(high) and (low.value, low_open or high_open) > (high.value, False)
    return () if touch else (Interval(low, high, low_open, high_open, implied=True),)


def _absent(subject: Formula, gaps: Sequence[Interval]) -> list[Formula]:
    return [Always(interval, opposite(subject)) for interval in gaps]


def _kept_to_its_time(plain: Plain, formula: Formula) -> Formula:
    gaps = gap(None, plain.interval) + gap(plain.interval, None) if plain.only else ()
    return all_of(formula, *(part for thing in plain.things for part in _absent(thing, gaps)))


def throughout(plain: Plain) -> Formula:
    return _kept_to_its_time(plain, Always(plain.interval, plain.subject))


def sometime(plain: Plain) -> Formula:
    return _kept_to_its_time(plain, Eventually(plain.interval, plain.subject))


def hold(plain: Plain) -> Formula:
    return _kept_to_its_time(plain, Hold(plain.interval, plain.subject, plain.duration))


def sentence(plain: Plain) -> Formula:
    return all_of(Always(plain.interval, plain.subject), *_absent(plain.subject, plain.gaps))


def _change(before: Formula, interval: Interval, after: Formula) -> Formula:
    return And((before, Until(interval, before, Always(WHOLE, after))))


def appears(plain: Plain) -> Formula:
    return _change(Not(plain.subject), plain.interval, plain.subject)


def leaves(plain: Plain) -> Formula:
    return _change(plain.subject, plain.interval, Not(plain.subject))


def _there_and_back(outer: Formula, inner: Formula, there: Interval, back: Interval) -> Formula:
    """`outer`, then `inner` from a frame of one interval, then `outer` for good from a frame of the other."""
    if there.nearest and back.nearest:
        stay = Interval(_frame(there), _frame(back), high_open=True, span=back.span)
        around = [Always(interval, outer) for interval in gap(None, stay) + gap(stay, None)]
        return all_of(Always(stay, inner), *around)
    for_good = Always(WHOLE, outer)
    once = Until(there, outer, And((inner, Until(WHOLE, inner, for_good))))
    # `F inner` holds up to the last frame of the stay, which ties its end to the second interval.
    return And((outer, once, Until(back, Eventually(WHOLE, inner), for_good)))


def visit(plain: Plain) -> Formula:
    return _there_and_back(Not(plain.subject), plain.subject, *plain.intervals)


def absence(plain: Plain) -> Formula:
    return _there_and_back(plain.subject, Not(plain.subject), *plain.intervals)


def _seen(subject: Formula, count: int) -> Formula:
    formula = Eventually(WHOLE, subject)
    for _ in range(count - 1):
        formula = Eventually(WHOLE, And((subject, Eventually(WHOLE, And((Not(subject), formula))))))
    return formula


def visits(plain: Plain) -> Formula:
    enough = _seen(plain.subject, plain.count)
    return And((enough, Not(_seen(plain.subject, plain.count + 1)))) if plain.only else enough


def before(plain: Plain) -> Formula:
    firsts = [Until(WHOLE, Not(b), And((a, Not(b)))) for a, b in pairwise(plain.subjects)]
    return And((*firsts, Eventually(WHOLE, plain.subjects[-1])))


def during(plain: Plain) -> Formula:
    return And((Eventually(WHOLE, plain.subject), Always(WHOLE, Implies(*plain.subjects))))


class _Phase:
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self._parts, self._options = set(operands_of(formula, And)), set(operands_of(formula, Or))

    def needs(self, other: "_Phase") -> bool:
        """Whether it plainly cannot hold without the other, as `dog and cat` cannot without `dog`."""
        return (
            other._parts <= self._parts
            or self._options <= other._options
            or bool(self._parts & other._options)
        )

    def denies(self, other: "_Phase") -> bool:
        # In `dog then no dog`, the second phase already denies the first.
        return not (Not(other.formula) == self.formula or self.needs(other))


def _rivals(subjects: Sequence[Formula]) -> list[list[Formula]]:
    """What each phase denies: the other phases or, if one phase holds another, the parts that it lacks."""
    parts: Iterable[Formula] = dict.fromkeys(subjects)
    if any(a.needs(b) for a, b in permutations(map(_Phase, parts), 2)):
        parts = dict.fromkeys(part for subject in subjects for part in operands_of(subject, And))
    # To deny `no cat` would be to ask for a cat.
    others = [_Phase(part) for part in parts if not isinstance(part, Not)]
    return [[other.formula for other in others if phase.denies(other)] for phase in map(_Phase, subjects)]


def _alone(subjects: Sequence[Formula]) -> list[Formula]:
    return [all_of(s, *map(Not, rivals)) for s, rivals in zip(subjects, _rivals(subjects), strict=True)]


def then(plain: Plain) -> Formula:
    """The paper's template, which gives each phase its share, and the order, which forbids going back."""
    phases = _alone(plain.subjects)
    holds = (Hold(equal_part(index, len(phases)), phase) for index, phase in enumerate(phases))
    return And((*holds, replace(order(plain), interval=Interval(implied=True))))


def spans(plain: Plain) -> Formula:
    return And(tuple(map(Always, plain.intervals, _alone(plain.subjects))))


def choice(plain: Plain) -> Formula:
    return Or(tuple(Always(plain.interval, option) for option in _alone(plain.subjects)))


def order(plain: Plain) -> Until:
    """Each phase alone in turn. Between two there may be a pause or an overlap, and nothing else."""
    subjects, rivals, alone = plain.subjects, _rivals(plain.subjects), _alone(plain.subjects)
    formula: Formula = And(
        (alone[-1], Always(WHOLE, all_of(*map(opposite, rivals[-1] or [Not(subjects[-1])]))))
    )
    for index in reversed(range(len(subjects) - 1)):
        others = [Not(rival) for rival in rivals[index] if rival in rivals[index + 1]]
        formula = And((alone[index], Until(WHOLE, all_of(opposite(alone[index + 1]), *others), formula)))
    return Until(WHOLE, all_of(*map(opposite, rivals[0] or [alone[1]])), formula)
