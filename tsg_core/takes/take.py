"""A picture with its sound."""

import math
from dataclasses import dataclass
from typing import TypedDict

import torch
from torch import Tensor

from ..media.clip import Footage, footage_of
from ..media.sound import Audio, sound_of


class Waveform(TypedDict):
    """As ComfyUI's AUDIO."""

    waveform: Tensor  # [1, channels, samples]
    sample_rate: int


@dataclass(frozen=True, eq=False)
class Take:
    images: Tensor  # [frames, height, width, channels]
    audio: Waveform | None = None

    @property
    def sound(self) -> Audio | None:
        """For the checker."""
        return sound_of(self.audio["waveform"][0], self.audio["sample_rate"]) if self.audio else None

    def footage(self, fps: float) -> Footage:
        return footage_of(self.images, fps, sound=self.sound)


def padded(waveform: Tensor, samples: int) -> Tensor:
    """Cut or filled with silence. A model's sound is a little longer or shorter than its picture."""
    return torch.nn.functional.pad(waveform, (0, samples - waveform.shape[-1]))


def converted(audio: Waveform, rate: int, channels: int) -> Tensor:
    waveform = audio["waveform"].float().cpu()
    if waveform.shape[1] != channels:
        waveform = waveform.mean(1, keepdim=True).expand(-1, channels, -1)
    if audio["sample_rate"] == rate:
        return waveform
    from scipy.signal import resample_poly

    common = math.gcd(rate, audio["sample_rate"])
    return torch.from_numpy(
        resample_poly(waveform.numpy(), rate // common, audio["sample_rate"] // common, axis=-1)
    ).float()


def resized(images: Tensor, height: int, width: int) -> Tensor:
    if images.shape[1:3] == (height, width):
        return images
    frames = images.movedim(-1, 1).float()
    scaled = torch.nn.functional.interpolate(frames, (height, width), mode="bilinear", antialias=True)
    return scaled.movedim(1, -1)
