"""Sets up one forward pass of a diffusers Wan or CogVideoX transformer.

The model's own forward and attention processors run. Only their call to PyTorch's attention is
answered differently, so LoRAs, fused projections and quantised weights need no handling here.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor

from ..errors import TSGError
from ..patching import Kernel, Redirect, shadowed, uncompiled
from ..steering.base import BaseSteering
from ..steering.step import Pass

_BLOCKS = {"WanTransformer3DModel": "blocks", "CogVideoXTransformer3DModel": "transformer_blocks"}
HINT = (
    "A cache skipped the layer, or its attention processor does not call PyTorch's "
    "scaled_dot_product_attention without a mask. Use diffusers' own processor and no cache."
)


def _blocks(transformer: Any) -> list[Any]:
    model = getattr(transformer, "_orig_mod", transformer)  # inside torch.compile's wrapper
    for base in type(model).__mro__:
        if base.__name__ in _BLOCKS:
            return list(getattr(model, _BLOCKS[base.__name__]))
    raise TSGError(f"TSG cannot steer a {type(model).__name__}. Use a {' or a '.join(_BLOCKS)}.")


def layer_count(transformer: Any) -> int:
    return len(_blocks(transformer))


def _is_joint(block: Any) -> bool:
    return not hasattr(block, "attn2")


def _cross_forward(attention: Any, forward: Any, kernel: Kernel, *args: Any, **kwargs: Any) -> Any:
    image_calls = int(attention.add_k_proj is not None)  # image-to-video attends to the image first
    with Redirect(kernel, skip=image_calls):
        return forward(*args, **kwargs)


def _joint_forward(
    forward: Any, kernel: Kernel, hidden_states: Tensor, encoder_hidden_states: Tensor, **kwargs: Any
) -> Any:
    with Redirect(partial(kernel, text_keys=encoder_hidden_states.shape[1])):
        return forward(hidden_states=hidden_states, encoder_hidden_states=encoder_hidden_states, **kwargs)


def _offloads_groups(blocks: Sequence[Any]) -> bool:
    registries = (vars(module).get("_diffusers_hook") for module in blocks[0].modules())
    return any(registry and registry.get_hook("group_offloading") for registry in registries)


def _quantises(processor: Any) -> bool:
    from diffusers.models.attention_dispatch import _AttentionBackendRegistry

    return "sage" in str(processor._attention_backend or _AttentionBackendRegistry._active_backend).lower()


def _on_backend(backend: Any, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    from diffusers.models.attention_dispatch import dispatch_attention_fn

    out: Tensor = dispatch_attention_fn(*(x.transpose(1, 2) for x in (q, k, v)), backend=backend)
    return out.transpose(1, 2)


def _changes(blocks: Sequence[Any], run: BaseSteering, how: Pass) -> Iterator[Any]:
    for layer, block in enumerate(blocks):
        if _is_joint(block):
            if how.steer and run.selects(layer):
                forward = partial(_joint_forward, block.attn1.forward, partial(run.joint, layer))
                yield shadowed(block.attn1, "forward", forward)
            continue
        backend = getattr(block.attn2.processor, "_attention_backend", None)
        steered = run.selects(layer)
        for attention in (block.attn1, block.attn2):
            # Other back ends never reach PyTorch's attention, and Sage's rounding would swamp Eq. 1.
            if (steered and attention is block.attn2) or (how.pair and _quantises(attention.processor)):
                yield shadowed(attention.processor, "_attention_backend", "native")
        if how.steer and steered:
            cross = partial(run.cross, layer, kernel=partial(_on_backend, backend))
            forward = partial(_cross_forward, block.attn2, block.attn2.forward, cross)
            yield shadowed(block.attn2, "forward", forward)
    # A group's first block fetches the weights of the others, so none may be skipped.
    if how.pair and how.pair.first and not _offloads_groups(blocks):
        yield how.pair.blocks(blocks)
        if not _is_joint(blocks[how.pair.first]):
            yield how.pair.once(blocks[how.pair.first].attn1)


@contextmanager
def prepared(transformer: Any, run: BaseSteering, how: Pass) -> Iterator[None]:
    """Around one forward pass of the positive prompt."""
    # diffusers advises compiling with fullgraph=True, which cannot leave the steered attention out.
    with uncompiled(), ExitStack() as stack:
        for change in _changes(_blocks(transformer), run, how):
            stack.enter_context(change)
        yield
