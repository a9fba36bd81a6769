"""Lets the reversed clip reuse the forward clip's vision features.

That is exact only for a tower that sees each frame alone, as SmolVLM's and InternVL's do. Qwen's merges
frames in pairs, and reversal swaps each pair, so it runs again.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

_TOWERS = ("vision_model", "vision_tower")


def _copy(value: Any, flip: bool) -> Any:
    if isinstance(value, Tensor):
        return value.flip(0) if flip else value
    if isinstance(value, dict):
        return type(value)(**{key: _copy(item, flip) for key, item in value.items()})
    return tuple(_copy(item, flip) for item in value) if isinstance(value, tuple | list) else value


class SharedFeatures:
    """Remembers the tower's output for one batch of frames, and serves that batch in either order."""

    def __init__(self, model: nn.Module) -> None:
        towers = (module for name, module in model.named_modules() if name.rpartition(".")[2] in _TOWERS)
        self._tower = next(towers, None)
        self._seen: tuple[Tensor, Any] | None = None

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        if self._tower is None:
            yield
            return
        # A hook cannot skip a module, so its forward is shadowed on the instance.
        attributes, forward = vars(self._tower), self._tower.forward
        earlier = {"forward": forward} if "forward" in attributes else {}
        attributes["forward"] = lambda *args, **kwargs: self._serve(forward, args, kwargs)
        try:
            yield
        finally:
            del attributes["forward"]
            attributes.update(earlier)

    def _serve(self, forward: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        pixels = args[0] if args else kwargs.get("pixel_values")
        if not isinstance(pixels, Tensor) or pixels.ndim != 4:
            return forward(*args, **kwargs)
        if self._seen is not None:
            seen, features = self._seen
            for flip in (False, True):
                if torch.equal(pixels, _copy(seen, flip)):
                    return _copy(features, flip)
        features = forward(*args, **kwargs)
        self._seen = (pixels, _copy(features, flip=False))
        return features
