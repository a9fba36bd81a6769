"""What recent sampling runs did, found by the latent that each returned.

A latent's content is the one thing that passes from a sampler to the next node whatever ComfyUI has cached,
so a record cannot be taken for another run's.
"""

from __future__ import annotations

import hashlib
from collections import OrderedDict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from ....tsg_core.logic.grid import Grid
    from ....tsg_core.models import TimedSpec
    from ....tsg_core.steering.binding import Binding
    from ....tsg_core.steering.settings import Settings
    from ....tsg_core.steering.traces import Traces

KEPT = 256  # A record is a few kilobytes, all on the CPU.


@dataclass(frozen=True)
class RunRecord:
    """One video's sampling so far. A second expert's record includes the first's."""

    summary: str
    settings: Settings
    steps: int
    steered_steps: int = 0
    spec: TimedSpec | None = None
    grid: Grid | None = None
    binding: Binding | None = None
    traces: Traces | None = None


_records: OrderedDict[bytes, RunRecord] = OrderedDict()


def _fingerprint(latent: Tensor) -> bytes:
    # In half precision, which is how --fp16-intermediates passes latents on.
    values = latent.detach().to("cpu", torch.float16).contiguous()
    return hashlib.sha256(values.numpy().tobytes()).digest()


def keep(latent: Tensor, record: RunRecord) -> None:
    if latent.is_nested:
        return
    key = _fingerprint(latent)
    _records[key] = record
    _records.move_to_end(key)
    if len(_records) > KEPT:
        _records.popitem(last=False)


def find(latent: Tensor) -> RunRecord | None:
    """The record of the run that returned this latent, if its model had TSG."""
    return None if latent.is_nested else _records.get(_fingerprint(latent))
