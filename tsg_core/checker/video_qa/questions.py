"""Yes-or-no questions about a whole clip, each with the answer that the clip must get."""

import re
from dataclasses import dataclass

from ...errors import TSGError

MAX_QUESTIONS = 32
_LINE = re.compile(r"(.*\w.*[?？؟])[\s:=>,;→-]*(?:(yes|no)\.?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    text: str
    expected: bool = True


def parse_questions(text: str) -> list[Question]:
    """One a line: `Does the door open? yes`. Without an answer, yes is required. `#` starts a comment."""
    questions = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = " ".join(raw.replace("\ufeff", "").split())
        if not line or line.startswith("#"):
            continue
        if len(line) > 1000 or not (match := _LINE.fullmatch(line)):
            raise TSGError(
                f"Question {number} must be under 1,000 characters and end in a question mark, followed by "
                "the required yes or no. For example: Does the door open? yes"
            )
        questions.append(Question(match[1], (match[2] or "yes").lower() == "yes"))
    if len(questions) > MAX_QUESTIONS:
        raise TSGError(f"There are {len(questions)} questions, and the limit is {MAX_QUESTIONS}. Use fewer.")
    return questions
