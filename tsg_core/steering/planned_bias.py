"""From a plan to what it does to each text key in each frame."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from ..logic.clock import Clock
from ..logic.plan import Plan

LOWER = 24.0  # logits, where a concept is forbidden: in effect a mask
RAISE = 0.5  # logits, where it is wanted
# CFG amplifies a wanted word. Below this scale, a gain on the word's values makes up the difference.
AMPLIFICATION = 3.0
# A concept of more tokens, such as a sentence, shares out this many tokens' gain.
_GAINED_TOKENS = 4
# A ramp fades a concept down to this, and then hides it. From -24, most of the fade would be unseen.
_RAMP_FLOOR = -4.0


def wishes(plans: Sequence[Plan], concepts: Sequence[str]) -> Tensor:
    """[clips, concepts, frames]: 1 where wanted, -1 where forbidden and 0 where free."""
    signs = {True: 1.0, False: -1.0, None: 0.0}
    rows = [[[signs[wish] for wish in plan.rows[name]] for name in concepts] for plan in plans]
    return torch.tensor(rows, dtype=torch.float64, device="cpu")


def faded(values: Tensor, clock: Clock, ramp: float) -> Tensor:
    """The mean of [..., frames] over the `ramp` seconds around each frame."""
    if not ramp:
        return values
    times = [float(clock.time(frame)) for frame in range(clock.frames)]
    edges = values.new_tensor([-torch.inf, *((a + b) / 2 for a, b in pairwise(times)), torch.inf])
    centres = values.new_tensor(times)
    return values @ ((edges[:, None] - centres) / ramp).clamp(-0.5, 0.5).diff(dim=0)


def logit_levels(wished: Tensor, eta: float, clock: Clock, ramp: float) -> Tensor:
    """Each concept's bias, [clips, concepts, frames]."""
    levels = eta * torch.where(wished > 0, RAISE * wished, LOWER * wished)
    soft = faded(levels.clamp(min=_RAMP_FLOOR), clock, ramp)
    return torch.where(torch.isclose(soft, soft.new_tensor(_RAMP_FLOOR)), levels, soft)


def extra_gains(wanted: Tensor, tokens: Sequence[Sequence[int]], eta: float, cfg: float) -> Tensor:
    """Each concept's gain less 1. `wanted` is [clips, concepts, frames], from 0 to 1."""
    shares = wanted.new_tensor([min(1.0, _GAINED_TOKENS / len(own)) for own in tokens])
    return wanted * shares[:, None] * eta * max(AMPLIFICATION / max(cfg, 1.0) - 1, 0.0)


def on_keys(levels: Tensor, tokens: Sequence[Sequence[int]], keys: slice) -> Tensor:
    """[clips, frames, keys] from [clips, concepts, frames].

    A key of several concepts takes the highest level, so that no word is lowered while one of them needs it.
    """
    spread = levels.new_full((len(levels), levels.shape[2], keys.stop - keys.start), -torch.inf)
    for concept, own in enumerate(tokens):
        places = [token - keys.start for token in own if token < keys.stop]
        spread[..., places] = spread[..., places].maximum(levels[:, concept, :, None])
    return spread.nan_to_num(neginf=0.0)
