"""Answers an attention processor's call to PyTorch's attention with another kernel."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

Kernel = Callable[..., Tensor]  # (q, k, v, scale=...) on [batch, heads, tokens, dim]

_SDPA_PARAMETERS = ("query", "key", "value", "attn_mask")


class Redirect(TorchFunctionMode):
    """Sends the attention call that follows `skip` others to `kernel`, for the given batch rows."""

    def __init__(self, kernel: Kernel, rows: slice | None = None, skip: int = 0) -> None:
        super().__init__()
        self.kernel, self.rows, self.skip = kernel, rows, skip

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is not scaled_dot_product_attention:
            return func(*args, **kwargs)
        call = dict(zip(_SDPA_PARAMETERS, args, strict=False)) | kwargs
        self.skip -= 1
        if self.skip != -1 or call.get("attn_mask") is not None:
            return func(*args, **kwargs)
        return self._attend(call["query"], call["key"], call["value"], call.get("scale"))

    def _attend(self, q: Tensor, k: Tensor, v: Tensor, scale: float | None) -> Tensor:
        if self.rows is None:
            return self.kernel(q, k, v, scale=scale)
        start, stop, _ = self.rows.indices(len(q))
        plain = scaled_dot_product_attention
        parts = ((plain, 0, start), (self.kernel, start, stop), (plain, stop, len(q)))
        return torch.cat([attend(q[a:b], k[a:b], v[a:b], scale=scale) for attend, a, b in parts if a < b])
