"""The line that tells a user what a run steered."""

from collections.abc import Iterable
from itertools import groupby

from ..logic.grid import Grid
from ..logic.windows import Window
from .binding import Binding

_KINDS = {"throughout": "", "sometime": " sometime in", "hold": " for a while in"}
_MOST_WINDOWS = 6


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"


def ranges(numbers: Iterable[int]) -> str:
    """0, 1, 2, 5 as "0-2, 5"."""
    runs = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    return ", ".join(_span(span[0], span[-1]) for span in spans)


def _wish(window: Window) -> str:
    state = "present" if window.present else "absent"
    option = "" if window.branch is None else f" in option {window.branch + 1}"
    return f"{state}{_KINDS[window.kind]} {_span(window.first, window.last)}{option}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def summarise(grid: Grid, binding: Binding, steps: int, layers: int) -> str:
    found = sorted(grid.windows(), key=lambda window: (window.first, window.branch or 0))
    parts = []
    for concept in grid.spec.concepts:
        wishes = list(dict.fromkeys(_wish(window) for window in found if window.concept == concept))
        if len(wishes) > _MOST_WINDOWS:
            wishes[_MOST_WINDOWS:] = [f"and {len(wishes) - _MOST_WINDOWS} more"]
        parts.append(f"{binding.describe(concept)} ({', '.join(wishes) or 'no fixed frames'})")
    totals = f"steered {_count(steps, 'step')} x {_count(layers, 'layer')}"
    return "; ".join([*parts, f"latent frames {_span(0, grid.frames - 1)}", totals])
