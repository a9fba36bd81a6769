"""Chooses the kernel for each attention call, and keeps what a run's calls have in common."""

import logging
from collections.abc import Callable, Hashable, Sequence

import torch
from torch import Tensor

from .accelerated import TritonAttention, supports
from .chunked import Call, ChunkedAttention
from .keys import TextKeys, distinct_keys
from .logsumexp import PartialAttention
from .selfcheck import verify

_log = logging.getLogger(__name__)

Attention = ChunkedAttention | TritonAttention
Work = Callable[[Attention], Tensor]


def unbiased(attention: Attention) -> Tensor:
    return attention.attend()


class Kernels:
    """Tensors are [clips, heads, tokens, dim]. `tokens` holds each concept's text keys."""

    def __init__(
        self, tokens: Sequence[Sequence[int]], triton: bool, on_fallback: Callable[[], None]
    ) -> None:
        self.partial_attention = PartialAttention()
        self._tokens = tokens
        self._triton, self._launched, self._on_fallback = triton, False, on_fallback
        self._distinct: dict[int, int] = {}
        self._keys: dict[Hashable, TextKeys] = {}

    @property
    def used_triton(self) -> bool:
        return self._triton and self._launched

    def collapse_padding(self, *text: Tensor) -> None:
        self._distinct[text[0].shape[-2]] = distinct_keys(*text)

    def distinct(self, k: Tensor, v: Tensor) -> int:
        """How many text keys remain when the identical padding counts as one."""
        if k.shape[2] not in self._distinct:
            self.collapse_padding(k, v)
        return self._distinct[k.shape[2]]

    def cross(self, work: Work, q: Tensor, k: Tensor, v: Tensor, frames: int, scale: float) -> Tensor:
        keys = self._text_keys(k.shape[2], self.distinct(k, v), q)
        return self._run(work, Call(q, k, v, keys, frames, scale))

    def joint(
        self, work: Work, q: Tensor, k: Tensor, v: Tensor, text_keys: int, frames: int, scale: float
    ) -> Tensor:
        """`work` gets the video queries. Text queries belong to no frame, so they get no bias."""
        text, video = slice(text_keys), slice(text_keys, None)
        keys = self._text_keys(text_keys, text_keys, q)
        result = self.partial_attention(q, k[:, :, video], v[:, :, video], scale)
        self._run(unbiased, Call(q[:, :, text], k, v, keys, 1, scale, result.rows(text)))
        self._run(work, Call(q[:, :, video], k, v, keys, frames, scale, result.rows(video)))
        return result.out

    def _run(self, work: Work, call: Call) -> Tensor:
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
                self._on_fallback()
        return work(ChunkedAttention(call, self.partial_attention))

    def _text_keys(self, total: int, distinct: int, like: Tensor) -> TextKeys:
        key = (total, distinct, like.device, like.dtype)
        if key not in self._keys:
            self._keys[key] = TextKeys.build(self._tokens, total, distinct, like)
        return self._keys[key]
