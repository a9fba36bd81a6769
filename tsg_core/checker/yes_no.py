"""The default protocol: one yes-or-no question for each concept, read from the answer's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from PIL import Image

from ..errors import TSGError
from ..language.descriptions import question_for
from ..media.clip import Clip
from .cache import MemoryStore, remembered
from .labels import Label, Labels, Progress, Subject, Trace, each_frame
from .vlm import VLM

# A frame is unclear when the probability of yes, against no, is this close to a half.
MARGIN = 0.05
# Below this probability for yes and no together, the model was about to say something else.
MIN_ANSWERED = 0.1
# The odds of a model that guesses on empty scenes are scaled down until a blank frame gets these,
_BLANK_ODDS = 1 / 3
# but by no more than this, because some descriptions, such as fog, are true of a blank frame.
_MAX_DISCOUNT = 4.5


def question(description: str) -> str:
    return f"{question_for(description)} Answer yes or no."


def label_for(probability: float) -> Label:
    return None if abs(probability - 0.5) < MARGIN else probability > 0.5


@dataclass(frozen=True)
class YesNoLabeller:
    vlm: VLM
    _blanks: MemoryStore = field(default_factory=MemoryStore, compare=False, repr=False)
    joint = False

    @property
    def name(self) -> str:
        return f"{self.vlm.name} (answer probabilities)"

    @property
    def identity(self) -> str:
        return f"yes-no 2 {self.vlm.identity}"

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        questions = [question(subject.description) for subject in subjects]
        frames, size = [], (0, 0)
        for frame in each_frame(clip, progress):
            frames.append(self._ask(frame, questions, subjects))
            size = frame.size
        discounts = self._discounts(size, questions, subjects)
        return Labels(
            {
                subject.name: _trace(subject, [frame[index] for frame in frames], discounts[index])
                for index, subject in enumerate(subjects)
            }
        )

    def _ask(
        self, frame: Image.Image, questions: Sequence[str], subjects: Sequence[Subject]
    ) -> list[list[float]]:
        """For each question, the probability of yes and that of no."""
        answers = self.vlm.answer_probabilities([frame], questions)
        for subject, (yes, no) in zip(subjects, answers, strict=True):
            if not yes + no > 0:  # NaN fails this too
                raise TSGError(
                    f"{self.vlm.name} gave no usable answer about {subject.name}: its probabilities are NaN "
                    "or zero. Run it on the CPU, or choose another model."
                )
        return answers

    def _discounts(
        self, size: tuple[int, int], questions: Sequence[str], subjects: Sequence[Subject]
    ) -> list[float]:
        """What each question's odds are divided by."""
        if not getattr(self.vlm, "guesses_on_empty_scenes", False):
            return [1.0] * len(questions)

        def ask(missing: Sequence[str]) -> list[float]:
            about = [subjects[questions.index(text)] for text in missing]
            answers = self._ask(Image.new("RGB", size, "gray"), missing, about)
            return [
                min(max(yes / no / _BLANK_ODDS, 1), _MAX_DISCOUNT) if no else _MAX_DISCOUNT
                for yes, no in answers
            ]

        return remembered(self._blanks, size, questions, ask)


def _trace(subject: Subject, answers: Sequence[Sequence[float]], discount: float) -> Trace:
    probabilities = tuple(yes / (yes + no * discount) for yes, no in answers)
    evasions = sum(yes + no < MIN_ANSWERED for yes, no in answers)
    warning = (
        f'Asked about "{subject.description}", the model would have answered neither yes nor no on '
        f"{evasions} of {len(answers)} frames. Do not trust those labels; try another model."
    )
    return Trace(tuple(map(label_for, probabilities)), probabilities, warning if evasions else "")
