"""Where the concepts lie among the text keys, and how identical padding keys collapse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from ...errors import TSGError


def power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def distinct_keys(*tensors: Tensor) -> int:
    """How many keys remain when the identical ones at the end count as one. Reads back from the device.

    Each tensor is [..., keys, width].
    """
    count = 1
    for tensor in tensors:
        differs = (tensor != tensor[..., -1:, :]).any(dim=-1).reshape(-1, tensor.shape[-2]).any(dim=0)
        positions = differs.nonzero()
        if len(positions):
            count = max(count, int(positions[-1]) + 2)
    return min(count, tensors[0].shape[-2])


def require_keys(last: int, total: int) -> None:
    """Refuses concepts whose keys lie past the `total` that the model attends to."""
    if last >= total:
        raise TSGError(
            f"A concept lies on token {last + 1} of the prompt, but the model attends to only "
            f"{total} text tokens. Shorten the prompt, and do not cut its encoding before sampling."
        )


@dataclass(frozen=True)
class TextKeys:
    """A run's text keys, sorted: the concepts', then one that stands for all the padding, then the rest.

    The rest share one bias, so a fused kernel can attend to them before that bias is known.
    """

    order: Tensor  # [keys]: where each lies in the host's tensors
    special: int  # how many come before the rest
    log_counts: Tensor  # [keys], added to the logits
    members: Tensor  # [concepts, keys]: 1 on a concept's keys
    centred_members: Tensor  # the same, less its mean over all of the host's text keys
    table: Tensor  # [concepts, most tokens]: each concept's keys, filled up with its first

    @classmethod
    def build(cls, tokens: Sequence[Sequence[int]], total: int, distinct: int, like: Tensor) -> "TextKeys":
        """`tokens` holds each concept's keys. `like` gives the device and the precision."""
        used = sorted({key for keys in tokens for key in keys})
        require_keys(used[-1], total)
        kept = min(total, max(distinct, used[-1] + 2))
        special = used + ([kept - 1] if kept < total else [])
        order = special + sorted(set(range(kept)).difference(special))
        floats = partial(
            torch.tensor, dtype=torch.promote_types(like.dtype, torch.float32), device=like.device
        )
        integers = partial(torch.tensor, device=like.device)
        log_counts = floats([math.log(total - key) if key == kept - 1 else 0 for key in order])
        members = floats([[key in keys for key in order] for keys in tokens])
        centred = members - members.sum(dim=-1, keepdim=True) / total
        most = max(map(len, tokens))
        table = integers(
            [[order.index(key) for key in [*keys, *[keys[0]] * (most - len(keys))]] for keys in tokens]
        )
        return cls(integers(order), len(special), log_counts, members, centred, table)
