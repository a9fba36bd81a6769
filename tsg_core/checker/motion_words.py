"""Tells from an English description whether it is about movement, which one frame cannot show."""

import re

_CAMERA = re.compile(
    r"\b(zoom(s|ing)?(?! (lens|call|meeting))|(pan|tilt)(s|ning|ing)? (left|right|up|down|across)"
    r"|dolly (in|out)|(tracking|crane|panning|dolly) shot|camera (is |\w+ly )?"
    r"(pan|tilt|doll[iy]|track|orbit|mov|push|pull|circl|ris|rotat|shak|follow|crane|spin|roll)\w*)\b"
)
_VERBS = re.compile(
    r"(approach|blink|bounc|catch|clap|climb|clos|collaps|crawl|danc|div|driv|drop|explod|fall|flie|fly|gallop"
    r"|grab|hop|jump|kick|land|leap|lift|melt|mov|nod|open|pick|pour|pull|push|rais|ris|roll|rotat|run|shak"
    r"|shatter|sink|slid|spin|swim|swing|throw|toss|turn|walk|wav)(e?s|[dnpm]?ing|e)?"
)
# These may stand alone or follow a plural. The other verbs are also common nouns or adjectives.
_ONLY_VERBS = (
    "jump",
    "leap",
    "walk",
    "run",
    "dance",
    "swim",
    "climb",
    "explode",
    "rotate",
    "blink",
    "collapse",
)
_PRONOUNS = ("he", "she", "they", "it", "someone", "somebody")
_STATES = ("is", "are", "has", "have", "wears", "holds", "sits", "stands", "lies")
# After one of these comes a noun: "a beach with waves".
_BEFORE_NOUN = re.compile(r"an?|the|of|with|in|on|at|by|and|some|two|three|many|no|under|near|his|her|its")
_WAY = re.compile(
    r"\b(into|out|onto|off|up|down|left|right|away|towards?|back(s|wards?)?|forwards?|\w*clockwise"
    r"|(open|clos|enter|leav|ris|fall|arriv|approach|grow|shrink|melt|land|sink)(e?s|ing))\b"
    r"|(s|ing) in\b(?! (an?|the)\b)"
)


def is_camera_move(description: str) -> bool:
    return bool(_CAMERA.search(description.lower()))


def has_direction(description: str) -> bool:
    """Whether it would be false of the same frames played backwards."""
    return is_camera_move(description) or bool(_WAY.search(description.lower()))


def is_action(description: str) -> bool:
    """True of "the dog jumps". "A jumping dog" is a pose, which one frame shows."""
    words = re.findall(r"[^\W\d_]+", description.lower())
    if is_camera_move(description) or (words[1:] and words[0] in _PRONOUNS and words[1] not in _STATES):
        return True
    for place, word in enumerate(words):
        if not _VERBS.fullmatch(word):
            continue
        before, after = words[:place], words[place + 1 :]
        follows_subject = bool(before) and not _BEFORE_NOUN.fullmatch(before[-1])
        if word.endswith("s") and len(words) == 2:  # "dog jumps", but "ocean waves"
            found = follows_subject and word.removesuffix("s") in _ONLY_VERBS
        elif word.endswith(("s", "ing")):
            found = follows_subject or (word.endswith("ing") and not before and not after)
        else:
            found = word in _ONLY_VERBS and (follows_subject or not (before or after))
        if found:
            return True
    return False
