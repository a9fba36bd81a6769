"""Temporary changes to another library's objects."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

_ABSENT = object()


@contextmanager
def shadowed(owner: object, name: str, value: object) -> Iterator[None]:
    """Give one instance its own `name` for a while. Its class and other instances are untouched."""
    own = vars(owner)
    before = own.get(name, _ABSENT)
    own[name] = value
    try:
        yield
    finally:
        # Offloading hooks rewrite `forward` in mid-run; their later value must stand.
        if own.get(name) is value:
            if before is _ABSENT:
                del own[name]
            else:
                own[name] = before


def uncompiled() -> AbstractContextManager[Any]:
    """Compiled code would not see the steering, and its rounding would leak into the residual."""
    set_stance = getattr(torch.compiler, "set_stance", None)  # before torch 2.6, a missed layer fails the run
    return nullcontext() if set_stance is None else set_stance("force_eager")
