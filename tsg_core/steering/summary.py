"""The line that tells a user what a run steered."""

from collections.abc import Iterable, Sequence

from ..language.read_back import called
from ..language.spec import SpecGrid
from ..logic.plan import Plan
from ..logic.runs import stretches
from ..logic.windows import Window
from .binding import Binding

_KINDS = {"throughout": "", "sometime": " sometime in", "hold": " for a while in"}
_MOST_WINDOWS = 6


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"


def ranges(numbers: Iterable[int]) -> str:
    """0, 1, 2, 5 as "0-2, 5"."""
    return ", ".join(_span(run[0], run[-1]) for run in stretches(numbers))


def _wish(grid: SpecGrid, window: Window) -> str:
    state = "present" if window.present else "absent"
    option = "" if window.branch is None else f" in option {window.branch + 1}"
    return f"{state}{_KINDS[window.kind]} {_seconds(grid, window.first, window.last)}{option}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def summarise(grid: SpecGrid, binding: Binding, steps: int, layers: int) -> str:
    found = sorted(grid.windows(), key=lambda window: (window.first, window.branch or 0))
    parts = []
    for concept in grid.concepts:
        wishes = list(dict.fromkeys(_wish(grid, window) for window in found if window.concept == concept))
        if len(wishes) > _MOST_WINDOWS:
            wishes[_MOST_WINDOWS:] = [f"and {len(wishes) - _MOST_WINDOWS} more"]
        parts.append(f"{binding.describe(concept)} ({', '.join(wishes) or 'no fixed time'})")
    return "; ".join([*parts, _totals(steps, layers)])


def _totals(steps: int, layers: int) -> str:
    return f"steered {_count(steps, 'step')} x {_count(layers, 'layer')}"


def _seconds(grid: SpecGrid, first: int, last: int) -> str:
    times = dict.fromkeys(f"{round(float(grid.clock.time(frame)), 2):g}" for frame in (first, last))
    return f"{'-'.join(times)}s"


def _timeline(grid: SpecGrid, binding: Binding, plan: Plan, concept: str) -> str:
    runs = [
        f"{'shown' if wanted else 'hidden'} {_seconds(grid, *span)}" for wanted, *span in plan.runs(concept)
    ]
    if len(runs) > _MOST_WINDOWS:
        runs[_MOST_WINDOWS:] = [f"and {len(runs) - _MOST_WINDOWS} more"]
    for other in grid.concepts:
        frames = zip(plan.rows[concept], plan.rows[other], strict=True)
        if set(binding.tokens[concept]) <= set(binding.tokens[other]) and any(
            own is False and theirs is not False for own, theirs in frames
        ):
            runs.append(f"but not hidden while {other} needs the same words")
    return ", ".join(runs) or "left free"


def summarise_plans(grid: SpecGrid, binding: Binding, plans: Sequence[Plan], steps: int, layers: int) -> str:
    """Each concept's words, its phrase, and when the plan shows and hides it."""
    parts = []
    for concept in grid.concepts:
        timelines = [_timeline(grid, binding, plan, concept) for plan in plans]
        if len(set(timelines)) > 1:
            timelines = [f"clip {number}: {timeline}" for number, timeline in enumerate(timelines, 1)]
        wider = binding.phrases.get(concept)
        phrase = " in " + ", ".join(f'"{called(text)}"' for text in wider.texts) if wider else ""
        parts.append(f"{binding.describe(concept)}{phrase} ({' / '.join(dict.fromkeys(timelines))})")
    return "; ".join([*parts, _totals(steps, layers)])
