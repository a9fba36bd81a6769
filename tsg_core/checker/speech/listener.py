"""What the checker needs of a speech model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ...media.sound import Samples

DEFAULT_SPEECH_MODEL = "openai/whisper-small"
SUGGESTED_SPEECH_MODELS = (DEFAULT_SPEECH_MODEL, "openai/whisper-base", "openai/whisper-large-v3-turbo")
WINDOW = 30  # the most seconds that it hears at once


class Word(NamedTuple):
    text: str  # with the space before it and the punctuation after it
    start: float
    end: float


class Listener(Protocol):
    @property
    def name(self) -> str:
        """What reports call it."""

    def words(self, samples: Samples, language: str = "") -> list[Word]:
        """What is said, in seconds from the first sample. It is never told what should be."""

    def likelihoods(self, samples: Samples, texts: Sequence[str], language: str = "") -> list[float]:
        """For each text, the log probability that it is all that is said."""
