"""One layer of Algorithm 3: the object that hosts call from their attention layers."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import TypeVar, cast

import torch
from torch import Tensor

from ..errors import TSGError
from ..logic.grid import Grid
from ..patching import Kernel, shadowed
from .bias import GradientRule, Rule, key_bias
from .binding import Binding
from .fusion import guidance
from .kernels.accelerated import TritonAttention
from .kernels.dispatch import Attention, Kernels, unbiased
from .kernels.terms import TermTable
from .ledger import Ledger
from .settings import Settings
from .sound import as_frames
from .summary import summarise
from .traces import Traces

# For each frame of a pass's queries, its frame in the spec. None is one to leave alone.
Frames = Sequence[int | None]
Method = TypeVar("Method", bound=Callable[..., Tensor])

_ZERO_BIAS = "every bias was zero, so the video is unsteered. Check that the spec asks for something"


def not_compiled(method: Method) -> Method:
    """A compiled model must call out to the steering, whose counts are side effects."""
    return cast(Method, torch.compiler.disable(method))


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    with torch.no_grad():
        if device.type == "meta" or not torch.amp.is_autocast_available(device.type):
            yield
        else:
            with torch.autocast(device.type, enabled=False):
                yield


class Steering:
    """Biases the attention calls of one prompt's passes, for one sampling run.

    Tensors are [clips, heads, tokens, dim] with any strides. Video tokens are frame-major.
    Another way to find the bias overrides `_cross` and `_joint`.
    """

    def __init__(
        self,
        grid: Grid,
        binding: Binding,
        settings: Settings,
        layers: int,
        rule: Rule | None = None,
        record: bool = True,
        triton: bool = True,
    ) -> None:
        unbound = [name for name in grid.spec.concepts if not binding.tokens.get(name)]
        if unbound or not grid.spec.concepts:
            raise TSGError(
                f"No prompt tokens are bound to {', '.join(unbound) or 'any concept'}. "
                "Encode the prompt with the same spec that steers it."
            )
        if settings.planned and type(self) is Steering:
            raise TSGError("Steering is the paper's method. For planned mode, call modes.steering_for.")
        self.grid, self.binding, self.settings = grid, binding, settings
        self.layers = settings.select_layers(layers)
        self.rule = rule or GradientRule(grid, settings)
        self.ledger = Ledger(self.layers, record)
        tokens = [binding.tokens[name] for name in grid.spec.concepts]
        self.kernels = Kernels(tokens, triton, on_fallback=self.ledger.forget_traces)
        self._frames: Frames = range(grid.frames)  # of the current pass
        self._plain: Kernel | None = None
        self._terms: dict[torch.device, TermTable | None] = {}
        self._head_masks: dict[tuple[int, torch.device], Tensor] = {}

    def selects(self, layer: int) -> bool:
        return layer in self.layers

    @property
    def passes(self) -> int:
        return self.ledger.passes

    @property
    def steps(self) -> int:
        return len(self.ledger.steps)

    @property
    def used_triton(self) -> bool:
        return self.kernels.used_triton

    @contextmanager
    def steered_pass(
        self, step: Hashable = None, hint: str = "", frames: Frames | None = None, cfg: float = 1.0
    ) -> Iterator[None]:
        """Wraps one steered forward pass, and fails if a selected layer never reached this object.

        `cfg` is the scale by which the host will amplify this pass, for a mode that allows for it.
        """
        self._frames = range(self.grid.frames) if frames is None else frames
        with self.ledger.counting(step, hint):
            yield

    @contextmanager
    def unbiased_pass(self, plain: Kernel) -> Iterator[None]:
        """Wraps a pass in which `plain` answers the calls that a steered pass would bias."""
        with shadowed(self, "_plain", plain):
            yield

    def collapse_padding(self, *text: Tensor) -> None:
        """Find the identical padding in the text embeddings [..., keys, width], ahead of the first layer."""
        self.kernels.collapse_padding(*text)

    @not_compiled
    def cross(self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float | None = None) -> Tensor:
        """Steered attention of video queries to text keys."""
        q, k, scale = _prepared(q, k, v, scale)
        if self._plain:
            return self._plain(q, k, v, scale=scale)
        with full_precision(q.device):
            outs = [
                self._cross(q[:, :, rows], k, v, frames, scale)
                if frames
                else self.kernels.cross(unbiased, q[:, :, rows], k, v, 1, scale)
                for rows, frames in _stretches(self._frames, q.shape[2])
            ]
        self.ledger.seen.add(layer)
        return torch.cat(outs, dim=2) if len(outs) > 1 else outs[0]

    @not_compiled
    def joint(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, text_keys: int, scale: float | None = None
    ) -> Tensor:
        """Steered attention over text tokens followed by video tokens. Only video queries are biased."""
        q, k, scale = _prepared(q, k, v, scale)
        if self._plain:
            return self._plain(q, k, v, scale=scale)
        with full_precision(q.device):
            *before, (rows, frames) = _stretches(self._frames, q.shape[2] - text_keys)
            if not frames or len(before) > 1:
                raise TSGError(
                    "This model's video ends in frames that the spec lacks. Remove what adds them."
                )
            out = self._joint(q, k, v, text_keys + rows.start, frames, scale)
        self.ledger.seen.add(layer)
        return out

    @not_compiled
    def sound(
        self, q: Tensor, k: Tensor, v: Tensor, heard: tuple[int, ...], scale: float | None = None
    ) -> Tensor:
        """Steered attention of audio queries to text keys. `heard` is each query's frame in the spec."""
        q, k, scale = _prepared(q, k, v, scale)
        if self._plain:
            return self._plain(q, k, v, scale=scale)
        order, back = as_frames(heard, self.grid.frames, q.device)
        # The report and the count of layers are the video's.
        with full_precision(q.device), shadowed(self, "ledger", Ledger(self.layers, record=False)):
            return self._cross(q[:, :, order], k, v, range(self.grid.frames), scale)[:, :, back]

    def fuse(self, guided: Tensor, cond: Tensor, uncond: Tensor, steered: Tensor, cfg_scale: float) -> Tensor:
        """Eq. 1 for the latest pass. A clip that got no bias keeps `guided`, whatever rounding did to it."""
        term = guidance(cond, uncond, steered, cfg_scale, self.settings.rho, self.settings.cap)
        largest = self.ledger.largest_bias
        if largest is not None and len(largest) == len(term):
            term *= (largest.amax(dim=1) != 0).to(term.device).view(-1, *[1] * (term.ndim - 1))
        return term.add_(guided).to(guided.dtype)

    @property
    def all_zero(self) -> bool:
        """Whether passes were steered, yet none of them got a bias."""
        return bool(self.passes and not self.ledger.ever_biased)

    def summary(self, steps: int | None = None) -> str:
        """One line for the user: each concept's words and frames, and how much was steered."""
        steps = self.steps if steps is None else steps
        line = self._summarise(steps, len(self.layers) if steps else 0)
        return f"{line}, but {_ZERO_BIAS}" if self.all_zero else line

    def traces(self) -> Traces | None:
        heads = next((count for count, _ in self._head_masks), None)
        if heads is None:
            return None
        return self.ledger.traces(self.grid.spec.concepts, self.settings.select_heads(heads))

    def carry(self) -> object:
        """What a sampler that continues these clips needs from this one. It holds no device memory."""
        return None

    def _summarise(self, steps: int, layers: int) -> str:
        return summarise(self.grid, self.binding, steps, layers)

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


def _stretches(frames: Frames, queries: int) -> list[tuple[slice, list[int]]]:
    """The video queries in stretches, each with its frames of the spec, or with none if it is left alone."""
    if queries <= 0 or queries % len(frames):
        raise TSGError(
            f"An attention layer has {queries} video tokens, which do not divide into the spec's "
            f"{len(frames)} latent frames. Give the spec the video's length, and remove whatever "
            "adds or drops video tokens."
        )
    stretches, first, size = [], 0, queries // len(frames)
    for _, group in groupby(frames, lambda frame: frame is None):
        run = list(group)
        rows = slice(first, first := first + len(run) * size)
        stretches.append((rows, [frame for frame in run if frame is not None]))
    return stretches
