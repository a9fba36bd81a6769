"""What TSG must know of other nodes: attention patches, caches, compilers and guiders."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Collection
from pathlib import PurePath
from typing import Any

from comfy.patcher_extension import CallbacksMP

from ....tsg_core.errors import TSGError
from ..models.family import Family, Options
from ..models.minimax import MiniMaxH3

CACHES = ("easycache", "lazycache")  # the keys of their wrappers
_SAGE = "Replace it with Patch Sage Attention KJ, which TSG steers at Sage's speed."
# By the start of the name of the function that each puts in the place of an attention module's forward.
_KNOWN_PATCHES = {
    "minimax_sageattn_forward": ("MiniMax H3 Mem Eff Sage Attention Patch", _SAGE),
    "wan_t2v_cross_sageattn_forward": ("WanVideo Mem Eff Sage Attention Patch", _SAGE),
    "wan_i2v_cross_sageattn_forward": ("WanVideo Mem Eff Sage Attention Patch", _SAGE),
    "_CrossAttnPatch.": ("Prompt Relay", "Bypass it, and move its segments to Temporal Spec."),
}
_SPARSE = "block_sparse_attention"  # the key of Model Sparse Attention's callbacks
_SPARSE_FIX = "Set its start_percent to 0.2 or more: TSG steers the steps before that."


def check_attention_patches(patcher: Any, family: type[Family], layers: Collection[int]) -> None:
    """Refuses a replaced attention module that would never show TSG its call."""
    replaced = re.compile(rf"diffusion_model\.{family.text_attention}(\.forward|\.__class__)?")
    for key, patch in patcher.object_patches.items():
        if not (match := replaced.fullmatch(key)) or int(match[1]) not in layers:
            continue
        forward = getattr(patch, "forward", patch)
        name = getattr(forward, "__qualname__", "")
        known = next((found for start, found in _KNOWN_PATCHES.items() if name.startswith(start)), None)
        if known or not _may_reach_attention(forward, set()):
            node, fix = known or (_node_of(forward), "Bypass that node for this model.")
            raise TSGError(
                f"{node} replaces this model's attention to the prompt, so TSG cannot steer it. {fix}"
            )


def _may_reach_attention(function: Any, seen: set[Any]) -> bool:
    """False only if neither it nor a function that it names calls ComfyUI's attention or another forward."""
    function = getattr(function, "__func__", function)
    if not inspect.isfunction(function):
        return True
    if function in seen:
        return False
    seen.add(function)
    if any("optimized_attention" in name or "forward" in name for name in function.__code__.co_names):
        return True
    named = inspect.getclosurevars(function)
    called = [
        *filter(callable, named.nonlocals.values()),
        *filter(inspect.isfunction, named.globals.values()),
    ]
    return any(_may_reach_attention(other, seen) for other in called)


def _node_of(function: Any) -> str:
    folders = PurePath(inspect.getfile(function)).parts
    if "custom_nodes" in folders[:-1]:
        return f"A node of {folders[folders.index('custom_nodes') + 1]}"
    return f"Another node ({function.__qualname__})"


class SparseAttention:
    """Model Sparse Attention, which from some step on computes H3's attention where no other node sees it.

    FastH3 is trained for that sparsity, so no message advises bypassing it.
    """

    hint = f"Model Sparse Attention has taken over this model's attention. {_SPARSE_FIX}"

    def __init__(self, patcher: Any, family: Family) -> None:
        self._callbacks = patcher.get_callbacks(CallbacksMP.ON_PREPARE_STATE, _SPARSE)
        self._family = family

    @property
    def present(self) -> bool:
        return bool(self._callbacks) and isinstance(self._family, MiniMaxH3)

    def check(self, first_level: float) -> None:
        """Refuses it if it would leave no step to steer. Its settings are in its callback's closure."""
        if not (self._callbacks and isinstance(self._family, MiniMaxH3)):
            return
        text = self._family.clip.positive["cross_attn"].shape[1]
        rows = text + len(self._family.soundtrack.tokens) + self._family.video_rows
        for callback in filter(inspect.isfunction, self._callbacks):
            for patch in inspect.getclosurevars(callback).nonlocals.values():
                if getattr(patch, "sigma_start", 0) >= first_level and rows >= getattr(
                    patch, "min_tokens", 0
                ):
                    raise TSGError(
                        "Model Sparse Attention takes over this model's attention from the first step, so "
                        f"nothing could be steered. {_SPARSE_FIX}"
                    )

    @staticmethod
    def warning(steered: int, steps: int) -> str:
        return (
            f"Model Sparse Attention took over after {steered} of {steps} steps, and the rest were not "
            "steered. If the timing slips, raise its start_percent"
        )


def cache_answered(options: Options) -> bool:
    """Whether EasyCache gave the latest pass's result, so that no layer ran."""
    cache = options["transformer_options"].get("easycache")
    # LazyCache answers before any pass begins, and never lowers this flag again.
    return cache is not None and cache.name == "EasyCache" and bool(cache.skip_current_step)


def expire_cache(options: Options) -> None:
    """Makes EasyCache or LazyCache compute the next step, since what it holds had another bias.

    Its own `reset` zeroes its estimate of change, after which it would skip every remaining step.
    """
    cache = options["transformer_options"].get("easycache")
    if cache is not None and cache.has_relative_transformation_rate():
        cache.cumulative_change_rate = math.inf


def compiled_whole(options: Options) -> bool:
    """Whether torch.compile may not leave the steered attention out of its graph."""
    return bool(options.get("torch_compile_kwargs", {}).get("fullgraph"))


def largest_cfg(guider: Any) -> float:
    """Of the video. Guiders keep it under several names, and some keep a list with a value for each step."""
    by_stream = getattr(guider, "parameters", None)  # ComfyUI-LTXVideo's Multimodal Guider
    owner = by_stream.get("VIDEO", guider) if isinstance(by_stream, dict) else guider
    names = ("video_cfg", "cfg_list", "cfg_scale", "cfg1", "cfg")
    found = next((value for name in names if (value := getattr(owner, name, None))), 1.0)
    return float(max(found) if isinstance(found, list | tuple) else found)
