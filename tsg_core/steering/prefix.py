"""Reuse what the conditional pass computed before the first steered layer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar, cast

from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from ..patching import shadowed

T = TypeVar("T")


class Prefix:
    """Up to block `first` the steered pass equals the conditional one, so it can skip there."""

    def __init__(self, first: int) -> None:
        self.first = first
        self._recording = False
        self._replaying = False
        self._saved: dict[str, Any] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Wraps the conditional pass."""
        self._recording = self.first > 0
        try:
            yield
        finally:
            self._recording = False

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Wraps the steered pass on the same input. With nothing recorded, everything is computed."""
        self._replaying = True
        try:
            yield
        finally:
            self._replaying = False
            self._saved.clear()

    def block(self, index: int, compute: Callable[[], T], unchanged: T) -> T:
        """The output of block `index`. A skipped block returns `unchanged`, which nothing will read."""
        if index == self.first - 1:
            return self._reuse("block", compute, unchanged)
        if index < self.first and self._replaying and "block" in self._saved:
            return unchanged
        return compute()

    def once(self, module: Any) -> AbstractContextManager[None]:
        """Shares a module of block `first` that precedes its bias, such as Wan's self-attention."""
        forward = module.forward
        return shadowed(module, "forward", lambda *a, **kw: self._reuse("once", lambda: forward(*a, **kw)))

    @contextmanager
    def blocks(self, blocks: Sequence[Any]) -> Iterator[None]:
        """Shares diffusers' blocks before `first`."""

        def shared(index: int, forward: Any, *args: Any, **kwargs: Any) -> Any:
            state = args[0] if args else (kwargs["hidden_states"], kwargs["encoder_hidden_states"])
            return self.block(index, lambda: forward(*args, **kwargs), state)

        with ExitStack() as stack:
            for index, block in enumerate(blocks[: self.first]):
                stack.enter_context(shadowed(block, "forward", partial(shared, index, block.forward)))
            yield

    def _reuse(self, name: str, compute: Callable[[], T], given: Any = None) -> T:
        """A replay allocates and frees as the computation did, which ComfyUI's memory compiler relies on."""
        if self._replaying and name in self._saved:
            saved, in_place = self._saved[name]
            if not in_place:
                return cast(T, _copy(saved))
            for target, source in zip(tree_leaves(given), tree_leaves(saved), strict=True):
                target.copy_(source)
            return cast(T, given)
        value = compute()
        if self._recording:  # A copy, since later blocks and patches may write into their input.
            in_place = list(map(id, tree_leaves(value))) == list(map(id, tree_leaves(given)))
            self._saved[name] = _copy(value), in_place
        return value


def _copy(tensors: Any) -> Any:
    return tree_map_only(Tensor, Tensor.clone, tensors)
