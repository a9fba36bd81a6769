"""What is known about one clip. Each concept is asked about once in each frame, when it is first needed."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property

from ..language.spec import Spec
from ..media.clip import Clip
from ..models import TimedSpec
from .actions import REACH, action_labeller, vlm_of
from .cache import unwrapped
from .changes import EXTRA, MAX_FRAMES, Thumbnails, surprises, thumbnails
from .evidence import Cell, Cells, labels_of, on_steered, with_glimpses
from .label_file import FileLabeller
from .labels import Label, Labeller, Progress, Subject, Trace
from .steered import nearest, steered, timing_warnings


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
        self._paper = paper
        found = steered(clip, spec, paper, by_sight=not paper and vlm_of(labeller) is not None)
        self.clip, self.grid, self.steered = clip, found.grid, found.indices
        self.labeller = labeller
        self.warnings = [*timing_warnings(clip, spec), *self.grid.warnings()]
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

    @cached_property
    def thumbnails(self) -> Thumbnails | None:
        footage = self.clip.footage
        return thumbnails(footage) if footage and footage.length <= MAX_FRAMES and not self._paper else None

    def at(self, indices: Sequence[int], on_grid: Cells) -> Cells:
        """Every concept in these frames. Where a file has no label, the nearest position's stands in."""
        self._look(indices)
        return {
            name: [own.get(index) or on_grid[name][nearest(self.steered, index)] for index in indices]
            for name, own in self._cells.items()
        }

    def on_grid(self) -> tuple[Cells, Sequence[int]]:
        """Every concept at every position, and the video frame that each position stands for.

        Where two samples disagree, the change is found by halving. Before a clip is failed, all the other
        steered frames are looked at.
        """
        self._look(self.clip.indices)
        can_ask = not self._from_file and self.clip.footage is not None
        if can_ask:
            self._look_between()
            while middles := {gap[len(gap) // 2] for name in self._cells for gap in self._gaps(name)}:
                self.ask(middles)
        # Whoever asks for a few samples has chosen to trust what lies between them.
        trusted = all(cells.keys() >= set(self.clip.indices) for cells in self._cells.values())
        cells = on_steered(self.grid, self._cells, self.steered, self.clip.rate, trusted)
        if can_ask and not self.grid.verdict(labels_of(cells), "conservative"):
            self._look(self.steered)
            cells = on_steered(self.grid, self._cells, self.steered, self.clip.rate, trusted)
        return (
            (cells, self.steered)
            if self._paper
            else with_glimpses(self.grid, cells, self._cells, self.steered)
        )

    def _look_between(self) -> None:
        """Looks at the frames in which a cheap measure says that something happened."""
        if self.thumbnails is not None:
            found = surprises(self.thumbnails, self.clip.indices)
            # A run of frames already reaches to its neighbours.
            names = self._cells.keys() - (self._actions.names if self._actions else set())
            self._look(found[: int(EXTRA * len(self.clip.indices))], names)

    def _gaps(self, name: str) -> list[range]:
        """The positions between two known frames that disagree."""
        known = sorted(self._cells[name].items())
        gaps = (
            range(bisect_right(self.steered, before), bisect_left(self.steered, after))
            for (before, one), (after, other) in itertools.pairwise(known)
            if one.label != other.label
        )
        return [gap for gap in gaps if gap]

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
