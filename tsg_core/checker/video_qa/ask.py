"""Asks a model about a whole clip."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import TSGError
from ...media.clip import Clip
from ..report import Answer
from ..transformers_vlm import TransformersVLM
from ..vlm import VLM
from ..yes_no import MIN_ANSWERED, label_for
from .fingerprint import require_layers, require_match
from .injection import Injection
from .inputs import uniform_frames
from .profile import HOW_TO_MAKE
from .questions import Question
from .viewing import Viewing

PLAIN = f"There is no profile, so the plain model answered, without injection. {HOW_TO_MAKE}"


@dataclass(frozen=True)
class Reply:
    answer: str
    divergence: float | None  # |tau| / |h| at the source layer; None without injection
    note: str  # whether and how it was injected


def ask(
    vlm: VLM, clip: Clip, question: str, injection: Injection | None = None, max_new_tokens: int = 256
) -> Reply:
    """The greedy reply."""
    if not question.strip():
        raise TSGError("The question is empty. Ask one, such as: Does the door open or close?")
    if max_new_tokens < 1:
        raise TSGError(f"The answer needs room for at least 1 token, not {max_new_tokens}.")
    if viewing := view(vlm, clip, [question], injection):
        answer, divergence = viewing.reply(question, injection, max_new_tokens)
    else:
        answer, divergence = vlm.generate(question, uniform_frames(clip), max_new_tokens=max_new_tokens), None
    return Reply(answer, divergence, injection.summary() if injection else PLAIN)


def answer_questions(
    vlm: VLM, clip: Clip, questions: Sequence[Question], injection: Injection | None = None
) -> list[Answer]:
    """For the checker's report. A model that would say neither yes nor no gives an unclear answer."""
    if not questions:
        return []
    prompts = [yes_or_no(question.text) for question in questions]
    rows: Sequence[Sequence[float]]
    if viewing := view(vlm, clip, prompts, injection):
        rows = [viewing.read(prompt, injection=injection).probabilities for prompt in prompts]
    else:
        rows = vlm.answer_probabilities(uniform_frames(clip), prompts)
    answers = []
    for question, (yes, no) in zip(questions, rows, strict=True):
        if not math.isfinite(yes + no):
            raise TSGError(f"The probabilities of {vlm.name} are NaN. Run it in bfloat16 or on the CPU.")
        probability = yes / (yes + no) if yes + no >= MIN_ANSWERED else None
        label = None if probability is None else label_for(probability)
        answers.append(Answer(question.text, question.expected, label, probability))
    return answers


def yes_or_no(question: str) -> str:
    return question if re.search(r"yes\W+(or\W+)?no\b", question.lower()) else f"{question} Answer yes or no."


def view(vlm: VLM, clip: Clip, questions: Sequence[str], injection: Injection | None) -> Viewing | None:
    """None for a model that can only be given the frames as pictures, which rules injection out."""
    if injection:
        require_match(injection.profile, require_layers(vlm))
    return Viewing(vlm, clip, questions) if isinstance(vlm, TransformersVLM) else None
