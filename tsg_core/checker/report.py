"""The result of a check, in words and as versioned JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..logic.grid import Grid, Unclear
from ..media.clip import Clip
from .labels import LABEL_NAMES, Label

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


@dataclass(frozen=True)
class Report:
    clip: Clip
    grid: Grid
    labeller: str
    labels: Mapping[str, tuple[Label, ...]]
    probabilities: Mapping[str, tuple[float, ...]]  # for the concepts whose labeller gives them
    replies: Sequence[Sequence[str]]
    unclear: Unclear  # the treatment that decides `satisfied`
    verdicts: Mapping[Unclear, bool]
    score: float
    lines: tuple[Line, ...]
    questions: tuple[Answer, ...]
    warnings: tuple[str, ...]

    @property
    def satisfied(self) -> bool:
        return self.verdicts[self.unclear]

    @property
    def depends_on_unclear(self) -> bool:
        return len(set(self.verdicts.values())) > 1

    @property
    def headline(self) -> str:
        return f"{'Satisfied' if self.satisfied else 'Not satisfied'} (score {self.score:.3f})"

    def findings(self) -> list[tuple[bool, str]]:
        """Whether each line and question holds, and why."""
        lines = [(line.holds, f"Line {line.line}", line.words) for line in self.lines]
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
        return {
            "version": VERSION,
            "satisfied": self.satisfied,
            "score": self.score,
            "unclear": self.unclear,
            "verdicts": dict(self.verdicts),
            "depends_on_unclear": self.depends_on_unclear,
            "spec": spec.text,
            "lines": [{**asdict(line), "failing": list(line.failing)} for line in self.lines],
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
            "labels": {name: [LABEL_NAMES[label] for label in row] for name, row in self.labels.items()},
            "probabilities": {name: list(row) for name, row in self.probabilities.items()},
            "replies": [list(replies) for replies in self.replies],
        }
