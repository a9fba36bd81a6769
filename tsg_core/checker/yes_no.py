"""The default protocol: one yes-or-no question for each concept, read from the answer's probabilities."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import TSGError
from ..media.clip import Clip
from .labels import Label, Labels, Progress, Subject, Trace, each_frame
from .vlm import VLM

# A frame is unclear when the probability of yes, against no, is this close to a half.
MARGIN = 0.05
# Below this probability for yes and no together, the model was about to say something else.
_MIN_ANSWERED = 0.1
_INDEFINITE = re.compile(r"(an?|any|some)\s", re.IGNORECASE)
_NO_BARE_NOUN = re.compile(
    r"(the|no|one|two|three|four|five|many|several|some(one|body|thing)|\d+)\b|.*\b(is|are|has|have)\b",
    re.IGNORECASE,
)


def question(description: str) -> str:
    """The question for a description. One that is already a question is asked as it stands."""
    words = " ".join(description.split()).rstrip(".")
    if words.endswith(("?", "？")):
        asked = words
    elif _INDEFINITE.match(words):
        asked = f"Is there {words} in this image?"
    elif _NO_BARE_NOUN.match(words):
        asked = f"Does this image show {words}?"
    else:
        # "Any" suits a singular, a plural and a mass noun alike.
        asked = f"Is there any {words} in this image?"
    return f"{asked} Answer yes or no."


def label_for(probability: float) -> Label:
    return None if abs(probability - 0.5) < MARGIN else probability > 0.5


@dataclass(frozen=True)
class YesNoLabeller:
    vlm: VLM
    joint = False

    @property
    def name(self) -> str:
        return f"{self.vlm.name} (answer probabilities)"

    @property
    def identity(self) -> str:
        return f"yes-no 1 {self.vlm.identity}"

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        questions = [question(subject.description) for subject in subjects]
        frames = [self.vlm.answer_probabilities([frame], questions) for frame in each_frame(clip, progress)]
        columns = zip(subjects, zip(*frames, strict=True), strict=True)
        return Labels({subject.name: self._trace(subject, answers) for subject, answers in columns})

    def _trace(self, subject: Subject, answers: Sequence[Sequence[float]]) -> Trace:
        answered = [yes + no for yes, no in answers]
        if not all(math.isfinite(total) and total > 0 for total in answered):
            raise TSGError(
                f"{self.vlm.name} gave no usable answer about {subject.name}: its probabilities are NaN or "
                "zero. Run it in bfloat16 or on the CPU, or choose another model."
            )
        probabilities = tuple(yes / (yes + no) for yes, no in answers)
        evasions = sum(total < _MIN_ANSWERED for total in answered)
        warning = (
            f'Asked about "{subject.description}", the model would have answered neither yes nor no on '
            f"{evasions} of {len(answers)} frames. Do not trust those labels; try another model."
        )
        return Trace(tuple(map(label_for, probabilities)), probabilities, warning if evasions else "")
