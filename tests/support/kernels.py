"""A stand-in for the kernels that users choose, which need a card, and planned mode's slow twin."""

import collections
import math

import torch


def planned_attention(q, k, v, heads, mask, cfg, skip_reshape=False, **_):
    """On a full matrix. Of a level in `mask`, [clips, queries, keys], the part near 0 weights the values."""
    if not skip_reshape:
        q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (q, k, v))
    mask = mask.to(q.device)
    on_values = torch.where(mask < -4, 0, mask.clamp(max=math.log(1 + 0.45 / cfg)))[:, None]
    weights = (q @ k.mT * q.shape[-1] ** -0.5 + mask[:, None] - on_values).softmax(-1) * on_values.exp()
    return (weights @ v).transpose(1, 2).flatten(2)


class FastKernel:
    """Like Sage and flash attention it takes no mask. It counts its queries, by the width of a head."""

    def __init__(self):
        self.queries = collections.Counter()

    def __call__(self, q, k, v, heads, mask=None, **keywords):
        from comfy.ldm.modules.attention import attention_pytorch

        assert mask is None
        self.queries[q.shape[-1] // (1 if keywords.get("skip_reshape") else heads)] += len(q) * q.shape[-2]
        return attention_pytorch(q, k, v, heads, **keywords)

    def chosen_for(self, model):
        """A clone with this kernel as its override, the way a node chooses one."""
        model = model.clone()
        options = model.model_options["transformer_options"]
        options["optimized_attention_override"] = lambda _, *args, **keywords: self(*args, **keywords)
        return model
