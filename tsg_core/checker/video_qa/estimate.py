"""Estimates a model's profile from clips and their reversals."""

from collections.abc import Iterable
from pathlib import Path

import torch

from ...errors import TSGError
from ...media.clip import Clip
from ..vlm import VLM
from .fingerprint import fingerprint, require_layers
from .profile import PROBE, Profile
from .viewing import Viewing


def estimate_profile(vlm: VLM, clips: Iterable[Clip], question: str = PROBE) -> Profile:
    """The mean of |tau_l| / |h_l(video)|, where tau_l = h_l(video) - h_l(reversed video)."""
    model = require_layers(vlm)
    if not question.strip():
        raise TSGError(f"The question is empty. Ask one about time, such as: {PROBE}")
    ratios = {}
    for clip in clips:
        if clip.digest not in ratios:
            viewing = Viewing(model, clip, [question])
            forward, backward = viewing.states(question), viewing.states(question, reverse=True)
            ratios[clip.digest] = ((forward - backward).norm(dim=-1) / forward.norm(dim=-1)).cpu()
    if not ratios:
        raise TSGError("A profile needs clips, and there are none. Give five or more in which things change.")
    mean = torch.stack(list(ratios.values())).mean(0)
    if not mean.isfinite().all():
        raise TSGError(f"The states of {model.name} are NaN or infinite. Run it in bfloat16 or on the CPU.")
    if not mean.any():
        raise TSGError("These clips are the same forward and reversed. Give clips in which things change.")
    return Profile(
        _public_name(model.name), fingerprint(model), tuple(mean.tolist()), question, tuple(ratios)
    )


def _public_name(name: str) -> str:
    """Profiles are shared, so a folder is named without the path to it."""
    folder = Path(name).resolve()
    if not folder.is_dir():
        return name
    # The hub's cache keeps a model in models--owner--name/snapshots/revision.
    return folder.parents[1].name if folder.parent.name == "snapshots" else folder.name
