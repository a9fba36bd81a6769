"""Splits several chats into the opening that they share, which is run once, and their own endings."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn


def own_endings(chats: Sequence[list[int]]) -> list[list[int]]:
    """Each chat's tokens after those that all share. Each keeps at least one."""
    last = min(map(len, chats)) - 1
    shared = next((i for i in range(last) if len({chat[i] for chat in chats}) > 1), last)
    return [chat[shared:] for chat in chats]


def cut_ending(inputs: Mapping[str, Any], ending: list[int]) -> dict[str, Any] | None:
    """A chat's encoded inputs without its ending; None if the pictures come after that."""
    ids = inputs["input_ids"]
    cut = ids.shape[1] - len(ending)
    if ids[0, cut:].tolist() != ending:
        return None
    per_token = {key for key, value in inputs.items() if getattr(value, "shape", None) == ids.shape}
    return {key: value[:, :cut] if key in per_token else value for key, value in inputs.items()}


class Continuation:
    """Where the tokens after an opening lie. Run the opening, which ends in text, under `watching`.

    Qwen's three rotary axes advance by less than one for each picture token. Its own `rope_deltas` cannot
    be trusted to continue them: after a video, transformers 5.20 counts from the largest position.
    """

    def __init__(self, opening: Mapping[str, Any]) -> None:
        self._start = opening["input_ids"].shape[1]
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
