"""Random training scenes. A caption names the colours in random order and says nothing of timing."""

import itertools
from collections.abc import Callable
from random import Random

from tsg_core.testbed.world import BOXES, FRAMES, LIGHTS, Scene

SHORTEST_RUN = 2
EMPTY_CAPTIONS = 0.1
CHOICE_CAPTIONS = 0.2
# How often a scene has (light colours, boxes). Mixed ones give anchors and triggers beside a changing light.
_CASTS = {
    (2, 0): 5, (3, 0): 4, (0, 1): 3, (0, 2): 4, (0, 3): 4, (2, 1): 5,
    (1, 0): 0.5, (1, 1): 1, (1, 2): 1, (3, 1): 1, (2, 2): 1, (3, 3): 0.5,
}  # fmt: skip
# A box stays, enters, leaves, returns or visits.
_BOX_STORIES = {(1,): 2, (0, 1): 3, (1, 0): 3, (1, 0, 1): 1, (0, 1, 0): 1}

Captioner = Callable[[Random, list[str], list[str]], str]  # from the lights' and the boxes' colours


def random_scene(rng: Random, caption: Captioner | None = None) -> Scene:
    [(light_count, box_count)] = rng.choices(list(_CASTS), list(_CASTS.values()))
    lights, boxes = rng.sample(LIGHTS, light_count), rng.sample(BOXES, box_count)
    tracks = [_box_track(rng, colour) for colour in boxes]
    if lights:
        tracks.append(_light_track(rng, lights))
    states = tuple(frozenset(filter(None, shown)) for shown in zip(*tracks, strict=True))
    return Scene((caption or _caption)(rng, lights, boxes), states)


def _light_track(rng: Random, colours: list[str]) -> list[str]:
    returns = len(colours) == 2 and rng.random() < 0.25
    return _spread(rng, [*colours, colours[0]] if returns else colours)


def _box_track(rng: Random, colour: str) -> list[str]:
    [story] = rng.choices(list(_BOX_STORIES), list(_BOX_STORIES.values()))
    return _spread(rng, [colour if present else "" for present in story])


def _spread(rng: Random, phases: list[str]) -> list[str]:
    """One entry for each frame: the phases in order, each for a random time."""
    while True:
        cuts = [0, *sorted(rng.sample(range(1, FRAMES), len(phases) - 1)), FRAMES]
        runs = [end - start for start, end in itertools.pairwise(cuts)]
        if min(runs) >= SHORTEST_RUN:
            return [phase for phase, run in zip(phases, runs, strict=True) for _ in range(run)]


def _caption(rng: Random, lights: list[str], boxes: list[str]) -> str:
    if rng.random() < EMPTY_CAPTIONS:
        return ""
    words = [*lights, *boxes]
    unseen = [c for c in (LIGHTS if lights else BOXES) if c not in words]
    if unseen and len(words) > 1 and rng.random() < CHOICE_CAPTIONS:
        # "or" says that one of the named colours never shows, but not which.
        words += ["or", rng.choice(unseen)]
    # Nouns are sometimes left out, so that a prompt works with or without them.
    words += [noun for noun, cast in (("light", lights), ("box", boxes)) if cast and rng.random() < 0.8]
    rng.shuffle(words)
    return " ".join(words)
