"""A bias on attention's logits, made by choosing the keys that the host's own kernel sees.

Leaving a key out lowers its logit without end, and giving it n times raises the logit by log n. That needs no
mask, so it holds for any kernel. Everything here is a slice, and no tensor outlives the call.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from ...patching import Kernel
from .chunked import new_output

_CHEAP_TO_COPY = 1024  # keys: a prompt alone


class Keys(NamedTuple):
    """Neighbouring keys that are treated alike."""

    start: int
    stop: int
    copies: int
    gain: float  # on their values


# What some queries see of the first keys. Later keys are seen as they are, so the empty view is no bias.
View = tuple[Keys, ...]
Queries = dict[View, list[slice]]


def group_queries(views: Iterable[tuple[View, int]]) -> Queries:
    """Which queries have each view, from a view and a number of queries for each stretch in turn."""
    grouped: Queries = defaultdict(list)
    first = 0
    for view, run in groupby(views, lambda pair: pair[0]):
        if count := sum(count for _, count in run):
            grouped[view].append(slice(first, first := first + count))
    return grouped


def attend(kernel: Kernel, q: Tensor, k: Tensor, v: Tensor, queries: Queries) -> Tensor:
    """One call of the kernel for each view. Tensors are [clips, heads, tokens, dim]."""
    if len(queries) == 1:
        with _seen(k, v, *queries) as seen:
            return kernel(q, *seen)

    def answer(view: View) -> Tensor:
        with _seen(k, v, view) as seen:
            return kernel(_joined([q[:, :, rows] for rows in queries[view]]), *seen)

    # The largest call comes before the output is allocated, which lowers the peak of memory.
    largest = max(queries, key=lambda view: sum(_sizes(queries[view])))
    result = answer(largest)
    out = new_output(q, v)
    _fill(out, queries[largest], result)
    del result
    for view, places in queries.items():
        if view != largest:
            _fill(out, places, answer(view))
    return out


def _sizes(places: list[slice]) -> list[int]:
    return [rows.stop - rows.start for rows in places]


def _fill(out: Tensor, places: list[slice], result: Tensor) -> None:
    for rows, part in zip(places, result.split(_sizes(places), 2), strict=True):
        out[:, :, rows] = part


def _joined(parts: list[Tensor]) -> Tensor:
    """Along the tokens, and laid out as hosts have it, so that joining its heads copies nothing."""
    return parts[0] if len(parts) == 1 else torch.cat([x.transpose(1, 2) for x in parts], 1).transpose(1, 2)


def _chosen(x: Tensor, view: View, values: bool) -> Iterator[Tensor]:
    for start, stop, copies, gain in view:
        part = x[:, :, start:stop]
        yield from [part * gain if values and gain != 1 else part] * copies


@contextmanager
def _seen(k: Tensor, v: Tensor, view: View) -> Iterator[tuple[Tensor, Tensor]]:
    """The keys and values in this view.

    In joint attention a copy of them all would take gigabytes. So keys that fit are written over the first
    ones for the length of the call, and the kernel gets the rest of the host's own tensors.
    """
    span = view[-1].stop if view else 0
    spare = span - sum((keys.stop - keys.start) * keys.copies for keys in view)
    if not view or spare == k.shape[2]:  # Lowering every key alike changes nothing.
        yield k, v
    elif spare < 0 or k.shape[2] <= max(span, _CHEAP_TO_COPY):
        yield (
            _joined([*_chosen(k, view, values=False), k[:, :, span:]]),
            _joined([*_chosen(v, view, values=True), v[:, :, span:]]),
        )
    else:
        first_keys, first_values, last_key = (
            k[:, :, :span].clone(),
            v[:, :, :span].clone(),
            k[:, :, -1:].clone(),
        )
        try:
            if spare < span:
                k[:, :, spare:span] = _joined(list(_chosen(first_keys, view, values=False)))
                v[:, :, spare:span] = _joined(list(_chosen(first_values, view, values=True)))
            yield k[:, :, spare:], v[:, :, spare:]
        finally:
            # SageAttention 1 centres the keys in place. That is harmless only if all of them move alike.
            k[:, :, :span], v[:, :, :span] = first_keys + (k[:, :, -1:] - last_key), first_values
