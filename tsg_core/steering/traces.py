"""Mean traces of a run, kept for the steering report."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import TSGError


@dataclass(frozen=True)
class Traces:
    """Each tensor is [clips, concepts, frames] on the CPU: a mean over steered heads, layers and passes."""

    concepts: tuple[str, ...]
    before: Tensor  # Eq. 2's raw trace, as each layer found it
    after: Tensor  # the same under that layer's bias
    bias: Tensor  # b, before centring and clipping
    passes: int

    @staticmethod
    def merge(parts: Sequence["Traces | None"]) -> "Traces | None":
        """One record for several samplers that worked on the same clips, weighted by their passes."""
        found = [part for part in parts if part is not None]
        if not found:
            return None
        if len({(part.concepts, part.before.shape) for part in found}) > 1:
            raise TSGError("These runs have different concepts, clips or frames. Report each on its own.")
        passes = sum(part.passes for part in found)
        sums = [torch.stack([part.before, part.after, part.bias]) * part.passes for part in found]
        before, after, bias = torch.stack(sums).sum(dim=0) / passes
        return Traces(found[0].concepts, before, after, bias, passes)


class Recorder:
    """Sums on the device, so that recording never waits for it."""

    def __init__(self) -> None:
        self._sums: Tensor | None = None
        self._layers = 0

    def next_layer(self, shape: Sequence[int], like: Tensor) -> Tensor:
        """The sums of (before, after, bias), each of `shape`, to which the caller adds one layer."""
        if self._sums is None or self._sums.shape[1:] != tuple(shape) or self._sums.device != like.device:
            self._sums, self._layers = like.new_zeros((3, *shape)), 0
        self._layers += 1
        return self._sums

    def result(self, concepts: tuple[str, ...], heads: Sequence[int], passes: int) -> Traces | None:
        if self._sums is None:
            return None
        before, after, bias = self._sums.cpu()[:, :, list(heads)].mean(dim=2).float() / self._layers
        return Traces(concepts, before, after, bias, max(passes, 1))
