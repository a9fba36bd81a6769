"""Reuse what the conditional pass computed before the first steered layer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from torch import Tensor

T = TypeVar("T")


def _copy(value: Any, rows: slice | None) -> Any:
    # A copy, since later blocks and patches may write into their input.
    if isinstance(value, Tensor):
        return (value if rows is None else value[rows]).clone()
    if isinstance(value, dict):
        return {key: _copy(item, rows) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return type(value)(_copy(item, rows) for item in value)
    return value


class Prefix:
    """Up to block `first` the steered pass equals the conditional one, so it can skip there."""

    def __init__(self, first: int) -> None:
        self.first = first
        self._recording = False
        self._replaying = False
        self._saved: dict[str, Any] = {}

    @property
    def ready(self) -> bool:
        return "block" in self._saved

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Wraps the conditional pass."""
        self._saved.clear()
        self._recording = self.first > 0
        try:
            yield
        except BaseException:
            self._saved.clear()
            raise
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

    def block(self, index: int, compute: Callable[[], T], unchanged: T, rows: slice | None = None) -> T:
        """The output of block `index`. A skipped block returns `unchanged`, which nothing will read."""
        if index == self.first - 1:
            return self._reuse("block", compute, rows)
        if index < self.first and self._replaying and self.ready:
            return unchanged
        return compute()

    def once(self, compute: Callable[[], T], rows: slice | None = None) -> T:
        """A value inside block `first` that precedes its bias, such as Wan's self-attention."""
        return self._reuse("once", compute, rows)

    def _reuse(self, name: str, compute: Callable[[], T], rows: slice | None) -> T:
        if self._replaying and name in self._saved:
            saved: T = self._saved.pop(name)
            return saved
        value = compute()
        if self._recording:
            self._saved[name] = _copy(value, rows)
        return value
