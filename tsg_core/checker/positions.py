"""Where tokens lie that follow a cached opening."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn


class Continuation:
    """Run the opening, which is `start` tokens long and ends in text, under `watching`.

    Qwen's three rotary axes advance by less than one for each picture token. Its own `rope_deltas` cannot
    be trusted to continue them: after a video, transformers 5.20 counts from the largest position.
    """

    def __init__(self, start: int) -> None:
        self._start = start
        self._next: Tensor | None = None

    @contextlib.contextmanager
    def watching(self, model: Any) -> Iterator[None]:
        base = model.base_model
        with contextlib.ExitStack() as stack:
            if hasattr(base, "rope_deltas") and hasattr(base, "language_model"):
                hook = base.language_model.register_forward_pre_hook(self._remember, with_kwargs=True)
                stack.callback(hook.remove)
            yield

    def _remember(self, module: nn.Module, args: object, inputs: dict[str, Any]) -> None:
        if (positions := inputs.get("position_ids")) is not None:
            self._next = positions.flatten()[-1] + 1

    def inputs(self, ids: Tensor) -> dict[str, Tensor]:
        """The model's position arguments for `ids`, [batch, tokens]."""
        steps = torch.arange(ids.shape[1], device=ids.device)
        inputs = {"cache_position": self._start + steps}
        if self._next is not None:
            inputs["position_ids"] = (self._next.to(steps) + steps).expand(3, *ids.shape)
        return inputs
