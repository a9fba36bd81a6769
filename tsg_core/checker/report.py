"""The result of a check, in words and as versioned JSON."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Final, Literal

from ..language.spec import SpecGrid
from ..logic.formula import names_in
from ..logic.grid import Unclear
from ..logic.windows import Window
from ..media.clip import Clip
from .findings import Finding, Outcome
from .labels import LABEL_NAMES, Label
from .offsets import Offset
from .speech.listener import Word
from .steered import nearest

VERSION = 1
# Besides the paper's three ways to count an unclear label, there is the default, which never guesses.
Treatment = Literal["cannot-tell"] | Unclear
CANNOT_TELL: Final = "cannot-tell"
_HEADLINES = {
    "satisfied": "Satisfied",
    "not satisfied": "Not satisfied",
    "cannot tell": "Not satisfied: the checker cannot tell",
}
_VERBS = {"satisfied": "holds", "not satisfied": "fails", "cannot tell": "is in doubt"}


@dataclass(frozen=True)
class Answer:
    """A yes-or-no question about the whole clip. It holds when the answer is the expected one."""

    question: str
    expected: bool
    answer: bool | None  # None is unclear
    probability: float | None = None  # of yes

    def outcome(self, unclear: Treatment) -> Outcome:
        if self.answer is None and unclear != "absent":
            return "satisfied" if unclear == "optimistic" else "cannot tell"
        return "satisfied" if bool(self.answer) == self.expected else "not satisfied"

    def holds(self, unclear: Treatment) -> bool:
        return self.outcome(unclear) == "satisfied"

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
    outcome: Outcome
    words: str
    failing: tuple[int, ...] = ()  # among the sampled frames
    depends_on_unclear: bool = False
    failing_frames: tuple[int, ...] = ()  # among all the clip's frames
    failing_seconds: tuple[float, ...] = ()
    offsets: tuple[Offset, ...] = ()  # the events that are early or late
    beat: int = 0  # from 1, if it is one of the prompt's

    @property
    def holds(self) -> bool:
        return self.outcome == "satisfied"

    @property
    def timing(self) -> str:
        return "; ".join(offset.words for offset in self.offsets)

    def to_dict(self) -> dict[str, Any]:
        fields = {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }
        return {**fields, "holds": self.holds, "timing": self.timing}


@dataclass(frozen=True)
class Report:
    clip: Clip
    grid: SpecGrid
    labeller: str
    labels: Mapping[str, tuple[Label, ...]]  # in the sampled frames
    probabilities: Mapping[str, tuple[float, ...]]  # for the concepts whose labeller gives them
    replies: Sequence[Sequence[str]]
    unclear: Treatment  # the one that decides the outcome
    outcome: Outcome
    verdicts: Mapping[Unclear, bool]
    score: float
    lines: tuple[Line, ...]
    questions: tuple[Answer, ...]
    warnings: tuple[str, ...]
    steered: tuple[int, ...]  # the clip's frame for each frame of the grid
    judged: Mapping[str, tuple[Label, ...]]  # the labels in those frames, on which the verdict rests
    sound_and_cuts: tuple[Finding, ...] = ()
    heard: tuple[Word, ...] | None = None  # None if nothing listened
    cuts: tuple[float, ...] | None = None  # in seconds; None if they were not looked for
    words_unchecked: bool = False  # the spec has dialogue, and nothing listened
    tolerance: float = 0.0
    redo_clip: int | None = None  # of a chain, from 1
    finish: Callable[[], "Report"] | None = field(default=None, repr=False)  # set if the check stopped short

    @property
    def satisfied(self) -> bool:
        return self.outcome == "satisfied"

    @property
    def ordered_beats(self) -> int:
        """How many beats have no times, and so share the one line that has a `beat`."""
        prompt = self.grid.spec.prompt
        return len(prompt.beats) if prompt.timing == "order" else 0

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
        but = ", but the spoken words were not checked" * (self.satisfied and self.words_unchecked)
        return f"{_HEADLINES[self.outcome]}{but} (score {self.score:.3f})"

    def outcomes(self) -> list[tuple[Outcome, str]]:
        """The outcome of each line, spoken line, cut and question, and why."""

        def title(of: Line | Finding) -> str:
            if isinstance(of, Line) and of.beat and self.ordered_beats:
                return "The prompt"
            return f"Beat {of.beat}" if of.beat else f"Line {of.line}" if of.line else "The prompt"

        lines = (
            (line.outcome, title(line), f"{line.words} ({line.timing})." if line.timing else f"{line.words}.")
            for line in self.lines
        )
        found = ((each.outcome, f"{title(each)}'s {each.kind}", each.words) for each in self.sound_and_cuts)
        questions = ((each.outcome(self.unclear), "Question", f"{each.words}.") for each in self.questions)
        return [
            (outcome, f"{what} {_VERBS[outcome]}: {why}")
            for outcome, what, why in (*lines, *found, *questions)
        ]

    def findings(self) -> list[tuple[bool, str]]:
        return [(outcome == "satisfied", words) for outcome, words in self.outcomes()]

    def cautions(self) -> list[str]:
        if self.unclear == CANNOT_TELL or not self.depends_on_unclear:
            return list(self.warnings)
        outcomes = (f"{name}: {'' if ok else 'not '}satisfied" for name, ok in self.verdicts.items())
        return [
            f"The verdict depends on how unclear labels are treated ({'; '.join(outcomes)}).",
            *self.warnings,
        ]

    def summary(self) -> str:
        return "\n".join([self.headline, *(words for _, words in self.findings()), *self.cautions()])

    def _samples_in(self, window: Window) -> list[int]:
        """Those whose nearest judged frame lies in the window, so that no sample is in two that adjoin."""
        places = (nearest(self.steered, index) for index in self.clip.indices)
        return [sample for sample, at in enumerate(places) if window.first <= at <= window.last]

    def to_dict(self) -> dict[str, Any]:
        """Keys are only ever added; any other change raises the version."""
        spec, clip = self.grid.spec, self.clip
        blamed = {name: {self.steered[at] for at in positions} for name, positions in self.blamed.items()}
        return {
            "version": VERSION,
            "satisfied": self.satisfied,
            "outcome": self.outcome,
            "score": self.score,
            "unclear": self.unclear,
            "verdicts": dict(self.verdicts),
            "depends_on_unclear": self.depends_on_unclear,
            "spec": spec.text,
            "prompt": spec.prompt.text,
            "lines": [line.to_dict() for line in self.lines],
            "ordered_beats": self.ordered_beats,
            "questions": [
                {**asdict(answer), "holds": answer.holds(self.unclear), "words": answer.words}
                for answer in self.questions
            ],
            "sound_and_cuts": [
                {**asdict(each), "wanted": list(each.wanted), "found": each.found and list(each.found)}
                for each in self.sound_and_cuts
            ],
            "heard": None if self.heard is None else [word._asdict() for word in self.heard],
            "cuts": None if self.cuts is None else list(self.cuts),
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
                {**asdict(window), "first": own[0], "last": own[-1]}
                for window in self.windows
                if (own := self._samples_in(window))
            ],
            "blamed": {
                name: [place for place, index in enumerate(clip.indices) if index in frames]
                for name, frames in blamed.items()
            },
            "colours": list(clip.colours),
        }


def _named(labels: Mapping[str, Sequence[Label]]) -> dict[str, list[str]]:
    return {name: [LABEL_NAMES[label] for label in row] for name, row in labels.items()}
