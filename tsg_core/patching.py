"""Temporary changes to another library's objects."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from types import MethodType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

Kernel = Callable[..., torch.Tensor]  # (q, k, v, scale=...) on [batch, heads, tokens, dim]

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


@contextmanager
def rerouted(module: Any, forward: Callable[..., Any]) -> Iterator[None]:
    """Run `forward` for this module, uncompiled, and leave the rest of a compiled model compiled.

    Compiled code takes no notice of a hook or an option that was added later, but it does of a new `forward`.
    Every module gets the same function, so that all blocks share one trace.
    """
    with (
        shadowed(module, "_tsg_forward", forward),
        shadowed(module, "forward", MethodType(_detour(), module)),
    ):
        yield


@cache
def _detour() -> Callable[..., Any]:
    def detour(module: Any, *args: Any, **kwargs: Any) -> Any:
        return module._tsg_forward(*args, **kwargs)

    disabled: Callable[..., Any] = torch.compiler.disable(detour)
    return disabled


def uncompiled() -> AbstractContextManager[Any]:
    """For passes that cannot be compiled in part, or whose rounding would leak into Eq. 1's residual."""
    set_stance = getattr(torch.compiler, "set_stance", None)  # before torch 2.6, a missed layer fails the run
    return nullcontext() if set_stance is None else set_stance("force_eager")


class Redirect(TorchFunctionMode):
    """Answers the call to PyTorch's attention that follows `skip` others with `kernel`."""

    def __init__(self, kernel: Kernel, skip: int = 0) -> None:
        super().__init__()
        self.kernel, self.skip = kernel, skip

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.nn.functional.scaled_dot_product_attention:
            call = dict(zip(("query", "key", "value", "attn_mask"), args, strict=False)) | kwargs
            self.skip -= 1
            if self.skip == -1 and call.get("attn_mask") is None:
                return self.kernel(call["query"], call["key"], call["value"], scale=call.get("scale"))
        return func(*args, **kwargs)
