"""Adds whole-clip questions to a check."""

from collections.abc import Callable, Sequence

from ...errors import TSGError
from ...media.clip import Clip
from ..cache import unwrapped
from ..labels import Labeller
from ..report import Answer
from ..vlm import VLM
from .injection import Injection
from .questions import Question


def put_questions(
    labeller: Labeller, frames: Callable[[], Clip], questions: Sequence[Question], injection: Injection | None
) -> tuple[list[Answer], tuple[str, ...]]:
    """The answers of the labeller's own model, and warnings for the report."""
    if not questions:
        unused = "The profile was not used: injection applies to whole-clip questions, not to frame labels."
        return [], (unused,) if injection else ()
    vlm = getattr(unwrapped(labeller), "vlm", None)
    if not isinstance(vlm, VLM):
        raise TSGError(
            f"Questions about the whole clip need a vision-language model (VLM), and the labeller is "
            f"{labeller.name}. Label with a VLM, or remove the questions."
        )

    from .ask import PLAIN, answer_questions

    return answer_questions(vlm, frames(), questions, injection), () if injection else (PLAIN,)
