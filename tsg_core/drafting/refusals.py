"""What a prompt must have for a spec to be written from it."""

from ..errors import TSGError
from .candidates import candidates

MAX_PROMPT = 4000  # characters, which is more than Wan's text encoder reads
ADD_TIMING = (
    'Say when things happen, as in "a dog sits, then stands" or "a cat appears after 2 seconds", '
    "or write the spec yourself."
)
NO_TIMING_WORDS = (
    "The prompt has none of the usual words about time, so the model may have invented this timing. Read it."
)


class NoTiming(TSGError):
    """The prompt does not say when anything happens."""


def require_prompt(prompt: str) -> None:
    if not prompt.strip():
        raise TSGError("The prompt is empty. Describe the video, and when things happen in it.")
    if len(prompt) > MAX_PROMPT:
        raise TSGError(f"The prompt has {len(prompt):,} characters; the limit is {MAX_PROMPT:,}. Shorten it.")
    if not candidates(prompt):
        raise TSGError("The prompt names nothing that a frame could show. Say what is in the video.")
