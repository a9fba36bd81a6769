"""What recent sampling runs did, found by the latent that each returned.

A latent's content is the one thing that passes from a sampler to the next node whatever ComfyUI has cached,
so a record cannot be taken for another run's.
"""

from __future__ import annotations

import hashlib
import math
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ....tsg_core.steering.schedule import LevelAt, cut_short, estimate_steps_before

if TYPE_CHECKING:
    from ....tsg_core.language.spec import SpecGrid
    from ....tsg_core.models import TimedSpec
    from ....tsg_core.steering.binding import Binding
    from ....tsg_core.steering.settings import Settings
    from ....tsg_core.steering.traces import Traces

SEEN = "tsg_seen"  # a model's attachment: the labels of a take that its sampler partly keeps
KEPT = 1024  # latents, up to four of a run. A record is a few kilobytes, all on the CPU.


@dataclass(frozen=True)
class RunRecord:
    """One video's sampling so far. A second expert's record includes the first's."""

    summary: str
    settings: Settings
    steps: int
    warn: bool = False
    steered: frozenset[int] = frozenset()  # steps, counted from the clip's first
    levels: tuple[float, ...] = ()  # the latest sampler's schedule
    spec: TimedSpec | None = None
    grid: SpecGrid | None = None
    binding: Binding | None = None
    traces: Traces | None = None
    carried: object = None  # for the Steering of a sampler that continues

    @property
    def steered_steps(self) -> int:
        return len(self.steered)


_records: OrderedDict[bytes, RunRecord] = OrderedDict()
_latest: WeakKeyDictionary[Any, RunRecord] = WeakKeyDictionary()  # by guider


def _fingerprint(latent: Tensor) -> bytes:
    # In half precision, which is how --fp16-intermediates passes latents on.
    values = latent.detach().to("cpu", torch.float16).contiguous()
    return hashlib.sha256(values.numpy().tobytes()).digest()


def keep(guider: Any, latents: Iterable[Tensor], record: RunRecord) -> None:
    _latest[guider] = record
    for key in map(_fingerprint, latents):
        _records[key] = record
        _records.move_to_end(key)
        if len(_records) > KEPT:
            _records.popitem(last=False)


def left_by(guider: Any, level: float) -> RunRecord | None:
    """The run that this guider broke off at this noise level. Some samplers alter the latent, then go on."""
    record = _latest.get(guider)
    return record if record and record.levels and math.isclose(record.levels[-1], level) else None


def find(latent: Tensor) -> RunRecord | None:
    """The record of the run that returned this latent, if its model had TSG."""
    return _records.get(_fingerprint(latent.unbind()[0] if latent.is_nested else latent))


def _of_spec(record: RunRecord | None, spec: TimedSpec) -> RunRecord | None:
    same = record and record.spec and (record.spec.spec, record.spec.fps) == (spec.spec, spec.fps)
    return record if same else None


def first_stage(
    spec: TimedSpec, streams: list[Tensor], levels: list[float], level_at: LevelAt
) -> RunRecord | None:
    """The run of this spec whose clip a sampler refines. Upscaling changes its video, but not its sound."""
    refines = len(streams) > 1 and levels[0] < level_at(0.0) * 0.9999
    record = _of_spec(find(streams[1]), spec) if refines else None
    return record if record and record.spec and record.spec.length == spec.length else None


def continued(
    spec: TimedSpec,
    found: RunRecord | None,
    noise: Tensor,
    levels: list[float],
    level_at: LevelAt,
    resumed: bool,
) -> tuple[RunRecord | None, int]:
    """The earlier run of this spec that a sampler carries on, if any, and how many steps precede `levels`.

    `found` is the run that made its latent. A sampler that has `resumed` was given its forerunner's whole
    schedule, and starts where that one stopped.
    """
    earlier = _of_spec(found, spec)
    if earlier and resumed:
        return earlier, earlier.steps - len(earlier.levels) + 1
    if levels[0] >= level_at(0.0) * 0.9999:
        return None, 0
    # Fresh noise on a finished clip makes a second pass, with a window of its own.
    if noise.any() and not (
        earlier and levels[0] < earlier.levels[-2] and cut_short(earlier.levels, level_at)
    ):
        return None, 0
    return earlier, found.steps if found else estimate_steps_before(levels, level_at)
