"""What the model is told, as the opening of a conversation. No example comes from a benchmark."""

from collections.abc import Sequence
from fractions import Fraction

from .replies import NO_TIMING

_TASK = f"""Write what is seen when in each video prompt, one line for each rule, in these forms:
A then B then C (equal parts; join with "and" what is seen together, and write "no A" while A is away)
A throughout
A appears at 2s, A leaves after 3s, A appears at 1s and leaves at 4s
A only from 1s to 3s, A during the last third, no A during the first half, either A or B during the last third
A followed by B, A before B, A only during B, A twice, never A
Name only the things or states that the prompt times, each by one or two words copied from the prompt. \
For a state, add what it looks like: let A as "...". Give seconds only if the prompt does.
If the prompt does not say when anything happens, reply "{NO_TIMING}".

"""
_EXAMPLES = (
    (
        "Macro shot of a balloon on a desk. It lies limp for the first half and is inflated for the second.",
        'limp then inflated\nlet limp as "a limp balloon"\nlet inflated as "an inflated balloon"',
    ),
    (
        "A tractor is alone in a wheat field. Later a goat wanders up to it, and last of all a scarecrow is "
        "put up beside the two.",
        "tractor then tractor and goat then tractor and goat and scarecrow",
    ),
    ("A quiet street after rain, warm light, cinematic.", NO_TIMING),
    (
        "A seal rests on an ice floe, dives out of sight for the middle third, and at the end is back.",
        "seal then no seal then seal",
    ),
    (
        "A windmill is in view the whole time, while the sky goes from clear to stormy halfway through.",
        "clear then stormy\nwindmill throughout",
    ),
    ("An empty meadow. After 2 seconds a red kite rises into the sky.", "kite appears after 2s"),
    (
        "A fox waits at a gate. A badger joins it for the middle third, and then the fox trots off.",
        "fox then fox and badger then badger",
    ),
    (
        "A tower fills the shot throughout, bare for the first third. For the last it has either ivy or "
        "graffiti on it.",
        "tower throughout\nno ivy or graffiti during the first third\n"
        "either ivy or graffiti during the last third",
    ),
    (
        "A scooter is parked in an alley. Midway a courier strolls up and leans on it.",
        "scooter then scooter and courier",
    ),
    (
        "Time-lapse of a maple: leafy to begin with, then golden, and finally snowy. Fixed camera.",
        "leafy then golden then snowy",
    ),
)


def request(prompt: str, seconds: Fraction | None = None, written: Sequence[str] = ()) -> str:
    duration = f" (The clip lasts {float(seconds):g} s.)" if seconds else ""
    done = f" (Already written: {'; '.join(written)}. Add the rest.)" if written else ""
    return f"Prompt: {' '.join(prompt.split())}{duration}{done}"


LESSON = tuple((_TASK * (i == 0) + request(prompt), reply) for i, (prompt, reply) in enumerate(_EXAMPLES))
