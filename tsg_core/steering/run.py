"""One sampling run's steering: the object that hosts call from their attention layers."""

import logging
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

import torch
from torch import Tensor

from ..errors import TSGError
from ..logic.grid import Grid
from .bias import GradientRule, Rule, key_bias
from .binding import Binding
from .fusion import guidance
from .kernels.accelerated import TritonAttention, supports
from .kernels.chunked import Call, ChunkedAttention
from .kernels.keys import TextKeys, distinct_keys
from .kernels.logsumexp import PartialAttention
from .kernels.selfcheck import verify
from .kernels.terms import TermTable
from .settings import Settings
from .summary import ranges, summarise
from .traces import Recorder, Traces

_log = logging.getLogger(__name__)

Attention = ChunkedAttention | TritonAttention
Method = TypeVar("Method", bound=Callable[..., Tensor])


def _not_compiled(method: Method) -> Method:
    """A compiled model must call out to the steering, whose counts are side effects."""
    return cast(Method, torch.compiler.disable(method))


@contextmanager
def _full_precision(device: torch.device) -> Iterator[None]:
    with torch.no_grad():
        if device.type == "meta" or not torch.amp.is_autocast_available(device.type):
            yield
        else:
            with torch.autocast(device.type, enabled=False):
                yield


def _alike(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    # Under autocast, a norm may have left q and k in float32.
    return q.to(v.dtype), k.to(v.dtype), v


def _scale(q: Tensor, scale: float | None) -> float:
    return q.shape[-1] ** -0.5 if scale is None else scale


class Steering:
    """Steers the attention calls of one prompt's passes, and keeps count of what it steered.

    Tensors are [clips, heads, tokens, dim] with any strides. Video tokens are frame-major.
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
        self.grid, self.binding, self.settings = grid, binding, settings
        self.layers = settings.select_layers(layers)
        self.rule = rule or GradientRule(grid, settings)
        self.passes = 0
        self._concepts = tuple(grid.spec.concepts)
        unbound = [name for name in self._concepts if not binding.tokens.get(name)]
        if unbound or not self._concepts:
            raise TSGError(
                f"No prompt tokens are bound to {', '.join(unbound) or 'any concept'}. "
                "Encode the prompt with the same spec that steers it."
            )
        self._tokens = [binding.tokens[name] for name in self._concepts]
        self._recorder = Recorder() if record else None
        self._partial_attention = PartialAttention()
        self._triton, self._launched = triton, False
        self._terms: dict[torch.device, TermTable | None] = {}
        self._distinct: dict[int, int] = {}
        self._keys: dict[Hashable, TextKeys] = {}
        self._head_masks: dict[Hashable, Tensor] = {}
        self._heads: tuple[int, ...] = ()
        self._steps: set[Hashable] = set()
        self._steered: set[int] = set()
        self._largest_bias: Tensor | None = None  # [clips, heads], in the latest pass
        self._ever_biased: Tensor | bool = False

    def selects(self, layer: int) -> bool:
        return layer in self.layers

    @property
    def steps(self) -> int:
        return len(self._steps)

    @property
    def used_triton(self) -> bool:
        return self._triton and self._launched

    @contextmanager
    def steered_pass(self, step: Hashable = None, hint: str = "") -> Iterator[None]:
        """Wraps one steered forward pass, and fails if a selected layer never reached this object."""
        self._steered.clear()
        self._largest_bias = None
        yield
        missed = [layer for layer in self.layers if layer not in self._steered]
        if missed:
            hint = hint or "Another patch replaces or skips their attention: remove it, or deselect them."
            raise TSGError(
                f"TSG steered {len(self.layers) - len(missed)} of {len(self.layers)} selected layers. "
                f"It never saw the text attention of layers {ranges(missed)}. {hint}"
            )
        self.passes += 1
        if self._largest_bias is not None:
            self._ever_biased = self._largest_bias.any() | self._ever_biased
        self._steps.add(("pass", self.passes) if step is None else step)

    def collapse_padding(self, *text: Tensor) -> None:
        """Find the identical padding in the text embeddings [..., keys, width], ahead of the first layer."""
        self._distinct[text[0].shape[-2]] = distinct_keys(*text)

    @_not_compiled
    def cross(self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float | None = None) -> Tensor:
        """Steered attention of video queries to text keys."""
        self._check_frames(q.shape[2])
        total = k.shape[2]
        if total not in self._distinct:
            self.collapse_padding(k, v)
        with _full_precision(q.device):
            keys = self._text_keys(total, self._distinct[total], q)
            out = self._run(self._steer, Call(*_alike(q, k, v), keys, self.grid.frames, _scale(q, scale)))
        self._steered.add(layer)
        return out

    @_not_compiled
    def joint(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, text_keys: int, scale: float | None = None
    ) -> Tensor:
        """Steered attention over text tokens followed by video tokens. Only video queries are biased."""
        self._check_frames(q.shape[2] - text_keys)
        text, video = slice(text_keys), slice(text_keys, None)
        (q, k, v), scale = _alike(q, k, v), _scale(q, scale)
        with _full_precision(q.device):
            keys = self._text_keys(text_keys, text_keys, q)
            result = self._partial_attention(q, k[:, :, video], v[:, :, video], scale)
            unbiased = Call(q[:, :, text], k, v, keys, 1, scale, result.rows(text))
            self._run(lambda attention: attention.attend(), unbiased)
            self._run(
                self._steer, Call(q[:, :, video], k, v, keys, self.grid.frames, scale, result.rows(video))
            )
        self._steered.add(layer)
        return result.out

    def fuse(self, guided: Tensor, cond: Tensor, uncond: Tensor, steered: Tensor, cfg_scale: float) -> Tensor:
        """Eq. 1 for the latest pass. A clip that got no bias keeps `guided`, whatever rounding did to it."""
        term = guidance(cond, uncond, steered, cfg_scale, self.settings.rho)
        if self._largest_bias is not None and len(self._largest_bias) == len(term):
            biased = self._largest_bias.amax(dim=1) != 0
            term *= biased.to(term.device).view(-1, *[1] * (term.ndim - 1))
        return term.add_(guided).to(guided.dtype)

    def summary(self, steps: int | None = None) -> str:
        """One line for the user: each concept's words and frames, and how much was steered."""
        layers = len(self.layers) if self.passes else 0
        line = summarise(self.grid, self.binding, self.steps if steps is None else steps, layers)
        if self.passes and not self._ever_biased:
            line += (
                ", but every bias was zero, so the video is unsteered. Check that the spec asks for something"
            )
        return line

    def traces(self) -> Traces | None:
        return self._recorder.result(self._concepts, self._heads, self.passes) if self._recorder else None

    def _run(self, work: Callable[[Attention], Tensor], call: Call) -> Tensor:
        """Do `work` with the Triton kernels if they apply, and otherwise in PyTorch."""
        if self._triton and supports(call):
            self._launched = True
            try:
                verify(call)
                return work(TritonAttention(call))
            except torch.cuda.OutOfMemoryError:
                raise
            except Exception as error:
                # The first launch compiles, which can fail in many ways, all before any output is written.
                _log.warning("TSG: steering in plain PyTorch, since Triton failed: %r", error)
                self._triton = False
                self._recorder = self._recorder and Recorder()
        return work(ChunkedAttention(call, self._partial_attention))

    def _steer(self, attention: Attention) -> Tensor:
        """One layer of Algorithm 3, for all heads and clips at once."""
        q, keys = attention.call.q, attention.call.keys
        head_mask = self._head_mask(q.shape[1], q.device)
        largest, sums = self._ledger(q, keys.log_counts)
        if isinstance(attention, TritonAttention) and (terms := self._term_table(q.device)):
            spread = attention.gradient_bias(terms, self.settings, head_mask, largest, sums)
        else:
            traces = attention.traces()
            bias = self.rule(traces).to(traces).expand_as(traces) * head_mask[:, None, None]
            spread = key_bias(bias, keys.centred_members, self.settings)
            self._note(traces, bias, largest, sums)
        return attention.attend(spread, None if sums is None else sums[1])

    def _ledger(self, q: Tensor, like: Tensor) -> tuple[Tensor, Tensor | None]:
        """Where a layer notes its largest bias, and its traces if they are recorded."""
        largest = self._largest_bias
        if largest is None or largest.shape != q.shape[:2]:
            largest = like.new_zeros(q.shape[:2])
        self._largest_bias = largest.to(q.device)
        shape = (*q.shape[:2], len(self._concepts), self.grid.frames)
        return self._largest_bias, self._recorder.next_layer(shape, like) if self._recorder else None

    @staticmethod
    def _note(traces: Tensor, bias: Tensor, largest: Tensor, sums: Tensor | None) -> None:
        largest.clamp_(min=bias.abs().amax(dim=(2, 3)))
        if sums is not None:
            sums[0].add_(traces)
            sums[2].add_(bias)

    def _term_table(self, device: torch.device) -> TermTable | None:
        if device not in self._terms:
            papers_rule = self.rule == GradientRule(self.grid, self.settings)
            self._terms[device] = TermTable.build(self.grid, device) if papers_rule else None
        return self._terms[device]

    def _head_mask(self, heads: int, device: torch.device) -> Tensor:
        if (heads, device) not in self._head_masks:
            self._heads = self.settings.select_heads(heads)
            mask = [float(head in self._heads) for head in range(heads)]
            self._head_masks[heads, device] = torch.tensor(mask, dtype=torch.float32, device=device)
        return self._head_masks[heads, device]

    def _text_keys(self, total: int, distinct: int, like: Tensor) -> TextKeys:
        key = (total, distinct, like.device, like.dtype)
        if key not in self._keys:
            self._keys[key] = TextKeys.build(self._tokens, total, distinct, like)
        return self._keys[key]

    def _check_frames(self, queries: int) -> None:
        if queries <= 0 or queries % self.grid.frames:
            raise TSGError(
                f"An attention layer has {queries} video tokens, which do not divide into the spec's "
                f"{self.grid.frames} latent frames. Give the spec the video's length, and remove whatever "
                "adds or drops video tokens."
            )
