"""Graphs that TSG would steer wrongly, or not at all. Each is refused before sampling starts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from ....tsg_core.errors import TSGError
from ....tsg_core.models import TimedSpec
from ..models.family import Options
from .text import KEY, BoundPrompt

_WRITE_ONE_PROMPT = "Put the whole prompt into one TSG Text Encode, and time its parts with the spec."
_BLOCK_CACHES = {"teacache": "TeaCache", "magcache": "MagCache"}


def bound_prompt(conds: Mapping[str, list[Options]]) -> BoundPrompt:
    """The spec of the positive conditioning, if the tokens are still where TSG Text Encode found them."""
    positive = conds.get("positive") or []
    if not any(KEY in entry for entry in positive):
        if any(KEY in entry for entry in conds.get("negative") or []):
            raise TSGError("The spec is on the negative conditioning. Connect TSG Text Encode to positive.")
        raise TSGError(
            "The positive conditioning has no spec. Encode the prompt with TSG Text Encode in place of "
            "CLIP Text Encode, and do not pass it through Conditioning (Concat) or (Average), which drop it."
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


def check_cfg(conds: Mapping[str, Any], cfg: float, direct: bool) -> None:
    """Eq. 1 makes TSG as strong as CFG's own term, so there must be one, and it must not be zero."""
    if cfg == 0:
        raise TSGError("At cfg 0 the prompt has no effect, and so neither has TSG. Set cfg to 1 or more.")
    if direct:
        return
    if not conds.get("negative"):
        raise TSGError(
            "The mode cfg+tsg needs a negative prompt even at cfg 1, and this guider has none. "
            "Use TSG Guider or CFG Guider, or set the mode to direct."
        )
    if "middle" in conds:
        raise TSGError(
            "The mode cfg+tsg has no single CFG term to match under Dual CFG Guider. "
            "Use TSG Guider or CFG Guider, or set the mode to direct."
        )
    prompt = conds["positive"][0]["cross_attn"]
    if all(torch.equal(entry["cross_attn"].to(prompt), prompt) for entry in conds["negative"]):
        raise TSGError(
            "The negative prompt is the same as the positive. TSG takes its strength from their difference, "
            "even at cfg 1, so it would do nothing. Use another or an empty negative prompt, or set the mode "
            "to direct."
        )


def check_length(spec: TimedSpec, video_length: int) -> None:
    if spec.length != video_length:
        raise TSGError(
            f"The spec is timed for {spec.length} frames, but the latent being sampled makes {video_length}, "
            f"so its events would fall at the wrong times. Set length to {video_length} on Temporal Spec, or "
            "give it and the latent the same length (one more than a multiple of 4)."
        )


def check_model_options(model_options: Options, latent_frames: int) -> None:
    handler = model_options.get("context_handler")
    if handler is not None and getattr(handler, "context_length", 0) < latent_frames:
        raise TSGError(
            "Context windows cut the clip into pieces, and TSG must see all of its frames at once. "
            "Bypass the Context Windows node, or make the clip no longer than one window."
        )
    if "multigpu_clones" in model_options:
        raise TSGError("TSG cannot steer a model that is split over several GPUs. Bypass the MultiGPU node.")
    names = " ".join(map(str, model_options.get("transformer_options", {}))).lower()
    for key, cache in _BLOCK_CACHES.items():
        if key in names:
            raise TSGError(
                f"{cache} skips blocks by counting passes, so TSG's passes would be skipped or mixed up. "
                "Use ComfyUI's EasyCache in its place."
            )
