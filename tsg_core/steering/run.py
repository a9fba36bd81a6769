"""One layer of Algorithm 3: the paper's way to answer a host's attention calls."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

import torch
from torch import Tensor

from ..errors import TSGError
from ..language.spec import SpecGrid
from ..patching import Kernel, shadowed
from .base import BaseSteering
from .bias import GradientRule, Rule, key_bias
from .binding import Binding
from .fusion import guidance
from .kernels.accelerated import TritonAttention
from .kernels.dispatch import Attention, Kernels, unbiased
from .kernels.terms import TermTable
from .ledger import Ledger
from .settings import Settings
from .sound import Soundtrack, as_frames
from .summary import summarise
from .traces import Traces


@contextmanager
def _full_precision(device: torch.device) -> Iterator[None]:
    with torch.no_grad():
        if device.type == "meta" or not torch.amp.is_autocast_available(device.type):
            yield
        else:
            with torch.autocast(device.type, enabled=False):
                yield


class Steering(BaseSteering):
    """The bias comes from each layer's own traces. Another way to find it overrides `_cross` and `_joint`."""

    def __init__(
        self,
        grid: SpecGrid,
        binding: Binding,
        settings: Settings,
        layers: int,
        rule: Rule | None = None,
        record: bool = True,
        triton: bool = True,
    ) -> None:
        if settings.planned and rule is None:
            raise TSGError("Steering is the paper's method. For planned mode, call modes.steering_for.")
        super().__init__(grid, binding, settings, layers, record)
        self.rule = rule or GradientRule(grid, settings)
        tokens = [binding.tokens[name] for name in grid.concepts]
        self.kernels = Kernels(tokens, triton, on_fallback=self.ledger.forget_traces)
        self._plain: Kernel | None = None
        self._terms: dict[torch.device, TermTable | None] = {}
        self._head_masks: dict[tuple[int, torch.device], Tensor] = {}
        self._sound_orders: dict[Soundtrack, tuple[Tensor, Tensor]] = {}

    @property
    def used_triton(self) -> bool:
        return self.kernels.used_triton

    @contextmanager
    def unbiased_pass(self, plain: Kernel) -> Iterator[None]:
        """Wraps a pass in which `plain` answers the calls that a steered pass would bias."""
        with shadowed(self, "_plain", plain):
            yield

    def collapse_padding(self, *text: Tensor) -> None:
        self.kernels.collapse_padding(*text)

    def cross(
        self,
        layer: int,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        scale: float | None = None,
        kernel: Kernel | None = None,
    ) -> Tensor:
        q, k, scale = _prepared(q, k, v, scale)
        if self._plain:
            return self._plain(q, k, v, scale=scale)
        with _full_precision(q.device):
            outs = [
                self._cross(q[:, :, rows], k, v, frames, scale)
                if frames
                else self.kernels.cross(unbiased, q[:, :, rows], k, v, 1, scale)
                for rows, frames in self._stretches(q.shape[2])
            ]
        self.ledger.seen.add(layer)
        return torch.cat(outs, dim=2) if len(outs) > 1 else outs[0]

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
        """Only video queries are biased."""
        q, k, scale = _prepared(q, k, v, scale)
        if self._plain:
            return self._plain(q, k, v, scale=scale)
        with _full_precision(q.device):
            *before, (rows, frames) = self._stretches(q.shape[2] - text_keys)
            if not frames or len(before) > 1:
                raise TSGError(
                    "This model's video ends in frames that the spec lacks. Remove what adds them."
                )
            out = self._joint(q, k, v, text_keys + rows.start, frames, scale)
        self.ledger.seen.add(layer)
        return out

    def sound(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, sound: Soundtrack, kernel: Kernel | None = None
    ) -> Tensor:
        q, k, scale = _prepared(q, k, v, None)
        if self._plain:
            return self._plain(q, k, v, scale=scale)
        if sound not in self._sound_orders:
            self._sound_orders[sound] = as_frames(sound.frames(self.grid.clock), self.grid.frames, q.device)
        order, back = self._sound_orders[sound]
        # The report and the count of layers are the video's.
        with _full_precision(q.device), shadowed(self, "ledger", Ledger(self.layers, record=False)):
            return self._cross(q[:, :, order], k, v, range(self.grid.frames), scale)[:, :, back]

    def fuse(self, guided: Tensor, cond: Tensor, uncond: Tensor, steered: Tensor, cfg_scale: float) -> Tensor:
        """Eq. 1 for the latest pass. A clip that got no bias keeps `guided`, whatever rounding did to it."""
        term = guidance(cond, uncond, steered, cfg_scale, self.settings.rho, self.settings.cap)
        largest = self.ledger.largest_bias
        if largest is not None and len(largest) == len(term):
            term *= (largest != 0).to(term.device).view(-1, *[1] * (term.ndim - 1))
        return term.add_(guided).to(guided.dtype)

    def traces(self) -> Traces | None:
        return self.ledger.traces(self.grid.concepts, self.settings.select_heads)

    def _summarise(self, steps: int, layers: int) -> str:
        return summarise(self.grid, self.binding, steps, layers)

    def _stretches(self, queries: int) -> list[tuple[slice, list[int]]]:
        """The video queries in stretches, each with its frames of the spec, or none if it is left alone."""
        stretches, first, size = [], 0, self._frame_size(queries)
        for _, group in groupby(self._frames, lambda frame: frame is None):
            run = list(group)
            rows = slice(first, first := first + len(run) * size)
            stretches.append((rows, [frame for frame in run if frame is not None]))
        return stretches

    def _cross(self, q: Tensor, k: Tensor, v: Tensor, frames: Sequence[int], scale: float) -> Tensor:
        return self.kernels.cross(self._steer, q, k, v, self._whole_clip(frames), scale)

    def _joint(
        self, q: Tensor, k: Tensor, v: Tensor, text_keys: int, frames: Sequence[int], scale: float
    ) -> Tensor:
        return self.kernels.joint(self._steer, q, k, v, text_keys, self._whole_clip(frames), scale)

    def _steer(self, attention: Attention) -> Tensor:
        """Lines 17 to 29 of Algorithm 3, for all heads and clips at once."""
        q, keys = attention.call.q, attention.call.keys
        head_mask = self._head_mask(q.shape[1], q.device)
        if isinstance(attention, TritonAttention) and (terms := self._term_table(q.device)):
            shape = (*q.shape[:2], len(keys.table), self.grid.frames)
            largest, sums = self.ledger.next_layer(shape, keys.log_counts)
            spread = attention.gradient_bias(terms, self.settings, head_mask, largest, sums)
            return attention.attend(spread, None if sums is None else sums[1])
        traces = attention.traces()
        bias = self.rule(traces).to(traces).expand_as(traces) * head_mask[:, None, None]
        spread = key_bias(bias, keys.centred_members, self.settings)
        return attention.attend(spread, self.ledger.note(traces, bias))

    def _whole_clip(self, frames: Sequence[int]) -> int:
        if list(frames) != list(range(self.grid.frames)):
            raise TSGError(
                f"This pass sees {len(frames)} of the spec's {self.grid.frames} latent frames, and the "
                "paper's method must score them all at once. Set the mode to planned."
            )
        return len(frames)

    def _term_table(self, device: torch.device) -> TermTable | None:
        if device not in self._terms:
            papers_rule = self.rule == GradientRule(self.grid, self.settings)
            self._terms[device] = TermTable.build(self.grid, device) if papers_rule else None
        return self._terms[device]

    def _head_mask(self, heads: int, device: torch.device) -> Tensor:
        if (heads, device) not in self._head_masks:
            chosen = self.settings.select_heads(heads)
            mask = [float(head in chosen) for head in range(heads)]
            self._head_masks[heads, device] = torch.tensor(mask, dtype=torch.float32, device=device)
        return self._head_masks[heads, device]


def _prepared(q: Tensor, k: Tensor, v: Tensor, scale: float | None) -> tuple[Tensor, Tensor, float]:
    # Under autocast, a norm may have left q and k in float32.
    return q.to(v.dtype), k.to(v.dtype), q.shape[-1] ** -0.5 if scale is None else scale
