"""The default protocol: yes-or-no questions about each concept, read from the answers' probabilities."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ..errors import TSGError
from ..media.clip import Clip
from .labels import Label, Labels, Progress, Subject, Trace, each_frame
from .vlm import VLM

# A frame is unclear when the probability of yes, against no, is this close to a half.
MARGIN = 0.05
# Below this probability for yes and no together, the model was about to say something else.
_MIN_ANSWERED = 0.1
_TAKES_NO_ARTICLE = re.compile(
    r"(an?|any|some\w*|the|no|one|two|three|four|five|many|several|\d+)\b"  # it has a determiner
    r"|.*\b(is|are|has|have)\b"  # it is a sentence
    r"|.*[^su]s$"  # it is a plural
    r"|[^a-z]",  # it is not English
    re.IGNORECASE,
)
# A small model leans to yes on the first wording, and overlooks the background on the second.
_WORDINGS = ("Is there {} in this image?", "Does this image show {}?")


def questions(description: str) -> list[str]:
    """The ways to ask about a description. One that is already a question is asked as it stands."""
    words = " ".join(description.split()).rstrip(".")
    if words.endswith(("?", "？")):
        return [f"{words} Answer yes or no."]
    if not _TAKES_NO_ARTICLE.match(words):
        words = f"{'an' if words[:1].lower() in 'aeiou' else 'a'} {words}"
    return [f"{wording.format(words)} Answer yes or no." for wording in _WORDINGS]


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
        asked = {subject: questions(subject.description) for subject in subjects}
        every = list(dict.fromkeys(question for group in asked.values() for question in group))
        frames = [
            dict(zip(every, self.vlm.answer_probabilities([frame], every), strict=True))
            for frame in each_frame(clip, progress)
        ]
        answers = {
            subject: [[frame[q] for q in group] for frame in frames] for subject, group in asked.items()
        }
        return Labels({subject.name: self._trace(subject, answers[subject]) for subject in subjects})

    def _trace(self, subject: Subject, frames: Sequence[Sequence[Sequence[float]]]) -> Trace:
        """`frames` is [frame][wording][yes, no]."""
        answered = [[yes + no for yes, no in wordings] for wordings in frames]
        if not all(total > 0 for totals in answered for total in totals):  # NaN fails this too
            raise TSGError(
                f"{self.vlm.name} gave no usable answer about {subject.name}: its probabilities are NaN or "
                "zero. Run it on the CPU, or choose another model."
            )
        probabilities = tuple(fmean(yes / (yes + no) for yes, no in wordings) for wordings in frames)
        evasions = sum(min(totals) < _MIN_ANSWERED for totals in answered)
        warning = (
            f'Asked about "{subject.description}", the model would have answered neither yes nor no on '
            f"{evasions} of {len(frames)} frames. Do not trust those labels; try another model."
        )
        return Trace(tuple(map(label_for, probabilities)), probabilities, warning if evasions else "")
