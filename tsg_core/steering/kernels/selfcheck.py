"""Triton compiles for each user's own card, so each new variant is compared once with its PyTorch twin."""

from collections.abc import Hashable
from dataclasses import replace

import torch
from torch import Tensor

from ..bias import key_bias
from ..settings import Settings
from .accelerated import TritonAttention
from .chunked import Call, ChunkedAttention
from .logsumexp import Partial, PartialAttention

_TOLERANCES = {"traces": 2e-3, "output": 2e-2, "steered traces": 2e-3}
_passed: set[Hashable] = set()


def _first_frames(call: Call) -> Call:
    frames = min(call.frames, 2)
    rows = slice(frames * call.q.shape[2] // call.frames)
    video = (
        None
        if call.video is None
        else Partial(call.video.out[:, :, rows].clone(), call.video.lse[:, :, rows])
    )
    return replace(call, q=call.q[:, :, rows], frames=frames, video=video)


def _results(attention: TritonAttention | ChunkedAttention) -> tuple[Tensor, Tensor, Tensor]:
    before = attention.traces()
    varied = torch.arange(before.numel(), device=before.device).view(before.shape).cos()
    after = torch.zeros_like(before)
    out = attention.attend(key_bias(varied, attention.call.keys.centred_members, Settings()), after)
    return before, out.float(), after


def verify(call: Call) -> None:
    """Raises RuntimeError if the two disagree. Only a variant's first use waits for the card."""
    q, keys = call.q, call.keys
    variant = (q.device, q.dtype, q.shape[1:], keys.members.shape, keys.special, call.video is None)
    if variant in _passed:
        return
    found = _results(TritonAttention(_first_frames(call)))
    expected = _results(ChunkedAttention(_first_frames(call), PartialAttention()))
    for (name, tolerance), ours, twin in zip(_TOLERANCES.items(), found, expected, strict=True):
        if not torch.dist(ours, twin) <= tolerance * twin.norm():
            raise RuntimeError(f"the kernel and PyTorch disagree on the {name}")
    _passed.add(variant)
