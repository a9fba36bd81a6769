"""Clips, tiny models and profiles for questions about a whole clip."""

from functools import cache

import numpy as np
from PIL import Image
from support.vlms import save_tiny_vlm

from tsg_core.checker.video_qa.profile import Profile
from tsg_core.media.clip import sample_frames

KINDS = ("qwen2_5_vl", "qwen3_vl", "smolvlm")
DIVERGENCE = (0.1, 0.4, 0.3, 0.2)


def noise_frames(count=16, seed=0, size=64):
    blocks = np.random.default_rng(seed).integers(0, 256, (count, 4, 4, 3), dtype=np.uint8)
    return [Image.fromarray(block).resize((size, size), Image.Resampling.NEAREST) for block in blocks]


def clip_of(frames):
    return sample_frames(frames, 4, 16)


FRAMES = noise_frames()
CLIP, REVERSED = clip_of(FRAMES), clip_of(FRAMES[::-1])


def save_clip(path, frames):
    """An animated webp, which is lossless."""
    frames[0].save(path, save_all=True, append_images=frames[1:], lossless=True, duration=250)
    return path


def tiny_vlm(kind, tmp_path_factory):
    return _tiny_vlm(kind, tmp_path_factory.getbasetemp() / f"deep_{kind}")


@cache
def _tiny_vlm(kind, folder):
    from tsg_core.checker.transformers_vlm import load_vlm

    return load_vlm(save_tiny_vlm(folder, kind, layers=len(DIVERGENCE)), "cpu")


def profile_for(vlm, divergence=DIVERGENCE):
    """It peaks in layer 1, so that two layers are injected."""
    from tsg_core.checker.video_qa.fingerprint import fingerprint

    return Profile("tiny", fingerprint(vlm), divergence)
