"""One timeline that meets a spec: for each concept and frame, wanted, forbidden or free."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..errors import TSGError
from .runs import runs_of

Wish = bool | None  # wanted, forbidden or free
Lean = Mapping[str, Sequence[float]]  # how much each concept shows in each frame, about 0


@dataclass(frozen=True)
class Plan:
    rows: Mapping[str, tuple[Wish, ...]]

    @property
    def frames(self) -> int:
        return max(map(len, self.rows.values()), default=0)

    def runs(self, concept: str) -> list[tuple[bool, int, int]]:
        """(wanted, first frame, last frame) of each stretch that is not free."""
        return [(wish, run[0], run[-1]) for wish, run in runs_of(self.rows[concept]) if wish is not None]

    def check(self, concepts: Sequence[str], frames: int) -> None:
        for name in concepts:
            if len(self.rows.get(name, ())) != frames:
                raise TSGError(
                    f"The plan does not cover {name!r} for {frames} latent frames. Make it from the same "
                    "spec and length as the video."
                )

    @property
    def hidden(self) -> list[str]:
        """The concepts that it never lets show."""
        return [name for name, row in self.rows.items() if all(wish is False for wish in row)]

    @property
    def cuts(self) -> list[int]:
        """The frames that differ from the one before."""
        columns = list(zip(*self.rows.values(), strict=True))
        return [frame for frame in range(1, len(columns)) if columns[frame] != columns[frame - 1]]

    def moved(self, cut: int, to: int) -> "Plan":
        """With the change at frame `cut` made at frame `to`."""
        low, high = sorted((cut, to))
        source = cut if to < cut else cut - 1
        return Plan(
            {n: row[:low] + (row[source],) * (high - low) + row[high:] for n, row in self.rows.items()}
        )

    @property
    def unevenness(self) -> int:
        """Least when all the stretches between changes are equally long."""
        return sum((stop - start) ** 2 for start, stop in pairwise([0, *self.cuts, self.frames]))

    def evenly(self) -> "Plan":
        """The same states in the same order, each for an equal share. One that is partly free gets none."""
        states = [state for state, _ in runs_of(zip(*self.rows.values(), strict=True))]
        states = [state for state in states if None not in state] or states
        columns = [states[frame * len(states) // self.frames] for frame in range(self.frames)]
        return Plan(dict(zip(self.rows, zip(*columns, strict=True), strict=True)))

    def agreement(self, lean: Lean) -> float:
        cells = (pair for name, row in self.rows.items() for pair in zip(row, lean[name], strict=True))
        return sum(value if wish else -value for wish, value in cells if wish is not None)


def common(plans: Sequence[Plan]) -> Plan:
    """What all the plans agree on. The rest is free."""

    def row(name: str) -> tuple[Wish, ...]:
        frames = zip(*(plan.rows[name] for plan in plans), strict=True)
        return tuple(wishes[0] if len(set(wishes)) == 1 else None for wishes in frames)

    return Plan({name: row(name) for name in plans[0].rows})
