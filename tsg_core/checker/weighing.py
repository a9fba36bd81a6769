"""Decides an outcome from labels of which some are unclear, with events that may be a little off."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from ..logic.grid import Grid, Unclear
from ..logic.windows import sketch
from .evidence import Rows
from .findings import Outcome
from .offsets import within
from .report import Treatment


def filled(labels: Rows, unclear: bool) -> dict[str, list[bool]]:
    return {name: [unclear if label is None else label for label in row] for name, row in labels.items()}


def as_sketched(grid: Grid, labels: Rows) -> dict[str, list[bool]]:
    """With each unclear label as the spec would like it, so that no failure is blamed on one."""
    return {
        name: [wish if label is None else label for label, wish in zip(labels[name], row, strict=True)]
        for name, row in sketch(grid.lines, grid.clock).items()
    }


@dataclass(frozen=True)
class Weighing:
    labels: Rows
    shown: Rows  # the same, with the doubts settled that count for the clip
    unclear: Treatment
    slack: Mapping[str, Fraction]  # seconds by which each concept's events may move

    def outcome(self, grid: Grid) -> Outcome:
        """Of the whole spec, or of one of its lines."""
        if self.unclear in ("absent", "optimistic"):
            return "satisfied" if self.holds(grid, self.labels, self.unclear) else "not satisfied"
        if self.holds(grid, self.shown, "conservative"):
            return "satisfied"
        return "cannot tell" if self.holds(grid, self.labels, "optimistic") else "not satisfied"

    def holds(self, grid: Grid, labels: Rows, unclear: Unclear) -> bool:
        if (exact := grid.verdict(labels, unclear)) or not any(self.slack.values()):
            return exact
        if unclear == "optimistic":
            readings = filled(labels, False), filled(labels, True), as_sketched(grid, labels)
            return any(within(grid, rows, self.slack) for rows in readings)
        if (moved := within(grid, filled(labels, False), self.slack)) is None:
            return False
        doubted = {
            name: [label if new == bool(label) else new for label, new in zip(labels[name], row, strict=True)]
            for name, row in moved.items()
        }
        return grid.verdict(doubted, unclear)
