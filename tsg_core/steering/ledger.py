"""What a run has steered so far."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from ..errors import TSGError
from .summary import ranges
from .traces import Traces


class Ledger:
    """Counts layers, passes and steps. Its tensors stay on the device, so noting a layer never waits.

    A host may split a layer's heads into groups of several sizes. Each size has tensors of its own, because
    ComfyUI's memory compiler forbids replacing one in the middle of a pass.
    """

    def __init__(self, layers: Sequence[int], record: bool) -> None:
        self.passes = 0
        self.steps: set[Hashable] = set()
        self.seen: set[int] = set()  # the layers that the current pass has steered
        self.ever_biased: Tensor | bool = False
        self._layers, self._record = layers, record
        self._largest: dict[Hashable, Tensor] = {}  # [clips, heads], in the latest pass
        self._sums: dict[Hashable, tuple[Tensor, int]] = {}  # with the number of calls summed

    @property
    def largest_bias(self) -> Tensor | None:
        """Of each clip, in the latest pass."""
        groups = [largest.amax(dim=1) for largest in self._largest.values()]
        return torch.stack([group.to(groups[0].device) for group in groups]).amax(dim=0) if groups else None

    @contextmanager
    def counting(self, step: Hashable, hint: str, excused: Callable[[], bool]) -> Iterator[None]:
        """Wraps one steered pass. If it misses a selected layer it fails or, if `excused`, does not count."""
        self.seen.clear()
        self._largest.clear()
        yield
        if missed := [layer for layer in self._layers if layer not in self.seen]:
            if excused():
                return
            hint = hint or "Another patch replaces or skips their attention: remove it, or deselect them."
            raise TSGError(
                f"TSG steered {len(self._layers) - len(missed)} of {len(self._layers)} selected layers. "
                f"It never saw the text attention of layers {ranges(missed)}. {hint}"
            )
        self.passes += 1
        if (largest := self.largest_bias) is not None:
            self.ever_biased = largest.any() | self.ever_biased
        self.steps.add(("pass", self.passes) if step is None else step)

    def next_layer(self, shape: tuple[int, ...], like: Tensor) -> tuple[Tensor, Tensor | None]:
        """Where a layer notes its largest bias, and adds its (before, after, bias) if those are recorded.

        `shape` is that of its traces: [clips, heads, concepts, frames].
        """
        key = (shape, like.device)
        if key not in self._largest:
            self._largest[key] = like.new_zeros(shape[:2])
        if not self._record:
            return self._largest[key], None
        sums, calls = self._sums.get(key) or (like.new_zeros((3, *shape)), 0)
        self._sums[key] = sums, calls + 1
        return self._largest[key], sums

    def note(self, traces: Tensor, bias: Tensor) -> Tensor | None:
        """Notes one layer. It adds its traces under the bias to the result, if they are recorded."""
        largest, sums = self.next_layer(tuple(traces.shape), traces)
        largest.clamp_(min=bias.abs().amax(dim=(2, 3)))
        if sums is None:
            return None
        sums[0].add_(traces)
        sums[2].add_(bias)
        return sums[1]

    def forget_traces(self) -> None:
        self._sums.clear()

    def traces(self, concepts: tuple[str, ...], heads: Callable[[int], Sequence[int]]) -> Traces | None:
        """`heads` chooses among a number of heads."""
        if not self._sums:
            return None
        groups = [
            (sums.cpu()[:, :, list(heads(sums.shape[2]))], calls) for sums, calls in self._sums.values()
        ]
        total = torch.cat([sums for sums, _ in groups], dim=2).sum(dim=2).float()
        before, after, bias = total / sum(sums.shape[2] * calls for sums, calls in groups)
        return Traces(concepts, before, after, bias, max(self.passes, 1))
