"""Exact arithmetic for the two passes that Eq. 1 subtracts.

Where activations are rounded to 8 bits, the smallest bias changes how the whole pass rounds. That noise is
as large as the steering's own effect, and Eq. 1 would amplify it. Quantised weights do no such harm.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import comfy.ops
import torch
from comfy.ldm.modules.attention import attention_pytorch, optimized_attention
from torch import Tensor

from ....tsg_core.patching import shadowed
from ....tsg_core.steering.outcome import rounding_warning
from ..models.attention import OVERRIDE
from ..models.family import Options

_QUANTISING = ("sage", "int8")  # parts of the names of ComfyUI's own kernels
_COMPARED_QUERIES = 64


class Arithmetic:
    """One instance serves one sampling run, and collects a warning for what it cannot make exact."""

    def __init__(self, network: torch.nn.Module) -> None:
        self.warnings: list[str] = []
        self._network = network
        self._compared = False

    @contextmanager
    def exact(self, options: Options) -> Iterator[None]:
        """Around one forward pass. `options` is that pass's own copy of transformer_options."""
        # An override in both passes also sets aside, in both, a kernel that a module prefers.
        options[OVERRIDE] = functools.partial(self._attend, options.get(OVERRIDE))
        with ExitStack() as stack:
            for module in self._network.modules():
                if getattr(module, "_full_precision_mm", True) is False:
                    stack.enter_context(shadowed(module, "_full_precision_mm", True))
                elif isinstance(module, comfy.ops.fp8_ops.Linear):
                    cast = functools.partial(comfy.ops.manual_cast.Linear.forward_comfy_cast_weights, module)
                    stack.enter_context(shadowed(module, "forward_comfy_cast_weights", cast))
            matmul = torch.backends.cuda.matmul
            if getattr(matmul, "allow_fp16_accumulation", False):
                matmul.allow_fp16_accumulation = False
                stack.callback(setattr, matmul, "allow_fp16_accumulation", True)
            yield

    def _attend(self, override: Any, kernel: Callable[..., Tensor], *args: Any, **keywords: Any) -> Tensor:
        keywords["low_precision_attention"] = False  # SageAttention and its patchers honour this
        kernel = _unquantised(kernel)
        # Only the int8 kernel takes containers, to free its inputs once it has quantised them.
        if override is None or hasattr(override, "container_function"):
            return kernel(*args, **keywords)
        out: Tensor = override(kernel, *args, **keywords)
        if not self._compared and len(args) <= 4 and keywords.get("mask") is None:
            self._compared = True
            if not _is_exact(out, *args, **keywords):
                self.warnings.append(rounding_warning("Another node's approximate attention"))
        return out


def _unquantised(kernel: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return attention_pytorch if any(part in kernel.__name__ for part in _QUANTISING) else kernel


def own_attention(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Any:
    """ComfyUI's exact kernel on [clips, heads, tokens, dim], past any override."""
    layout = {"skip_reshape": True, "skip_output_reshape": True}
    return _unquantised(optimized_attention)(q, k, v, q.shape[1], scale=scale, **layout)


def _is_exact(out: Tensor, q: Tensor, *args: Any, **keywords: Any) -> bool:
    """Whether the first rows of `out` are PyTorch's, up to its dtype. Reads back from the device."""
    rows = slice(_COMPARED_QUERIES)
    expected = attention_pytorch(q[..., rows, :], *args, **keywords).float()
    error = torch.dist(out[..., rows, :].float(), expected)
    return bool(error <= (torch.finfo(out.dtype).eps + 1e-3) * expected.norm())
