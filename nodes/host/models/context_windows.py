"""Reads ComfyUI's context windows, which show the model a few of the latent's frames at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

HANDLER = "context_handler"  # in model_options
WINDOW = "context_window"  # in transformer_options, during one window's pass


def frames_shown(options: dict[str, Any]) -> list[int] | None:
    """The latent's frame at each place of this pass, if it is a window's. They may stride and wrap."""
    if (window := options["transformer_options"].get(WINDOW)) is None:
        return None
    anchor = getattr(window, "causal_anchor_index", None)
    frames = [int(frame) for frame in window.index_list]
    if anchor is not None and anchor >= 0:
        frames.insert(0, int(anchor))
    for place in getattr(options.get(HANDLER), "latent_retain_index_list", ()):
        frames[place] = place % window.total_frames
    return frames


class Sweeps:
    """A handler that calls `done` whenever it has been through all of its windows."""

    def __init__(self, handler: Any, done: Callable[[], None]) -> None:
        self._handler, self._done = handler, done

    def __getattr__(self, name: str) -> Any:
        return getattr(self._handler, name)

    def execute(self, *args: Any, **keywords: Any) -> Any:
        outputs = self._handler.execute(*args, **keywords)
        self._done()
        return outputs
