"""From a plan to the keys that each frame, and each moment of the sound, gets to see."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ..logic.clock import Clock
from ..logic.plan import Plan
from ..logic.runs import runs_of
from .binding import Binding
from .kernels.views import Keys, View

LOWER = 24.0  # logits, where a concept is forbidden
# A ramp fades a concept down to this many logits. Below it the phrase is left out.
FLOOR = -4.0
MOST_BOOST = 2.0  # logits, where a concept is wanted: the most that real weights are known to bear
# CFG multiplies whatever the prompt's pass gains, so the next two are for cfg 1 and shrink above it.
# The gain on a wanted word's values. Unlike a raised logit it never saturates, so it stays small.
_GAIN = 1.45
# Words that hold less of a layer's attention than this are raised towards it.
_AIMED_SHARE = 0.1
# A concept of more tokens, such as a sentence, shares out this many tokens' boost.
_BOOSTED_TOKENS = 4
_MOST_COPIES = 16  # at any eta
# Sound hears a phrase at this level for its first and last seconds, because a cut harms lip-sync.
# The edges lie inside the phrase's frames: outside them, even a faint phrase starts its sound.
SOUND_EDGE_LEVEL, SOUND_EDGE_SECONDS = -1.0, 0.08


def gain_at(cfg: float) -> float:
    return 1 + (_GAIN - 1) / max(cfg, 1.0)


def boost_for(share: float, tokens: int, cfg: float, copying: bool) -> float:
    """In logits, for words that hold this share of a layer's attention: the gain times whole copies."""
    gain = gain_at(cfg)
    needed = _AIMED_SHARE / max(cfg, 1.0) / share if share > 0 else math.inf
    weight = min(max(needed if copying else 1.0, gain), math.exp(MOST_BOOST))
    weight **= min(1.0, _BOOSTED_TOKENS / tokens)
    return math.log(weight if weight < gain else gain * math.floor(weight / gain))


def wishes(plan: Plan, concepts: Sequence[str]) -> Tensor:
    """[concepts, frames]: 1 where wanted, -1 where forbidden and 0 where free."""
    signs = {True: 1.0, False: -1.0, None: 0.0}
    rows = [[signs[wish] for wish in plan.rows[name]] for name in concepts]
    return torch.tensor(rows, dtype=torch.float64, device="cpu")


def _faded(values: Tensor, clock: Clock, ramp: float) -> Tensor:
    """The mean of [..., frames] over the `ramp` seconds around each frame."""
    times = [float(clock.time(frame)) for frame in range(clock.frames)]
    edges = values.new_tensor([-torch.inf, *((a + b) / 2 for a, b in pairwise(times)), torch.inf])
    centres = values.new_tensor(times)
    return values @ ((edges[:, None] - centres) / ramp).clamp(-0.5, 0.5).diff(dim=0)


def logit_levels(wished: Tensor, boosts: Sequence[float], eta: float, clock: Clock, ramp: float) -> Tensor:
    """Each concept's bias, [concepts, frames]."""
    levels = eta * torch.where(wished > 0, wished.new_tensor(boosts)[:, None], LOWER * wished)
    if not ramp:
        return levels
    # Rounded, so that frames outside a fade keep one view between them.
    soft = _faded(levels.clamp(min=FLOOR), clock, ramp).round(decimals=6)
    return torch.where(soft == FLOOR, levels, soft)


class _Role(NamedTuple):
    """The concepts that one key serves, by their numbers."""

    word_of: tuple[int, ...]
    phrase_of: tuple[int, ...]
    between: tuple[int, ...]  # it is the "or" that joins these

    def level(self, levels: Sequence[float]) -> float:
        """The highest of its concepts, so that no word is lowered while one of them needs it."""
        if self.between:
            return min(0.0, *(levels[c] for c in self.between))
        return max(
            (levels[c] if c in self.word_of else min(levels[c], 0.0) for c in self.phrase_of), default=0.0
        )


class PromptKeys:
    """Lays the concepts' levels on the prompt's keys. A phrase is lowered whole, and its words are raised."""

    def __init__(self, binding: Binding, concepts: Sequence[str], gain: float) -> None:
        self._gain = gain
        phrases = [{*binding.cover(name).tokens, *binding.tokens[name]} for name in concepts]
        self.last = max(key for keys in (*phrases, binding.ors) for key in keys)
        roles = [
            _Role(
                tuple(c for c, name in enumerate(concepts) if key in binding.tokens[name]),
                tuple(c for c, phrase in enumerate(phrases) if key in phrase),
                tuple(c for c, name in enumerate(concepts) if name in binding.ors.get(key, ())),
            )
            for key in range(self.last + 1)
        ]
        self._runs = [(role, len(run)) for role, run in runs_of(roles)]

    def view(self, levels: Sequence[float]) -> View:
        by_run = ((role.level(levels), count) for role, count in self._runs)
        view, start = [], 0
        for weight, runs in groupby(by_run, lambda run: self._copies_and_gain(run[0])):
            view.append(Keys(start, start := start + sum(count for _, count in runs), *weight))
        return tuple(view) if any((keys.copies, keys.gain) != (1, 1) for keys in view) else ()

    def _copies_and_gain(self, level: float) -> tuple[int, float]:
        """Copies raise a logit exactly. A gain on the values equals that while the keys' share is small."""
        if level < FLOOR:
            return 0, 1.0
        gain = min(math.exp(level), self._gain)
        return min(round(math.exp(level) / gain), _MOST_COPIES), gain
