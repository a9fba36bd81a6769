"""Launch the optional Triton kernels. Without Triton, `chunked.py` gives the same results more slowly."""

import functools
import importlib
import os
from types import ModuleType

import torch
from torch import Tensor

from ..settings import Settings
from .chunked import Call, new_output
from .keys import power_of_two
from .terms import TermTable

_MOST_SPECIAL = 64
_MOST_CONCEPTS = 16
_STREAMED = 32

# Queries in a tile, most tiles for a program, warps, pipeline stages. All fit in 99 kB of shared memory.
TILING = {
    "cross": {"trace": (64, 25, 4, 3), "output": (64, 5, 4, 2)},
    "joint": {"trace": (64, 5, 4, 1), "output": (128, 5, 4, 1)},
}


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


def supports(call: Call) -> bool:
    q = call.q
    return (
        q.dtype in (torch.float16, torch.bfloat16)
        and q.shape[-1] in (16, 32, 64, 128)
        and all(
            x.stride(-1) == 1 and x.shape[:2] == q.shape[:2] and x.shape[3] == q.shape[3]
            for x in (q, call.k, call.v)
        )
        and call.keys.special <= _MOST_SPECIAL
        and len(call.keys.table) <= _MOST_CONCEPTS
        and os.environ.get("TSG_TRITON") != "0"
        and _runs_on(q.device)
    )


@functools.cache
def _key_blocks(count: int, special: int) -> dict[str, int]:
    """The narrowest two blocks that hold all the keys, or else the widest, and how many more to stream."""
    pairs = [pair for pair in ((16, 16), (16, 32), (16, 64), (32, 64), (64, 32)) if pair[0] >= special]
    first, second = next((pair for pair in pairs if sum(pair) >= count), max(pairs, key=sum))
    blocks = max(0, -(-(count - first - second) // _STREAMED))
    return {"FIRST": first, "SECOND": second, "STREAMED": _STREAMED, "BLOCKS": blocks}


class TritonAttention:
    """`ChunkedAttention`'s interface, and the paper's rule as one more launch."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self._tiling = TILING["cross" if call.video is None else "joint"]

    def traces(self) -> Tensor:
        return self._partial_traces().sum(dim=2)

    def attend(self, bias: Tensor | None = None, traces: Tensor | None = None) -> Tensor:
        call = self.call
        out = new_output(call.q, call.v) if call.video is None else call.video.out
        self._launch("output", out, None if bias is None else bias.contiguous(), traces)
        return out

    def gradient_bias(
        self, terms: TermTable, settings: Settings, head_mask: Tensor, largest: Tensor, sums: Tensor | None
    ) -> Tensor:
        """Traces, `GradientRule` and `key_bias` in two launches. Adds to `largest` and `sums`."""
        partial, members = self._partial_traces(), self.call.keys.centred_members
        clips, heads, parts, concepts, frames = partial.shape
        bias = partial.new_empty(clips, heads, frames, members.shape[1])
        padded_concepts, padded_frames = power_of_two(concepts), power_of_two(frames)
        with torch.cuda.device_of(partial):
            _kernels().bias_kernel[(clips * heads,)](
                *(partial, terms.counts, terms.ends, head_mask, members, bias, largest, sums),
                *(parts, len(terms.ends), heads, frames, members.shape[1]),
                *map(float, (settings.tau, settings.eta, settings.clip_min, settings.clip_max)),
                CONCEPTS=concepts,
                PADDED=padded_concepts,
                FRAMES=padded_frames,
                TERMS=max(2, min(8, 2048 // (padded_concepts * padded_frames))),
            )
        return bias

    def _parts(self, launch: str) -> tuple[int, int]:
        """Into how many parts a frame's queries are split, and the tiles in each."""
        queries, most_tiles, _, _ = self._tiling[launch]
        tiles = -(-(self.call.q.shape[2] // self.call.frames) // queries)
        parts = -(-tiles // most_tiles)
        return parts, -(-tiles // parts)

    def _partial_traces(self) -> Tensor:
        q, keys = self.call.q, self.call.keys
        partial = keys.members.new_empty(
            *q.shape[:2], self._parts("trace")[0], len(keys.table), self.call.frames
        )
        self._launch("trace", None, None, partial)
        return partial

    def _launch(self, launch: str, out: Tensor | None, bias: Tensor | None, traces: Tensor | None) -> None:
        call, keys = self.call, self.call.keys
        clips, heads, queries, dim = call.q.shape
        concepts, count = keys.members.shape
        tensors = (call.q, call.k, call.v, out, None if call.video is None else call.video.lse)
        parts, tiles = self._parts(launch)
        tile, _, warps, stages = self._tiling[launch]
        blocks = _key_blocks(count, keys.special)
        with torch.cuda.device_of(call.q):
            _kernels().attention_kernel[(heads * parts, call.frames, clips)](
                *(*tensors, bias, traces, keys.order, keys.log_counts, keys.members),
                *((0, 0, 0) if tensor is None else tensor.stride()[:3] for tensor in tensors),
                *(heads, call.frames, queries // call.frames, count, float(call.scale), tiles),
                CONCEPTS=concepts,
                DIM=dim,
                QUERIES=tile,
                **blocks,
                num_warps=warps,
                num_stages=1 if blocks["BLOCKS"] else stages,  # prefetching streamed keys is slower
            )
