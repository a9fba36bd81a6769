"""Sentence captions for the model with a real text encoder. Like the others, they say nothing of timing."""

from random import Random

from tsg_core.testbed.world import BOXES, LIGHTS

from .scenes import CHOICE_CAPTIONS, EMPTY_CAPTIONS

# A cast has only this many captions, so that training can keep their encodings.
WORDINGS = 48
_MOST_WITH_VERBS = 4  # more would not fit the text keys
_NOUNS = {**dict.fromkeys(LIGHTS, "light"), **dict.fromkeys(BOXES, "box")}
_VERBS = {"light": ("glows", "shines", "is on"), "box": ("sits there", "is seen", "stands in a corner")}


def sentence_caption(rng: Random, lights: list[str], boxes: list[str]) -> str:
    """Such as "A cyan box sits there, and a red light or a blue light glows."."""
    if rng.random() < EMPTY_CAPTIONS:
        return ""
    colours = sorted([*lights, *boxes])
    wording = Random(f"{colours} {rng.randrange(WORDINGS)}")
    subjects = [[colour] for colour in wording.sample(colours, len(colours))]
    kind = LIGHTS if lights else BOXES
    unseen = [colour for colour in kind if colour not in colours]
    if unseen and len(colours) > 1 and wording.random() < CHOICE_CAPTIONS:
        # "or" says that one of two colours never shows, but not which.
        choice = next(subject for subject in subjects if subject[0] in kind)
        choice.insert(wording.randrange(2), wording.choice(unseen))
    verbs = len(colours) <= _MOST_WITH_VERBS and wording.random() < 0.7
    *first, last = (_clause(wording, subject, verbs) for subject in subjects)
    text = ", ".join(first) + wording.choice((", ", " and ", ", and ")) + last if first else last
    return f"{text.capitalize()}."


def _clause(rng: Random, colours: list[str], verb: bool) -> str:
    subject = " or ".join(f"a {colour} {_NOUNS[colour]}" for colour in colours)
    return f"{subject} {rng.choice(_VERBS[_NOUNS[colours[0]]])}" if verb else subject
