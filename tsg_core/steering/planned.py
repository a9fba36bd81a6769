"""Planned mode: the conditional pass is biased toward one timeline that meets the spec. No pass is added.

The first step applies what all plans agree on, and watches what this noise leans to. Each clip then gets the
plan nearest to its lean, for the remaining steps.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ..logic.grid import Grid
from ..logic.plan import Plan
from ..logic.planner import Planner
from .binding import Binding
from .kernels import framewise
from .kernels.framewise import FrameBias
from .kernels.keys import require_keys
from .planned_bias import extra_gains, faded, logit_levels, on_keys, wishes
from .planned_traces import Probe, Watch
from .run import Frames, Steering, full_precision, not_compiled
from .settings import Settings
from .summary import summarise_plans
from .traces import Traces


class PlannedSteering(Steering):
    """`plans` are ready-made: one for each clip, or one for all. Without them it makes its own."""

    def __init__(
        self,
        grid: Grid,
        binding: Binding,
        settings: Settings,
        layers: int,
        plans: Sequence[Plan] = (),
        record: bool = True,
    ) -> None:
        super().__init__(grid, binding, settings, layers, record=False, triton=False)
        self._concepts = grid.spec.concepts
        for plan in plans:
            plan.check(self._concepts, grid.frames)
        self._words = [binding.tokens[name] for name in self._concepts]
        self._phrases = [binding.cover(name).tokens for name in self._concepts]
        planner = None if plans else Planner(grid)
        self._undecided = planner if planner and planner.has_choice else None
        self._plans = (planner.settled,) if planner else tuple(plans)
        self._record = record
        self._watch = Watch(grid.frames)
        self._watching = record or self._undecided is not None
        self._step: Hashable = None
        self._cfg = 1.0
        self._built: dict[Hashable, tuple[FrameBias, Probe]] = {}
        self._masks: dict[Hashable, Tensor] = {}
        self._tables: dict[float, tuple[Tensor, Tensor]] = {}

    @property
    def plans(self) -> tuple[Plan, ...]:
        """One for each clip, or one for all. Asking after the first pass settles the choice."""
        if self._undecided and self.passes:
            self._plans = tuple(map(self._undecided.choose, self._watch.leans(self._concepts)))
            self._undecided = None
            self._built.clear()
            self._masks.clear()
            self._tables.clear()
        return self._plans

    @contextmanager
    def steered_pass(
        self, step: Hashable = None, hint: str = "", frames: Frames | None = None, cfg: float = 1.0
    ) -> Iterator[None]:
        if self.passes and (step is None or step != self._step):
            self._next_step()
        self._step, self._cfg = step, cfg
        with super().steered_pass(step, hint, frames, cfg):
            yield

    def _next_step(self) -> None:
        """The report shows one step: the first under the final plan."""
        before = self._plans
        self._watching = self.plans is not before and self._record
        if self._watching:
            self._watch = Watch(self.grid.frames)

    def carry(self) -> object:
        return self.plans if self.passes else None

    def _summarise(self, steps: int, layers: int) -> str:
        return summarise_plans(self.grid, self.binding, self.plans, steps, layers)

    def traces(self) -> Traces | None:
        levels = self._levels(wishes(self.plans, self._concepts)).float()
        if not self._record or (means := self._watch.means()) is None:
            return None
        before, after = means
        return Traces(self._concepts, before, after, _for_clips(levels, len(before)), max(self.passes, 1))

    @not_compiled
    def sound(self, q: Tensor, k: Tensor, v: Tensor, heard: Frames, scale: float | None = None) -> Tensor:
        """Attention to text of queries that are not whole frames. `heard` has each one's frame."""
        key = (tuple(heard), len(q), k.shape[2], v.dtype, q.device)
        if key not in self._masks:
            keys = slice(0, k.shape[2])
            levels = torch.nn.functional.pad(self._whole_video()[0], (0, 1))
            rows = on_keys(levels[..., [-1 if f is None else f for f in heard]], self._phrases, keys)
            self._masks = {key: _for_clips(rows, len(q))[:, None].to(v)}
        with full_precision(q.device):
            return scaled_dot_product_attention(
                q.to(v.dtype), k.to(v.dtype), v, self._masks[key], scale=scale
            )

    def _cross(self, q: Tensor, k: Tensor, v: Tensor, frames: Sequence[int], scale: float) -> Tensor:
        total = k.shape[2]
        require_keys(self._words, total)
        distinct = max(self.kernels.distinct(k, v) - 1, max(map(max, self._phrases)) + 1)
        bias, probe = self._prepared(q, frames, total, distinct)
        if self._watching:
            self._watch.add(q, k, bias, probe, scale)
        return framewise.cross(q, k, v, bias, scale)

    def _joint(
        self, q: Tensor, k: Tensor, v: Tensor, text_keys: int, frames: Sequence[int], scale: float
    ) -> Tensor:
        require_keys(self._words, text_keys)
        bias, probe = self._prepared(q, frames, k.shape[2], None)
        attend = self.kernels.partial_attention
        rest = framewise.unmasked(q, k, v, bias.keys, scale, attend)
        if self._watching:
            self._watch.add(q[:, :, text_keys:], k, bias, probe, scale, rest.lse[:, :, text_keys:])
        return framewise.joint(q, k, v, text_keys, rest, bias, scale, attend)

    def _levels(self, wished: Tensor) -> Tensor:
        return logit_levels(wished, self.settings.eta, self.grid.clock, self.settings.ramp)

    def _gains(self, wished: Tensor) -> Tensor:
        wanted = faded(wished.clamp(min=0), self.grid.clock, self.settings.ramp)
        return extra_gains(wanted, self._words, self.settings.eta, self._cfg)

    def _whole_video(self) -> tuple[Tensor, Tensor]:
        """The levels and the gains. Each context window takes a slice, at a cost that is its own."""
        if self._cfg not in self._tables:
            wished = wishes(self._plans, self._concepts)
            self._tables = {self._cfg: (self._levels(wished), self._gains(wished))}
        return self._tables[self._cfg]

    def _prepared(
        self, q: Tensor, frames: Sequence[int], total: int, distinct: int | None
    ) -> tuple[FrameBias, Probe]:
        """Built once for all the layers of a pass. `distinct` is None in joint attention."""
        key = (tuple(frames), total, distinct, self._cfg, q.shape[:2], q.dtype, q.device)
        if key not in self._built:
            self._built = {key: self._build(q, list(frames), total, distinct)}
        return self._built[key]

    def _build(
        self, q: Tensor, frames: list[int], total: int, distinct: int | None
    ) -> tuple[FrameBias, Probe]:
        levels, gains = (_for_clips(table[..., frames], len(q)) for table in self._whole_video())
        if distinct is None:
            keys = framewise.around(min(map(min, self._phrases)), max(map(max, self._phrases)), total)
            offsets = levels.new_zeros(keys.stop - keys.start)
        else:
            offsets = framewise.collapsed(total, distinct, q.dtype)
            keys = slice(0, len(offsets))
        heads = self.settings.select_heads(q.shape[1])
        chosen = levels.new_tensor([head in heads for head in range(q.shape[1])])
        chosen = chosen[: 1 if chosen.all() else None, None]
        logits = on_keys(levels, self._phrases, keys)[:, :, None] * chosen
        extra = on_keys(gains, self._words, keys)[:, :, None] * chosen
        self.ledger.ever_biased = self.ledger.ever_biased or bool(logits.any())
        bias = FrameBias(keys, (logits + offsets).to(q), (1 + extra).to(q) if extra.any() else None)

        most, integers = max(map(len, self._words)), partial(torch.tensor, device=q.device)
        table = [[token - keys.start for token in (*own, *own[:1] * most)[:most]] for own in self._words]
        offsets = offsets.to(q.device, torch.promote_types(q.dtype, torch.float32))
        return bias, Probe(integers(frames), integers(table), offsets, integers(heads))


def _for_clips(rows: Tensor, clips: int) -> Tensor:
    """A row for each clip, from one for all. A host may also stack several copies of its batch."""
    return rows[[clip % len(rows) for clip in range(clips)]]
