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
