"""Planned mode: the conditional pass is biased toward one timeline that meets the spec. No pass is added.

The first step applies what all plans agree on, and watches what this noise leans to. Each clip then gets the
plan nearest to its lean, for the remaining steps. All state is on the CPU, because ComfyUI's memory compiler
forbids keeping a device tensor from one block to the next.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ..language.spec import SpecGrid
from ..logic.plan import Plan
from ..logic.planner import Planner
from ..logic.runs import runs_of
from ..patching import Kernel
from .base import BaseSteering, Frames
from .binding import Binding
from .kernels.chunked import new_output
from .kernels.keys import require_keys
from .kernels.views import Queries, View, attend, group_queries
from .planned_bias import (
    SOUND_EDGE_LEVEL,
    SOUND_EDGE_SECONDS,
    PromptKeys,
    boost_for,
    gain_at,
    logit_levels,
    wishes,
)
from .planned_traces import Watch, sample_queries, shares
from .settings import Settings
from .sound import Soundtrack
from .summary import summarise_plans
from .traces import Traces

T = TypeVar("T")
Boosts = tuple[float, ...]  # for each concept


class _Timeline:
    """One clip's views, under its plan and one layer's boosts."""

    def __init__(self, levels: Tensor, keys: PromptKeys) -> None:
        self._levels = levels
        self._view = cache(keys.view)
        self._frames = [self._view(tuple(column)) for column in levels.T.tolist()]
        self._moments: dict[tuple[int, int, int], View] = {}

    def video(self, frames: Frames, size: int) -> list[tuple[View, int]]:
        return [(() if frame is None else self._frames[frame], size) for frame in frames]

    def sound(self, moments: Sequence[tuple[int, int, int]]) -> list[tuple[View, int]]:
        """Each moment is a token's frame, between the first and the last that lie within an edge of it."""
        for moment in set(moments).difference(self._moments):
            first, frame, last = moment
            near = self._levels[:, first : last + 1].amin(dim=1).clamp(min=SOUND_EDGE_LEVEL)
            self._moments[moment] = self._view(tuple(self._levels[:, frame].minimum(near).tolist()))
        return [(self._moments[moment], len(run)) for moment, run in runs_of(moments)]


class PlannedSteering(BaseSteering):
    """`plans` are ready-made: one for each clip, or one for all. Without them it makes its own."""

    sound_edge = SOUND_EDGE_SECONDS

    def __init__(
        self,
        grid: SpecGrid,
        binding: Binding,
        settings: Settings,
        layers: int,
        plans: Sequence[Plan] = (),
        record: bool = True,
        cfg: float = 1.0,
    ) -> None:
        super().__init__(grid, binding, settings, layers, record=False)
        self._concepts = grid.concepts
        for plan in plans:
            plan.check(self._concepts, grid.frames)
        self._words = [binding.tokens[name] for name in self._concepts]
        self._cfg = cfg
        self._keys = PromptKeys(binding, self._concepts, gain_at(cfg) ** settings.eta)
        planner = None if plans else Planner(grid)
        self._undecided = planner if planner and planner.has_choice else None
        self._plans = (planner.settled,) if planner else tuple(plans)
        self._record = record
        self._watch = Watch(grid.frames)
        self._watching = record or self._undecided is not None
        self._step: Hashable = None
        self._boosts: dict[Hashable, list[Boosts]] = {}  # for each attention module, by clip
        self._timelines: dict[Hashable, _Timeline] = {}

    @property
    def plans(self) -> tuple[Plan, ...]:
        """One for each clip, or one for all. Asking after the first pass settles the choice."""
        if self._undecided and (leans := self._watch.leans(self._concepts)):
            self._plans = tuple(map(self._undecided.choose, leans))
            self._undecided = None
            self._timelines.clear()
        return self._plans

    def begin_step(self, step: Hashable) -> bool:
        """The plan is chosen after the first step. The report shows the first step under the final plan."""
        before = self._plans
        if self.passes and (step is None or step != self._step):
            self._watching = self.plans is not before and self._record
            if self._watching:
                self._watch = Watch(self.grid.frames)
        self._step = step
        return self._plans is not before

    def cross(
        self,
        layer: int,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        scale: float | None = None,
        kernel: Kernel | None = None,
    ) -> Tensor:
        require_keys(self._keys.last, k.shape[2])
        return self._video(layer, _or_pytorch(kernel, scale), q, k, v, 0, [])

    def joint(
        self,
        layer: int,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        text_keys: int,
        scale: float | None = None,
        kernel: Kernel | None = None,
        sound: Soundtrack | None = None,
    ) -> Tensor:
        require_keys(self._keys.last, text_keys)
        moments = sound.moments(self.grid.clock, self.sound_edge) if sound else []
        return self._video(layer, _or_pytorch(kernel, scale), q, k, v, text_keys, moments)

    def sound(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, sound: Soundtrack, kernel: Kernel | None = None
    ) -> Tensor:
        kernel, module = _or_pytorch(kernel, None), ("sound", layer)
        if module not in self._boosts:
            self._set_boosts(module, self._shares(partial(kernel, q, k), v, 1), copying=True)
        moments = sound.moments(self.grid.clock, self.sound_edge)
        return self._attend(kernel, q, k, v, module, lambda timeline: timeline.sound(moments))

    def carry(self) -> object:
        return self.plans if self.passes else None

    def traces(self) -> Traces | None:
        plans = self.plans
        if not self._record or (means := self._watch.means()) is None:
            return None
        before, after = means
        layers = [clips for module, clips in self._boosts.items() if module in self.layers]
        boosts = torch.tensor(layers, device="cpu").mean(dim=0).tolist()
        levels = [self._levels(plans[clip % len(plans)], own) for clip, own in enumerate(boosts)]
        return Traces(self._concepts, before, after, torch.stack(levels).float(), max(self.passes, 1))

    def _summarise(self, steps: int, layers: int) -> str:
        return summarise_plans(self.grid, self.binding, self.plans, steps, layers)

    def _levels(self, plan: Plan, boosts: Sequence[float]) -> Tensor:
        wished = wishes(plan, self._concepts)
        return logit_levels(wished, boosts, self.settings.eta, self.grid.clock, self.settings.ramp)

    def _video(
        self,
        layer: int,
        kernel: Kernel,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        first: int,
        moments: list[tuple[int, int, int]],
    ) -> Tensor:
        """The video's queries start at `first`, just after those of the sound's `moments`."""
        frames, size = self._frames, self._frame_size(q.shape[2] - first)
        steered = partial(self._attend, kernel, module=layer)
        if self._watching or layer not in self._boosts:
            few = sample_queries(q[:, :, first:], len(frames), layer)
            after = before = self._shares(partial(kernel, few, k), v, len(frames))
            if layer not in self._boosts:  # Joint attention has no memory to spare for more keys.
                self._set_boosts(layer, before, copying=not first)
            if self._record:
                views = partial(_Timeline.video, frames=frames, size=few.shape[2] // len(frames))
                after = self._shares(partial(steered, few, k, views=views), v, len(frames))
            self._watch.add(before, after, frames)

        def all_views(timeline: _Timeline) -> list[tuple[View, int]]:
            return [((), first - len(moments)), *timeline.sound(moments), *timeline.video(frames, size)]

        self.ledger.seen.add(layer)
        return steered(q, k, v, views=all_views)

    def _shares(self, attention: Callable[[Tensor], Tensor], v: Tensor, frames: int) -> Tensor:
        heads = list(self.settings.select_heads(v.shape[1]))
        return shares(lambda values: attention(values)[:, heads], v, self._words, frames)

    def _set_boosts(self, module: Hashable, found: Tensor, copying: bool) -> None:
        boost, sizes = partial(boost_for, cfg=self._cfg, copying=copying), list(map(len, self._words))
        self._boosts[module] = [tuple(map(boost, clip, sizes)) for clip in found.mean(dim=2).tolist()]

    def _timeline(self, clip: int, module: Hashable) -> _Timeline:
        """A host may stack several copies of its batch."""
        plan = self._plans[clip % len(self._plans)]
        boosts = self._boosts[module][clip % len(self._boosts[module])]
        key = (self._plans.index(plan), boosts)
        if key not in self._timelines:
            self._timelines[key] = _Timeline(self._levels(plan, boosts), self._keys)
        return self._timelines[key]

    def _attend(
        self,
        kernel: Kernel,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        module: Hashable,
        views: Callable[[_Timeline], list[tuple[View, int]]],
    ) -> Tensor:
        """Neighbouring clips with one timeline go to the kernel together, and so do the chosen heads."""
        chosen = self.settings.select_heads(q.shape[1])
        unsteered: Queries = {(): [slice(0, q.shape[2])]}
        parts = []
        for timeline, clips in _runs([self._timeline(clip, module) for clip in range(len(q))]):
            queries = group_queries(views(timeline))
            self.ledger.ever_biased = self.ledger.ever_biased or any(queries)
            for is_chosen, heads in _runs([head in chosen for head in range(q.shape[1])]):
                parts.append(((clips, heads), queries if is_chosen else unsteered))
        if len(parts) == 1:
            return attend(kernel, q, k, v, parts[0][1])
        out = new_output(q, v)
        for part, queries in parts:
            out[part] = attend(kernel, q[part], k[part], v[part], queries)
        return out


def _or_pytorch(kernel: Kernel | None, scale: float | None) -> Kernel:
    return kernel or partial(scaled_dot_product_attention, scale=scale)


def _runs(items: Sequence[T]) -> Iterator[tuple[T, slice]]:
    return ((item, slice(run.start, run.stop)) for item, run in runs_of(items))
