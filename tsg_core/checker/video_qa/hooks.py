"""Reads and steers h_l, the last token's state after decoder layer l. No hook outlives its `with`."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


class _Enough(Exception):
    """Ends a pass whose later layers are not needed."""


def _hidden(output: Any) -> Tensor:
    hidden: Tensor = output[0] if isinstance(output, tuple) else output
    return hidden


@contextlib.contextmanager
def _hooked(layers: Sequence[nn.Module], hook: Callable[[int, Tensor], None]) -> Iterator[None]:
    def call(index: int, module: nn.Module, args: object, output: object) -> None:
        hook(index, _hidden(output))

    with contextlib.ExitStack() as stack:
        for index, layer in enumerate(layers):
            stack.callback(layer.register_forward_hook(partial(call, index)).remove)
        yield


def read_states(layers: Sequence[nn.Module], run: Callable[[], object]) -> Tensor:
    """h_l in float32, [layers, hidden]. The pass ends with the last of these layers."""
    states: list[Tensor] = []

    def keep(index: int, hidden: Tensor) -> None:
        states.append(hidden[0, -1].to(torch.float32, copy=True))
        if index == len(layers) - 1:
            raise _Enough

    with _hooked(layers, keep), contextlib.suppress(_Enough):
        run()
    return torch.stack(states)


@dataclass
class Steering:
    """Adds gains[l] * tau to h_l in each layer after `source`, where tau = h_source - reversed_state."""

    source: int
    gains: Sequence[float]
    reversed_state: Tensor
    every_token: bool = False
    tau: Tensor | None = None
    divergence: Tensor | None = None  # |tau| / |h_source|
    _passes: int = 0

    def applied(self, layers: Sequence[nn.Module]) -> contextlib.AbstractContextManager[None]:
        """Around one reply. Its first pass must end on the prompt's last token."""
        return _hooked(layers, self._steer)

    def _steer(self, index: int, hidden: Tensor) -> None:
        if index == self.source:
            self._passes += 1
            if self.tau is None:
                state = hidden[0, -1].float()
                self.tau = state - self.reversed_state
                self.divergence = self.tau.norm() / state.norm()
        elif index > self.source and self.tau is not None and (self.every_token or self._passes == 1):
            hidden[0, -1] = hidden[0, -1].float() + self.gains[index] * self.tau
