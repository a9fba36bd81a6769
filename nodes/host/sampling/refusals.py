"""Graphs that TSG would steer wrongly, or not at all. Each is refused before sampling starts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from comfy.context_windows import IndexListContextHandler
from comfy_execution.progress import get_progress_state
from comfy_execution.utils import get_executing_context

from ....tsg_core.errors import TSGError
from ....tsg_core.steering.settings import Settings
from ....tsg_core.steering.step import require_contrast
from ..models.context_windows import HANDLER
from ..models.family import Family, Options
from .text import KEY, BoundPrompt

_TIME = 2  # a video latent's dimension
_WRITE_ONE_PROMPT = "Put the whole prompt into one TSG Text Encode, and time its parts with the spec."
_NO_TILES = "Use an ordinary sampler with ComfyUI's Context Windows node, or TSG Long Video."
# Parts of the names of the options that these packs set.
_BLOCK_CACHES = {
    "rel_l1_thresh": "TeaCache",
    "teacache": "TeaCache",
    "magcache": "MagCache",
    "mag_ratios": "MagCache",
}


def bound_prompt(conds: Mapping[str, list[Options]]) -> BoundPrompt:
    """The spec of the positive conditioning, if the tokens are still where TSG Text Encode found them."""
    positive = conds.get("positive") or []
    if not any(KEY in entry for entry in positive):
        if any(KEY in entry for entry in conds.get("negative") or []):
            raise TSGError("The spec is on the negative conditioning. Connect TSG Text Encode to positive.")
        raise TSGError(
            "The positive conditioning has no spec. Encode the prompt with TSG Text Encode in place of "
            "CLIP Text Encode, or put TSG Attach Spec on the clip of the node that encodes it. Do not pass "
            "it through Conditioning (Concat) or (Average), which drop the spec."
        )
    if len(positive) > 1:
        raise TSGError(
            f"The positive conditioning is combined from {len(positive)} parts, as by Conditioning "
            f"(Combine), and TSG can steer only one. {_WRITE_ONE_PROMPT}"
        )
    (entry,) = positive
    if "area" in entry or entry.get("start_percent", 0) > 0 or entry.get("end_percent", 1) < 1:
        raise TSGError(
            "The positive conditioning is limited to an area or a range of timesteps, and TSG needs all of "
            "the video on every guided step. Remove the Set Area or Set Timestep Range node."
        )
    bound: BoundPrompt = entry[KEY]
    if any(other.get(KEY, bound) is not bound for other in conds.get("negative") or []) and any(
        bound.spec.spec.concept(name).sentence for name in bound.binding.tokens
    ):
        raise TSGError(
            "The spec is on the negative conditioning too, so its timed sentences were added to the negative "
            "prompt. Encode that with CLIP Text Encode, straight from the loader's clip."
        )
    embedding, original = entry["cross_attn"], bound.embeddings[0]
    if embedding.shape[1] != original.shape[1]:
        raise TSGError(
            "The positive conditioning was concatenated with another, as by Conditioning (Concat), so the "
            f"spec no longer describes its tokens. {_WRITE_ONE_PROMPT}"
        )
    if embedding is not original and not torch.equal(embedding.to(original), original):
        raise TSGError(
            "The positive conditioning was changed after TSG Text Encode, as by Conditioning (Average) or "
            f"Zero Out, so its tokens no longer stand for the spec's words. {_WRITE_ONE_PROMPT}"
        )
    return bound


def check_sampling(guider: Any, family: type[Family], shape: Sequence[int], settings: Settings) -> None:
    """`shape` is that of the video's latent."""
    _check_tiles(family, shape)
    _check_windows(guider.model_options, family, shape, settings)
    _check_model_options(guider.model_options)
    _check_cfg(guider.conds, guider.cfg, settings)


def _check_cfg(conds: Mapping[str, Any], cfg: float | list[float], settings: Settings) -> None:
    if cfg == 0:
        raise TSGError("At cfg 0 the prompt has no effect, and so neither has TSG. Set cfg to 1 or more.")
    if settings.paired and "middle" in conds:
        raise TSGError(
            "The mode cfg+tsg has no single CFG term to match under Dual CFG Guider. "
            "Use TSG Guider or CFG Guider, or set the mode to planned or direct."
        )
    prompt, negative = conds["positive"][0]["cross_attn"], conds.get("negative") or []
    same = all(torch.equal(entry["cross_attn"].to(prompt), prompt) for entry in negative)
    require_contrast(settings, bool(negative), same)


def _check_tiles(family: type[Family], shape: Sequence[int]) -> None:
    """A looping sampler samples each tile as a clip of its own, and only its node's inputs show that."""
    context, graph = get_executing_context(), get_progress_state().dynprompt
    node = graph.get_node(context.node_id) if context and graph.has_node(context.node_id) else {}
    if (tile := node.get("inputs", {}).get("temporal_tile_size")) is None:
        return
    if not isinstance(tile, int) or shape[_TIME] >= tile // family.model.strides[0]:
        raise TSGError(
            f"{node['class_type']} makes the video in tiles and does not say when each starts, so every tile "
            f"would replay the spec from 0 s. {_NO_TILES} Or type a temporal_tile_size that is at least 16 "
            "frames longer than the video."
        )


def check_whole_clip(sampled: Sequence[int], latent: Sequence[int]) -> None:
    if len(sampled) == len(latent) and sampled[_TIME] != latent[_TIME]:
        raise TSGError(
            f"The sampler gives the model {sampled[_TIME]} of the latent's {latent[_TIME]} frames at a time, "
            f"and does not say which. {_NO_TILES}"
        )


def check_frame_rate(family: Family, settings: Settings) -> None:
    frames = sum(frame is not None for frame in family.timeline)
    if frames != family.grid.frames and not settings.planned:
        raise TSGError(
            f"This latent has {frames} frames where the spec has {family.grid.frames}, as after a temporal "
            f"upscale, and the mode {settings.mode} must score the spec's own. Set the mode to planned."
        )


def _check_windows(
    model_options: Options, family: type[Family], shape: Sequence[int], settings: Settings
) -> None:
    if (handler := model_options.get(HANDLER)) is None:
        return
    if not isinstance(handler, IndexListContextHandler):
        raise TSGError(
            f"TSG cannot tell which frames another pack's context windows ({type(handler).__name__}) show "
            "the model. Use ComfyUI's own Context Windows node."
        )
    if handler.dim >= len(shape) or shape[handler.dim] <= handler.context_length:
        return
    if not family.takes_windows:
        raise TSGError(
            f"TSG cannot steer {family.model.title} in context windows. Bypass the Context Windows node, and "
            "make a long video with TSG Long Video."
        )
    if handler.dim != _TIME:
        raise TSGError(f"These context windows do not run along time. Set dim to {_TIME} on their node.")
    if not settings.planned:
        raise TSGError(
            f"Context windows show the model a piece of the video at a time, and the mode {settings.mode} "
            "must score all of its frames at once. Set the mode to planned."
        )


def _check_model_options(model_options: Options) -> None:
    if "multigpu_clones" in model_options:
        raise TSGError("TSG cannot steer a model that is split over several GPUs. Bypass the MultiGPU node.")
    names = " ".join(map(str, model_options.get("transformer_options", {}))).lower()
    for key, cache in _BLOCK_CACHES.items():
        if key in names:
            raise TSGError(
                f"{cache} skips blocks by counting passes, so TSG's passes would be skipped or mixed up. "
                "Use ComfyUI's EasyCache in its place."
            )
