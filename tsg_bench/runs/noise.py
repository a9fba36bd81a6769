"""Saves a case's noise once and replays it for every arm (appendix E.1)."""

import hashlib
from pathlib import Path

import safetensors
import safetensors.torch

from tsg_core.errors import TSGError
from tsg_core.files import write_whole
from tsg_core.pipelines.generation import Noise


def noise_hash(noise: Noise) -> str:
    """Covers the dtype, shape and bytes of the latents and of the generator's state."""
    digest = hashlib.sha256()
    for tensor in (noise.latents, noise.generator_state):
        digest.update(f"{tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()


def save_noise(path: Path, noise: Noise) -> None:
    write_whole(path, safetensors.torch.save(vars(noise), {"sha256": noise_hash(noise)}))


def load_noise(path: Path) -> Noise:
    try:
        with safetensors.safe_open(path, "pt") as file:
            noise = Noise(*(file.get_tensor(name).clone() for name in ("latents", "generator_state")))
            intact = (file.metadata() or {}).get("sha256") == noise_hash(noise)
    except safetensors.SafetensorError:
        intact = False
    if not intact:
        raise TSGError(f"{path} fails its SHA-256 check. Delete it, and it is drawn again from the seed.")
    return noise
