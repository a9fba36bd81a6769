"""What the checker needs of a vision-language model, whichever library runs it."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, runtime_checkable

from PIL import Image

from ..errors import TSGError

DEFAULT_MODEL = "Qwen/Qwen3-VL-4B-Instruct"  # it fits a 12 GB card
PAPER_MODEL = "Qwen/Qwen2.5-VL-7B-Instruct"
SUGGESTED_MODELS = (
    DEFAULT_MODEL,
    PAPER_MODEL,
    "Qwen/Qwen2.5-VL-3B-Instruct",
    "Qwen/Qwen3-VL-2B-Instruct",
    "HuggingFaceTB/SmolVLM2-2.2B-Instruct",
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
)
YES_NO = ("yes", "no")


@runtime_checkable
class VLM(Protocol):
    @property
    def name(self) -> str:
        """What reports call it."""

    @property
    def identity(self) -> str:
        """Equal only for models that answer alike."""

    def generate(
        self,
        prompt: str,
        frames: Sequence[Image.Image] = (),
        *,
        history: Sequence[tuple[str, str]] = (),
        max_new_tokens: int = 256,
    ) -> str:
        """The greedy reply. `history` holds earlier prompts and replies; the frames go with the first."""

    def answer_probabilities(
        self, frames: Sequence[Image.Image], questions: Sequence[str], answers: Sequence[str] = YES_NO
    ) -> list[list[float]]:
        """[question][answer]: the probability that the reply starts with it. Frames are encoded once."""


def answer_tokens(answers: Sequence[str], encode: Callable[[str], list[int]]) -> list[list[int]]:
    """For each answer, the tokens that spell it whole, in any letter case, with or without a space first."""
    tokens = []
    for answer in answers:
        cases = (answer, answer.capitalize(), answer.upper())
        spellings = [encode(space + case) for case in cases for space in ("", " ")]
        tokens.append({ids[0] for ids in spellings if len(ids) == 1} or set(spellings[0][:1]))
    # A token that spells two answers, such as the one for an unknown word, counts for neither.
    tokens = [{token for token in ids if sum(token in other for other in tokens) == 1} for ids in tokens]
    if not all(tokens):
        raise TSGError(
            f"The model's tokenizer cannot tell the answers {', '.join(answers)} apart by their first token. "
            "Choose another model, or other answers."
        )
    return [sorted(ids) for ids in tokens]


def defuse(text: str, control_tokens: Iterable[str]) -> str:
    """Break up chat markup such as <image> in a user's text, so that the model reads it as text."""
    markup = [re.escape(token) for token in control_tokens if token[:1] in "<[" and token in text]
    return re.sub("|".join(markup), lambda m: f"{m[0][0]} {m[0][1:]}", text) if markup else text
