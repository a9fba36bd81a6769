"""What an English description is about, and the question that asks for it."""

import re

from .inflection import ends_in_s, is_form_of
from .words import (
    BE_OR_HAVE,
    BEFORE_A_NOUN,
    COUNTED,
    DIRECTIONS,
    INDEFINITE,
    MOVEMENTS,
    ONE_WAY_VERBS,
    PEOPLE,
    POSTURES,
    PRONOUNS,
    PURE_MOVEMENTS,
)

_CAMERA = re.compile(
    r"\b(zoom(s|ing)?(?! (lens|call|meeting))|(pan|tilt)(s|ning|ing)? (left|right|up|down|across)"
    r"|dolly (in|out)|(tracking|crane|panning|dolly) shot|camera (is |\w+ly )?"
    r"(pan|tilt|doll[iy]|track|orbit|mov|push|pull|circl|ris|rotat|shak|follow|crane|spin|roll)\w*)\b"
)

_DOERS = PRONOUNS | {"someone", "somebody"}
_COMES_IN = re.compile(r"(s|ing) in\b(?! (an?|the)\b)")  # "walks in", but not "sits in a chair"


def _words(description: str) -> list[str]:
    return re.findall(r"[^\W_]+", description.lower())


def is_camera_move(description: str) -> bool:
    return bool(_CAMERA.search(description.lower()))


def has_direction(description: str) -> bool:
    """Whether it would be false of the same frames played backwards."""
    says_a_way = any(word in DIRECTIONS or is_form_of(word, ONE_WAY_VERBS) for word in _words(description))
    return says_a_way or is_camera_move(description) or bool(_COMES_IN.search(description.lower()))


def is_action(description: str) -> bool:
    """Whether one frame cannot show it. True of "the dog jumps", while "a jumping dog" is a pose."""
    words = _words(description)
    if is_camera_move(description) or (words[1:] and words[0] in _DOERS and words[1] not in POSTURES):
        return True
    for place, word in enumerate(words):
        follows_subject = place > 0 and words[place - 1] not in BEFORE_A_NOUN
        is_inflected = word.endswith("ing") or (word.endswith("s") and len(words) > 2)  # not "ocean waves"
        if (follows_subject or len(words) == 1) and is_form_of(
            word, MOVEMENTS if is_inflected else PURE_MOVEMENTS
        ):
            return True
    return False


def question_for(description: str) -> str:
    """Asks whether a picture shows it. A description that is already a question is asked as it stands."""
    text = " ".join(description.split()).rstrip(".")
    words = _words(text) or [""]
    if text.endswith(("?", "？")):
        return text
    if words[0] in INDEFINITE or not (text[:1].isascii() and text[:1].isalnum()):
        return f"Is there {text} in this image?"
    if words[0] in COUNTED or words[0].isdigit() or not BE_OR_HAVE.isdisjoint(words):
        return f"Does this image show {text}?"
    if ends_in_s(text.lower()) or words[-1] in PEOPLE:
        return f"Are there {text} in this image?"
    return f"Is there {'an' if text[0].lower() in 'aeiou' else 'a'} {text} in this image?"
