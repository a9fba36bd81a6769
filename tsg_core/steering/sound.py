"""Lays a soundtrack's tokens, which have a rate of their own, on the spec's frames."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import torch
from torch import Tensor

from ..logic.clock import Clock
from ..logic.formula import Bound


@dataclass(frozen=True)
class Soundtrack:
    """Where in time an attention call's audio queries lie."""

    rate: int  # tokens a second
    tokens: tuple[int, ...]  # for each query, its token of the whole soundtrack

    def frames(self, clock: Clock) -> list[int]:
        return [frame for _, frame, _ in self.moments(clock, 0.0)]

    def moments(self, clock: Clock, reach: float) -> list[tuple[int, int, int]]:
        """For each query, the frames that are nearest `reach` seconds earlier, at its time, and later."""
        near = round(reach * self.rate)
        heard = _frames_heard(clock, self.rate, max(self.tokens) + near + 1)
        return [(heard[max(token - near, 0)], heard[token], heard[token + near]) for token in self.tokens]


@functools.lru_cache(maxsize=32)
def _frames_heard(clock: Clock, rate: int, tokens: int) -> tuple[int, ...]:
    """The frame nearest in time to each audio token, at `rate` tokens a second."""
    positions = (clock.position(Bound(Fraction(token, rate), True)) for token in range(tokens))
    return tuple(min(math.floor(position + Fraction(1, 2)), clock.last) for position in positions)


def as_frames(heard: Sequence[int], frames: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Tokens to take so that every frame has equally many, and where each token then lies among them.

    A frame with fewer repeats its own. One that the soundtrack does not reach takes the last token.
    """
    groups = [[i for i, at in enumerate(heard) if at == frame] or [len(heard) - 1] for frame in range(frames)]
    size = max(map(len, groups))
    order = [token for group in groups for token in itertools.islice(itertools.cycle(group), size)]
    back = [order.index(token, frame * size) for token, frame in enumerate(heard)]
    return torch.tensor(order, device=device), torch.tensor(back, device=device)
