"""How much attention each concept's words hold: to set their raise, to choose a plan, and for the report."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..logic.plan import Lean
from .bias import calibrate

_POSITIONS = 16  # of each frame, in each layer
_GOLDEN = (5**0.5 - 1) / 2  # steps of this share of a frame fall on no row or column in particular


def sample_queries(q: Tensor, frames: int, layer: int) -> Tensor:
    """A few queries of each frame, and other ones in each layer."""
    positions = q.shape[2] // frames
    if positions <= _POSITIONS:
        return q
    turns = torch.arange(_POSITIONS, device=q.device) + _POSITIONS * layer
    picked = ((turns * _GOLDEN).frac() * positions).long().clamp(max=positions - 1)
    return torch.unflatten(q, 2, (frames, -1))[:, :, :, picked].flatten(2, 3)


def shares(
    attention: Callable[[Tensor], Tensor], like: Tensor, words: Sequence[Sequence[int]], frames: int
) -> Tensor:
    """The weight on each concept's words, [clips, concepts, frames], on the CPU.

    `attention` takes values shaped `like` the host's. Where a channel is 1 on some keys and 0 on the rest,
    its output is their weight, so the host's kernel measures this too.
    """
    found = []
    channels = like.shape[-1] - 1  # One stays at 1: a quantising kernel may divide by a key's largest value.
    for first in range(0, len(words), channels):
        some = words[first : first + channels]
        marks = torch.zeros(max(map(max, some)) + 1, len(some), device="cpu")
        for channel, keys in enumerate(some):
            marks[list(keys), channel] = 1
        values = torch.ones_like(like)
        values[..., : len(some)] = 0
        values[:, :, : len(marks), : len(some)] = marks.to(like)
        weights = attention(values)[..., : len(some)].float()
        found.append(torch.unflatten(weights, 2, (frames, -1)).mean(dim=(1, 3)).mT.cpu())
    return torch.cat(found, dim=1).nan_to_num(0, 0, 0)


class Watch:
    """The mean of the layers' shares in each frame of the spec, before and after steering."""

    def __init__(self, frames: int) -> None:
        self._sums: Tensor | None = None
        self._counts = torch.zeros(frames, device="cpu")

    def add(self, before: Tensor, after: Tensor, frames: Sequence[int | None]) -> None:
        """One layer. `frames` is the spec's frame, if any, for each of its own."""
        if self._sums is None:
            self._sums = before.new_zeros(2, *before.shape[:2], len(self._counts))
        places = [place for place, frame in enumerate(frames) if frame is not None]
        own = torch.tensor([frames[place] for place in places], dtype=torch.long, device="cpu")
        self._sums.index_add_(3, own, torch.stack([before, after])[..., places])
        self._counts.index_add_(0, own, self._counts.new_ones(len(own)))

    def means(self) -> Tensor | None:
        """[before or after, clips, concepts, frames]"""
        return None if self._sums is None else self._sums / self._counts.clamp(min=1)

    def leans(self, concepts: Sequence[str]) -> list[Lean]:
        """For each clip, Eq. 2's z-scores of the unbiased shares."""
        means = self.means()
        rows = [] if means is None else calibrate(means[0], tau=1.0).tolist()
        return [dict(zip(concepts, clip, strict=True)) for clip in rows]
