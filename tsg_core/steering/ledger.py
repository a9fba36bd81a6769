"""What a run has steered so far."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from torch import Tensor

from ..errors import TSGError
from .summary import ranges
from .traces import Traces


class Ledger:
    """Counts layers, passes and steps. Its tensors stay on the device, so noting a layer never waits."""

    def __init__(self, layers: Sequence[int], record: bool) -> None:
        self.passes = 0
        self.steps: set[Hashable] = set()
        self.seen: set[int] = set()  # the layers that the current pass has steered
        self.largest_bias: Tensor | None = None  # [clips, heads], in the latest pass
        self.ever_biased: Tensor | bool = False
        self._layers, self._record = layers, record
        self._sums: Tensor | None = None
        self._summed = 0

    @contextmanager
    def counting(self, step: Hashable, hint: str) -> Iterator[None]:
        """Wraps one steered pass, and fails if it missed a selected layer."""
        self.seen.clear()
        self.largest_bias = None
        yield
        if missed := [layer for layer in self._layers if layer not in self.seen]:
            hint = hint or "Another patch replaces or skips their attention: remove it, or deselect them."
            raise TSGError(
                f"TSG steered {len(self._layers) - len(missed)} of {len(self._layers)} selected layers. "
                f"It never saw the text attention of layers {ranges(missed)}. {hint}"
            )
        self.passes += 1
        if self.largest_bias is not None:
            self.ever_biased = self.largest_bias.any() | self.ever_biased
        self.steps.add(("pass", self.passes) if step is None else step)

    def next_layer(self, shape: tuple[int, ...], like: Tensor) -> tuple[Tensor, Tensor | None]:
        """Where a layer notes its largest bias, and adds its (before, after, bias) if those are recorded.

        `shape` is that of its traces: [clips, heads, concepts, frames].
        """
        largest = self.largest_bias
        if largest is None or largest.shape != shape[:2]:
            largest = like.new_zeros(shape[:2])
        self.largest_bias = largest.to(like.device)
        if self._record:
            if self._sums is None or self._sums.shape[1:] != shape or self._sums.device != like.device:
                self._sums, self._summed = like.new_zeros((3, *shape)), 0
            self._summed += 1
        return self.largest_bias, self._sums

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
        self._sums = None

    def traces(self, concepts: tuple[str, ...], heads: Sequence[int]) -> Traces | None:
        if self._sums is None:
            return None
        before, after, bias = self._sums.cpu()[:, :, list(heads)].mean(dim=2).float() / self._summed
        return Traces(concepts, before, after, bias, max(self.passes, 1))
