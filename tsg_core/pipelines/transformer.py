"""Steers one forward pass of a diffusers Wan or CogVideoX transformer.

The model's own forward and attention processors run. Only their call to PyTorch's attention is
answered differently, so LoRAs, fused projections and quantised weights need no handling here.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor

from ..errors import TSGError
from ..patching import shadowed
from ..steering.prefix import Prefix
from ..steering.redirect import Kernel, Redirect
from ..steering.run import Steering

_BLOCKS = {"WanTransformer3DModel": "blocks", "CogVideoXTransformer3DModel": "transformer_blocks"}
_HINT = (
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


def _steer_cross(stack: ExitStack, attention: Any, kernel: Kernel, rows: slice | None) -> None:
    forward = attention.forward
    image_calls = int(attention.add_k_proj is not None)  # image-to-video attends to the image first

    def steered_forward(*args: Any, **kwargs: Any) -> Any:
        with Redirect(kernel, rows, skip=image_calls):
            return forward(*args, **kwargs)

    stack.enter_context(shadowed(attention, "forward", steered_forward))
    # Flash and Sage back ends never reach PyTorch's attention. Self-attention keeps them.
    processor = attention.processor
    stack.enter_context(shadowed(processor, "_attention_backend", "native"))


def _steer_joint(stack: ExitStack, attention: Any, kernel: Kernel, rows: slice | None) -> None:
    forward = attention.forward

    def steered_forward(hidden_states: Tensor, encoder_hidden_states: Tensor, **kwargs: Any) -> Any:
        with Redirect(partial(kernel, text_keys=encoder_hidden_states.shape[1]), rows):
            return forward(hidden_states=hidden_states, encoder_hidden_states=encoder_hidden_states, **kwargs)

    stack.enter_context(shadowed(attention, "forward", steered_forward))


def _offloads_groups(blocks: Sequence[Any]) -> bool:
    registries = (vars(module).get("_diffusers_hook") for module in blocks[0].modules())
    return any(registry and registry.get_hook("group_offloading") for registry in registries)


@contextmanager
def sharing(blocks: Sequence[Any], prefix: Prefix, rows: slice | None = None) -> Iterator[None]:
    """Route all that precedes the first bias through `prefix`, which records it or replays it."""

    def block_forward(index: int, forward: Any, *args: Any, **kwargs: Any) -> Any:
        state = args[0] if args else (kwargs["hidden_states"], kwargs["encoder_hidden_states"])
        return prefix.block(index, lambda: forward(*args, **kwargs), state, rows=rows)

    def self_attention(forward: Any, *args: Any, **kwargs: Any) -> Any:
        return prefix.once(lambda: forward(*args, **kwargs), rows=rows)

    with ExitStack() as stack:
        # A group's first block fetches the weights of the others, so none may be skipped.
        if prefix.first and not _offloads_groups(blocks):
            for index, block in enumerate(blocks[: prefix.first]):
                stack.enter_context(shadowed(block, "forward", partial(block_forward, index, block.forward)))
            if not _is_joint(blocks[prefix.first]):
                attention = blocks[prefix.first].attn1
                forward = partial(self_attention, attention.forward)
                stack.enter_context(shadowed(attention, "forward", forward))
        yield


@contextmanager
def recording(transformer: Any, run: Steering, rows: slice | None = None) -> Iterator[Prefix]:
    """Around the conditional pass: keep what `steered` would otherwise compute again."""
    prefix = Prefix(run.layers[0])
    with sharing(_blocks(transformer), prefix, rows), prefix.recording():
        yield prefix


@contextmanager
def steered(
    transformer: Any,
    run: Steering,
    step: Hashable | None = None,
    prefix: Prefix | None = None,
    rows: slice | None = None,
) -> Iterator[None]:
    """Around one forward pass: bias its text attention, in all batch rows or in `rows` (Algorithm 3)."""
    blocks = _blocks(transformer)
    with ExitStack() as stack:
        for layer in run.layers:
            if _is_joint(blocks[layer]):
                _steer_joint(stack, blocks[layer].attn1, partial(run.joint, layer), rows)
            else:
                _steer_cross(stack, blocks[layer].attn2, partial(run.cross, layer), rows)
        if prefix is not None:
            stack.enter_context(sharing(blocks, prefix))
            stack.enter_context(prefix.replaying())
        stack.enter_context(run.steered_pass(step=step, hint=_HINT))
        yield
