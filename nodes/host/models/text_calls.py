"""Finds the calls in which a model with cross-attention attends to the prompt."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from ....tsg_core.errors import TSGError
from .family import Options, override_attention

# Both take and give [clips, heads, tokens, dim].
Plain = Callable[[Tensor, Tensor, Tensor], Tensor]
Attend = Callable[[Plain, Tensor, Tensor, Tensor], Tensor]


@contextmanager
def route_text_calls(options: Options, calls: Iterable[tuple[Any, Any, Attend]]) -> Iterator[None]:
    """For each (attention module, the norm of its keys, attend), `attend` answers its call on the prompt.

    Other calls can have the same shapes, and other packs add calls. The text call is known for certain by
    its keys, the tensor that the norm just returned. NAG calls the norm again for its negative text, so only
    the first call in a module counts.
    """
    clips: list[int] = []
    expected: list[tuple[Tensor, Attend]] = []

    def enter(module: Any, args: Any) -> None:
        clips[:] = [len(args[0])]

    def note_keys(attend: Attend, module: Any, args: Any, keys: Tensor) -> None:
        expected.clear()
        if clips:
            if len(keys) < clips.pop():
                raise TSGError(
                    "NAG takes the second half of this batch for the negative prompt, so those clips would "
                    "not be steered. Make one clip at a time, or set its input_type to batch if it has one."
                )
            expected.append((keys, attend))

    def route(
        kernel: Callable[..., Tensor], q: Tensor, k: Tensor, v: Tensor, *args: Any, **kw: Any
    ) -> Tensor:
        if not expected or expected[0][0] is not k or kw.get("mask") is not None:
            return kernel(q, k, v, *args, **kw)
        heads = args[0] if args else kw["heads"]

        def plain(*qkv: Tensor) -> Tensor:
            return _split(kernel(*map(_joined, qkv), *args, **kw), heads)

        return _joined(expected[0][1](plain, _split(q, heads), _split(k, heads), _split(v, heads)))

    override_attention(options, route)
    with ExitStack() as hooks:
        for module, norm, attend in calls:
            hooks.enter_context(module.register_forward_pre_hook(enter))
            hooks.enter_context(norm.register_forward_hook(functools.partial(note_keys, attend)))
        yield


def _split(x: Tensor, heads: int) -> Tensor:
    return torch.unflatten(x, 2, (heads, -1)).transpose(1, 2)


def _joined(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)
