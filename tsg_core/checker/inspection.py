"""What is known about one clip. Each concept is asked about once in each frame, when it is first needed."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..language.spec import Spec
from ..media.clip import Clip
from ..models import TimedSpec
from .actions import REACH, action_labeller
from .cache import unwrapped
from .label_file import FileLabeller
from .labels import Label, Labeller, Progress, Subject, Trace
from .offsets import arrange, events
from .steered import nearest, steered, timing_warnings


class Cell(NamedTuple):
    label: Label
    probability: float | None


class Inspection:
    """A position is a frame of the grid, and an index is a frame of the whole clip."""

    def __init__(
        self,
        clip: Clip,
        spec: Spec | TimedSpec,
        labeller: Labeller,
        progress: Progress | None = None,
        paper: bool = False,
    ) -> None:
        found = steered(clip, spec, paper)
        self.clip, self.grid, self.steered = clip, found.grid, found.indices
        self.labeller = labeller
        self.warnings = timing_warnings(clip, spec)
        self.replies: dict[int, Sequence[str]] = {}  # by index
        self._progress = progress
        names = self.grid.concepts
        self._subjects = sorted(Subject(name, self.grid.spec.concept(name).description) for name in names)
        self._cells: dict[str, dict[int, Cell]] = {name: {} for name in names}
        self._warned: set[str] = set()
        self._actions = None if paper else action_labeller(labeller, self.grid)
        source = unwrapped(labeller)
        self._from_file = isinstance(source, FileLabeller)
        if isinstance(source, FileLabeller):
            for name, (indices, trace) in source.placed(clip, self._subjects, self.steered).items():
                self._keep(name, indices, trace)

    def label(self, name: str, position: int) -> Label:
        self.ask([position], [name])
        cell = self._cells[name].get(self.steered[position])
        return (cell or self.on_grid()[name][position]).label

    def ask(self, positions: Iterable[int], names: Iterable[str] | None = None) -> None:
        self._look((self.steered[position] for position in positions), names)

    def rows(self) -> dict[str, dict[int, Label]]:
        """The labels so far, by position."""
        return {
            name: {at: cells[index].label for at, index in enumerate(self.steered) if index in cells}
            for name, cells in self._cells.items()
        }

    def precision(self, name: str) -> Fraction:
        """How far off its events may look, in seconds: a run of frames shows what is about to happen too."""
        if not (self._actions and name in self._actions.names):
            return Fraction(0)
        return max(REACH, self.grid.clock.time(1))

    def on_samples(self) -> dict[str, list[Cell]]:
        self._look(self.clip.indices)
        return {name: self._nearest(name, self.clip.indices) for name in self._cells}

    def on_grid(self) -> dict[str, list[Cell]]:
        """Every concept in every steered frame, whichever frames were sampled.

        A frame between two samples that agree takes their label. Where they disagree, the change is found
        by halving. Before a clip is failed, all the other steered frames are looked at.
        """
        self._look(self.clip.indices)
        if self._from_file or self.clip.footage is None:
            return self._placed_kindly()
        while middles := {gap[len(gap) // 2] for name in self._cells for gap in self._gaps(name)}:
            self.ask(middles)
        rows = {name: self._nearest(name, self.steered) for name in self._cells}
        if self.grid.verdict({name: [c.label for c in row] for name, row in rows.items()}, "conservative"):
            return rows
        self._look(self.steered)
        return {name: self._nearest(name, self.steered) for name in self._cells}

    def _gaps(self, name: str) -> list[range]:
        """The positions between two known frames that disagree."""
        known = sorted(self._cells[name].items())
        gaps = (
            range(bisect_right(self.steered, before), bisect_left(self.steered, after))
            for (before, one), (after, other) in itertools.pairwise(known)
            if one.label != other.label
        )
        return [gap for gap in gaps if gap]

    def _nearest(self, name: str, indices: Sequence[int]) -> list[Cell]:
        known = sorted(self._cells[name])
        return [self._cells[name][known[nearest(known, index)]] for index in indices]

    def _placed_kindly(self) -> dict[str, list[Cell]]:
        """Where no frame can be asked about, a change between two labels goes where the spec wants it."""
        cells = {name: self._nearest(name, self.steered) for name in self._cells}
        gaps = {name: self._gaps(name) for name in cells}
        rows = {name: [bool(cell.label) for cell in row] for name, row in cells.items()}
        if not any(gaps.values()) or self.grid.holds(rows):
            return cells
        places = {}
        for event in events(rows):
            spans = (range(gap.start, gap.stop + 1) for gap in gaps[event.concept])
            fixed = range(event.frame, event.frame + 1)
            places[event] = next((span for span in spans if event.frame in span), fixed)
        moved = arrange(self.grid, rows, places) or rows
        for name, row in moved.items():
            for position in (at for at, label in enumerate(row) if label != rows[name][at]):
                cells[name][position] = Cell(row[position], None)
        if moved != rows and max(map(len, places.values())) > 2:
            self._warn(
                "The labels skip frames that were steered, so a change between two of them was put where the "
                "spec wants it. Label more frames to be sure of the timing."
            )
        return cells

    def _look(self, indices: Iterable[int], names: Iterable[str] | None = None) -> None:
        if self._from_file:
            return
        indices, names = set(indices), set(self._cells if names is None else names)
        if self.clip.footage is None:
            indices &= set(self.clip.indices)
        moving = self._actions.names if self._actions else frozenset()
        for labeller, own in ((self.labeller, self._cells.keys() - moving), (self._actions, moving)):
            if labeller is None or not own & names:
                continue
            asked = own if labeller.joint else own & names
            missing = sorted(i for i in indices if any(i not in self._cells[name] for name in asked))
            if missing:
                subjects = [subject for subject in self._subjects if subject.name in asked]
                labels = labeller.label(self.clip.at(missing), subjects, self._progress)
                self.replies.update(zip(missing, labels.replies, strict=False))
                for subject in subjects:
                    self._keep(subject.name, missing, labels.traces[subject.name])

    def _keep(self, name: str, indices: Sequence[int], trace: Trace) -> None:
        cells = map(Cell, trace.labels, trace.probabilities or itertools.repeat(None))
        self._cells[name].update(zip(indices, cells, strict=True))
        if trace.warning and name not in self._warned:
            self._warned.add(name)
            self._warn(trace.warning)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
