"""Launch the optional Triton kernels. Without Triton, `chunked.py` gives the same results more slowly."""

import functools
import importlib
import os
from dataclasses import dataclass
from types import ModuleType

import torch
from torch import Tensor

from .chunked import ChunkedAttention
from .keys import TextKeys, power_of_two
from .settings import Settings
from .terms import TermTable

_MOST_PICKED = 64
_MOST_CONCEPTS = 16

TILING = {"trace": (128, 32, 4, 2), "output": (64, 32, 4, 2), "bias": (16, 4)}


@functools.cache
def _kernels() -> ModuleType:
    return importlib.import_module(".triton_kernels", __package__)


@functools.cache
def _runs_on(device: torch.device) -> bool:
    if device.type != "cuda" or torch.version.hip or torch.cuda.get_device_capability(device) < (8, 0):
        return False
    try:
        importlib.import_module("triton")
    except (ImportError, OSError):
        return False
    return True


def supports(q: Tensor, k: Tensor, v: Tensor, keys: TextKeys) -> bool:
    return (
        q.dtype in (torch.float16, torch.bfloat16)
        and q.shape[-1] in (16, 32, 64, 128)
        and all(
            x.dtype == q.dtype
            and x.stride(-1) == 1
            and x.shape[-1] == q.shape[-1]
            and x.shape[:2] == q.shape[:2]
            for x in (q, k, v)
        )
        and len(keys.picked) <= _MOST_PICKED
        and len(keys.table) <= _MOST_CONCEPTS
        and os.environ.get("TSG_TRITON") != "0"
        and _runs_on(q.device)
    )


def _strides(tensor: Tensor | None) -> tuple[int, ...]:
    return (0, 0, 0) if tensor is None else tensor.stride()[:3]


@dataclass(frozen=True)
class TritonAttention(ChunkedAttention):
    def traces(self) -> Tensor:
        return self._partial_traces().sum(dim=2)

    def attend(self, bias: Tensor | None, out: Tensor, traces: Tensor | None = None) -> None:
        keys = self.keys
        rest_out, rest_lse = self.rest or (None, None)
        strides = map(_strides, (self.q, self.k, self.v, rest_out, rest_lse, out))
        bias = None if bias is None else bias.contiguous()
        tensors = (rest_out, rest_lse, keys.log_counts, bias, keys.picked, keys.picked_members, out, traces)
        self._launch("output", self.q, self.k, self.v, *tensors, *strides)

    def gradient_bias(
        self, terms: TermTable, settings: Settings, head_mask: Tensor, largest: Tensor, sums: Tensor | None
    ) -> Tensor:
        """Traces, `GradientRule` and `key_bias` in two launches. Adds to `largest` and `sums`."""
        partial = self._partial_traces()
        clips, heads, tiles, concepts, frames = partial.shape
        bias = partial.new_empty(clips, heads, frames, self.keys.kept)
        with torch.cuda.device_of(partial):
            _kernels().bias_kernel[(clips * heads,)](
                *(
                    partial,
                    terms.counts,
                    terms.ends,
                    head_mask,
                    self.keys.centred_members,
                    bias,
                    largest,
                    sums,
                ),
                *(tiles, len(terms.ends), heads, frames, self.keys.kept),
                *map(float, (settings.tau, settings.eta, settings.clip_min, settings.clip_max)),
                CONCEPTS=concepts,
                PADDED=power_of_two(concepts),
                FRAMES=power_of_two(frames),
                TERMS=max(2, min(TILING["bias"][0], 4096 // terms.counts[0, 0].numel())),
                num_warps=TILING["bias"][1],
            )
        return bias

    def _tiles(self, kernel: str) -> int:
        return -(-(self.q.shape[2] // self.frames) // TILING[kernel][0])

    def _partial_traces(self) -> Tensor:
        keys = self.keys
        rest_lse = self.rest.lse if self.rest else None
        partial = keys.log_counts.new_empty(
            *self.q.shape[:2], self._tiles("trace"), len(keys.table), self.frames
        )
        tensors = (rest_lse, keys.log_counts, keys.picked, keys.picked_members, partial)
        self._launch("trace", self.q, self.k, *tensors, *map(_strides, (self.q, self.k, rest_lse)))
        return partial

    def _launch(self, kernel: str, *arguments: object) -> None:
        clips, heads, queries, dim = self.q.shape
        concepts, picked = self.keys.picked_members.shape
        tile, keys, warps, stages = TILING[kernel]
        with torch.cuda.device_of(self.q):
            getattr(_kernels(), f"{kernel}_kernel")[(heads * self._tiles(kernel), self.frames, clips)](
                *arguments,
                *(heads, self.frames, queries // self.frames, self.keys.kept, float(self.scale)),
                CONCEPTS=concepts,
                PADDED=power_of_two(concepts),
                PICKED=picked,
                DIM=dim,
                QUERIES=tile,
                KEYS=keys,
                BLOCKS=-(-self.keys.kept // keys),
                num_warps=warps,
                num_stages=stages,
            )
