"""Ties a profile to a model's weights, wherever they are stored and whichever dtype they run in."""

import hashlib

from ...errors import TSGError
from ..transformers_vlm import TransformersVLM
from ..vlm import VLM
from .profile import HOW_TO_MAKE, Profile

_SAMPLE = 4096


def require_layers(vlm: VLM) -> TransformersVLM:
    if not isinstance(vlm, TransformersVLM):
        raise TSGError(
            f"Temporal Activation Injection reads a model's layers, which {vlm.name} does not expose. "
            "Load the model by name in TSG Load VLM, not through clip."
        )
    return vlm


def fingerprint(vlm: TransformersVLM) -> str:
    """A hash of the signs of some weights in each decoder matrix. Rounding keeps them; training does not."""
    matrices = (weight for weight in vlm.decoder_layers.parameters() if weight.ndim > 1)
    signs = sorted(bytes(weight.flatten()[:_SAMPLE].signbit().tolist()) for weight in matrices)
    return hashlib.sha256(b"".join(signs)).hexdigest()[:32]


def require_match(profile: Profile, vlm: TransformersVLM) -> None:
    if len(profile.divergence) != len(vlm.decoder_layers) or profile.fingerprint != fingerprint(vlm):
        raise TSGError(
            f"This profile was made for another model, {profile.model}, whose weights are not those of "
            f"{vlm.name}. Each model needs its own. {HOW_TO_MAKE}"
        )
