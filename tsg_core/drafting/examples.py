"""What the model is told, as the opening of a conversation. No example comes from the benchmark."""

from fractions import Fraction

from .storyboard import NO_TIMING

_TASK = f"""Turn each video prompt into a storyboard of what is seen when.
Name only the things or states that the prompt times, each by one or two words copied from the prompt. \
After a state, say in brackets what it looks like.
"always:" lists what is expressly in view for the whole clip. Leave the line out if there is none.
"start:" lists what is seen at first. Each "then:" lists all that is seen in the next stage, or "nothing".
Write "at 2s:" or "at 75%:" for "then:" only if the prompt gives that time. Join alternatives with "or".
If the prompt does not say when anything happens, reply "{NO_TIMING}".

"""
_EXAMPLES = (
    (
        "Macro shot of a balloon on a desk. It lies limp for the first half and is inflated for the second.",
        "start: limp (a limp balloon)\nthen: inflated (an inflated balloon)",
    ),
    (
        "A tractor is alone in a wheat field. Later a goat wanders up to it, and last of all a scarecrow is "
        "put up beside the two.",
        "start: tractor\nthen: tractor, goat\nthen: tractor, goat, scarecrow",
    ),
    ("A quiet street after rain, warm light, cinematic.", NO_TIMING),
    (
        "A seal rests on an ice floe, dives out of sight for the middle of the clip, and at the end is back.",
        "start: seal\nthen: nothing\nthen: seal",
    ),
    (
        "A lighthouse is in view the whole time, while the sea goes from calm to stormy halfway through.",
        "always: lighthouse\nstart: calm (a calm sea)\nthen: stormy (a stormy sea)",
    ),
    ("An empty meadow. After 2 seconds a red kite rises into the sky.", "start: nothing\nat 2s: kite"),
    (
        "A fox waits at a gate. A badger joins it for the middle third, and then the fox trots off.",
        "start: fox\nthen: fox, badger\nthen: badger",
    ),
    (
        "A wall is bare at first. By the end it is covered in either ivy or graffiti.",
        "start: bare (a bare wall)\nthen: ivy or graffiti",
    ),
    (
        "Time-lapse of a maple: leafy to begin with, then golden, and finally snowy. Fixed camera.",
        "start: leafy (a leafy tree)\nthen: golden (a golden tree)\nthen: snowy (a snowy tree)",
    ),
)


def request(prompt: str, seconds: Fraction | None = None) -> str:
    duration = f" (The clip lasts {float(seconds):g} s.)" if seconds else ""
    return f"Prompt: {' '.join(prompt.split())}{duration}"


LESSON = tuple((_TASK * (i == 0) + request(prompt), reply) for i, (prompt, reply) in enumerate(_EXAMPLES))
