"""Where the concepts lie among the text keys, and how identical padding keys collapse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import TSGError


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


@dataclass(frozen=True)
class TextKeys:
    """Constants of one run. Only the first `kept` text keys are used: the last stands for all that follow."""

    kept: int
    log_counts: Tensor  # [kept], added to the logits
    table: Tensor  # [concepts, most tokens]: each concept's keys, filled up with its first
    centred_members: Tensor  # [concepts, kept]: 1 on a concept's keys, less its mean over all text keys
    picked: Tensor  # the keys of any concept, filled up to a power of two that a matrix unit takes
    picked_members: Tensor  # [concepts, picked]

    @classmethod
    def build(cls, tokens: Sequence[Sequence[int]], total: int, distinct: int, like: Tensor) -> "TextKeys":
        """`tokens` holds each concept's keys. `like` gives the device and the precision."""
        last = max(max(keys) for keys in tokens)
        if last >= total:
            raise TSGError(
                f"A concept lies on token {last + 1} of the prompt, but the model attends to only {total} "
                "text tokens. Shorten the prompt, and do not cut or replace its encoding before sampling."
            )
        kept = min(total, max(distinct, last + 2))
        dtype = torch.promote_types(like.dtype, torch.float32)
        log_counts = torch.zeros(kept, dtype=dtype, device="cpu")
        log_counts[-1] = math.log(total - kept + 1)
        members = torch.zeros(len(tokens), kept, dtype=dtype, device="cpu")
        for row, keys in zip(members, tokens, strict=True):
            row[list(keys)] = 1
        most = max(len(keys) for keys in tokens)
        table = torch.tensor([[*keys, *[keys[0]] * (most - len(keys))] for keys in tokens], device="cpu")
        centred = members - members.sum(dim=-1, keepdim=True) / total
        used = sorted({key for keys in tokens for key in keys})
        used += used[:1] * (max(16, power_of_two(len(used))) - len(used))
        picked = torch.tensor(used, dtype=torch.int32, device="cpu")
        tensors = (log_counts, table, centred, picked, members[:, used].contiguous())
        return cls(kept, *(tensor.to(like.device) for tensor in tensors))
