"""The result of a check, in words and as versioned JSON."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from ..language.spec import SpecGrid
from ..logic.formula import names_in
from ..logic.grid import Unclear
from ..logic.windows import Window
from ..media.clip import Clip
from .labels import LABEL_NAMES, Label
from .offsets import Offset
from .steered import nearest

VERSION = 1


@dataclass(frozen=True)
class Answer:
    """A yes-or-no question about the whole clip. It holds when the answer is the expected one."""

    question: str
    expected: bool
    answer: bool | None  # None is unclear
    probability: float | None = None  # of yes

    def holds(self, unclear: Unclear) -> bool:
        if self.answer is None and unclear != "absent":
            return unclear == "optimistic"
        return bool(self.answer) == self.expected

    @property
    def words(self) -> str:
        said = {True: "yes", False: "no", None: "unclear"}
        ending = "as required" if self.answer == self.expected else f"and was to be {said[self.expected]}"
        return f'the answer to "{self.question}" is {said[self.answer]}, {ending}'


@dataclass(frozen=True)
class Line:
    """The verdict on one line of the spec."""

    line: int
    source: str
    holds: bool
    words: str
    failing: tuple[int, ...]  # among the sampled frames
    depends_on_unclear: bool = False
    failing_frames: tuple[int, ...] = ()  # among all the clip's frames
    failing_seconds: tuple[float, ...] = ()
    offsets: tuple[Offset, ...] = ()  # the events that are early or late
    beat: int = 0  # from 1, if it is one of the prompt's

    @property
    def title(self) -> str:
        return f"Beat {self.beat}" if self.beat else f"Line {self.line}"

    @property
    def timing(self) -> str:
        return "; ".join(offset.words for offset in self.offsets)

    def to_dict(self) -> dict[str, Any]:
        fields = {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }
        return {**fields, "timing": self.timing}


@dataclass(frozen=True)
class Report:
    clip: Clip
    grid: SpecGrid
    labeller: str
    labels: Mapping[str, tuple[Label, ...]]  # in the sampled frames
    probabilities: Mapping[str, tuple[float, ...]]  # for the concepts whose labeller gives them
    replies: Sequence[Sequence[str]]
    unclear: Unclear  # the treatment that decides `satisfied`
    verdicts: Mapping[Unclear, bool]
    score: float
    lines: tuple[Line, ...]
    questions: tuple[Answer, ...]
    warnings: tuple[str, ...]
    steered: tuple[int, ...]  # the clip's frame for each frame of the grid
    judged: Mapping[str, tuple[Label, ...]]  # the labels in those frames, on which the verdict rests
    tolerance: float = 0.0
    redo_clip: int | None = None  # of a chain, from 1
    finish: Callable[[], "Report"] | None = field(default=None, repr=False)  # set if the check stopped short

    @property
    def satisfied(self) -> bool:
        return self.verdicts[self.unclear]

    @property
    def depends_on_unclear(self) -> bool:
        return len(set(self.verdicts.values())) > 1

    @property
    def failing_frames(self) -> tuple[int, ...]:
        """Where, among all the clip's frames, some line is broken."""
        return tuple(sorted({frame for line in self.lines for frame in line.failing_frames}))

    @cached_property
    def windows(self) -> list[Window]:
        return self.grid.windows()

    @cached_property
    def blamed(self) -> dict[str, set[int]]:
        """For each concept, the failing frames of the grid in which it is not as its lines want it."""
        blamed: dict[str, set[int]] = {name: set() for name in self.judged}
        positions = {frame: position for position, frame in enumerate(self.steered)}
        wishes = defaultdict(list)
        for window in self.windows:
            wishes[window.line, window.concept].append(window)
        formulas = {requirement.line: requirement.formula for requirement in self.grid.spec.requirements}
        for line in self.lines:
            for name in names_in(formulas[line.line]):
                own = wishes[line.line, name]
                for at in map(positions.__getitem__, line.failing_frames):
                    wanted = {window.present for window in own if window.first <= at <= window.last}
                    if not own or wanted - {self.judged[name][at]}:
                        blamed[name].add(at)
        return blamed

    @property
    def headline(self) -> str:
        return f"{'Satisfied' if self.satisfied else 'Not satisfied'} (score {self.score:.3f})"

    def findings(self) -> list[tuple[bool, str]]:
        """Whether each line and question holds, and why."""
        lines = [
            (line.holds, line.title, f"{line.words} ({line.timing})" if line.timing else line.words)
            for line in self.lines
        ]
        questions = [(answer.holds(self.unclear), "Question", answer.words) for answer in self.questions]
        return [
            (ok, f"{what} {'holds' if ok else 'fails'}: {words}.") for ok, what, words in lines + questions
        ]

    def cautions(self) -> list[str]:
        if not self.depends_on_unclear:
            return list(self.warnings)
        outcomes = (f"{name}: {'' if ok else 'not '}satisfied" for name, ok in self.verdicts.items())
        return [
            f"The verdict depends on how unclear labels are treated ({'; '.join(outcomes)}).",
            *self.warnings,
        ]

    def summary(self) -> str:
        return "\n".join([self.headline, *(words for _, words in self.findings()), *self.cautions()])

    def to_dict(self) -> dict[str, Any]:
        """Keys are only ever added; any other change raises the version."""
        spec, clip = self.grid.spec, self.clip
        sample = [nearest(clip.indices, frame) for frame in self.steered]
        return {
            "version": VERSION,
            "satisfied": self.satisfied,
            "score": self.score,
            "unclear": self.unclear,
            "verdicts": dict(self.verdicts),
            "depends_on_unclear": self.depends_on_unclear,
            "spec": spec.text,
            "prompt": spec.prompt.text,
            "lines": [line.to_dict() for line in self.lines],
            "questions": [
                {**asdict(answer), "holds": answer.holds(self.unclear), "words": answer.words}
                for answer in self.questions
            ],
            "warnings": list(self.warnings),
            "clip": {"name": clip.name, "length": clip.length, "seconds": float(clip.seconds)},
            "frames": list(clip.indices),
            "times": clip.times,
            "labeller": self.labeller,
            "descriptions": {name: spec.concept(name).description for name in self.labels},
            "labels": _named(self.labels),
            "probabilities": {name: list(row) for name, row in self.probabilities.items()},
            "replies": [list(replies) for replies in self.replies],
            "tolerance": self.tolerance,
            "redo_clip": self.redo_clip,
            "steered": {"frames": list(self.steered), "labels": _named(self.judged)},
            "windows": [
                {**asdict(w), "first": sample[w.first], "last": sample[w.last]} for w in self.windows
            ],
            "blamed": {name: sorted({sample[at] for at in frames}) for name, frames in self.blamed.items()},
            "colours": list(clip.colours),
        }


def _named(labels: Mapping[str, Sequence[Label]]) -> dict[str, list[str]]:
    return {name: [LABEL_NAMES[label] for label in row] for name, row in labels.items()}
