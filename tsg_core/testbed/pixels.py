"""The pixel rule: a frame shows the colours of the legal frame nearest to it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import TSGError
from .world import COLOURS, SIZE, STATES, legal_frames

CLEAN_RMS = 0.25


def label_clips(clips: Tensor) -> dict[str, Tensor]:
    """For each colour, whether each frame of [clips, 3, frames, 8, 8] shows it: bool [clips, frames]."""
    nearest = _nearest(_frames(clips))
    return {colour: torch.tensor([colour in state for state in STATES])[nearest] for colour in COLOURS}


def clips_are_clean(clips: Tensor) -> Tensor:
    """Whether every quadrant of every frame is within CLEAN_RMS of its legal frame: bool [clips]."""
    frames = _frames(clips)
    squares = (frames - legal_frames()[_nearest(frames)]).square().mean(2)
    quadrants = torch.nn.functional.avg_pool2d(squares, SIZE // 2)
    return quadrants.flatten(1).amax(1) <= CLEAN_RMS**2


def label_frames(frames: Any) -> dict[str, list[bool]]:
    """`label_clips` for a decoded video of any size: [frames, height, width, RGB], uint8 or in [0, 1]."""
    return {colour: labels[0].tolist() for colour, labels in label_clips(shrink(frames)).items()}


def frames_are_clean(frames: Any) -> bool:
    """`clips_are_clean` for a decoded video of any size."""
    return bool(clips_are_clean(shrink(frames)))


def shrink(frames: Any) -> Tensor:
    """A decoded video as one clip, [1, 3, frames, 8, 8]. Averaging each cell removes a codec's noise."""
    video = frames if isinstance(frames, Tensor) else torch.from_numpy(np.array(frames))
    if video.ndim != 4 or video.shape[-1] not in (3, 4) or video.numel() == 0:
        raise TSGError(f"The pixel rule needs [frames, height, width, RGB], not {list(video.shape)}.")
    white = 255 if video.dtype == torch.uint8 else 1
    cells = [torch.nn.functional.adaptive_avg_pool2d(f[..., :3].movedim(-1, 0).float(), SIZE) for f in video]
    return torch.stack(cells, 1)[None] * (2 / white) - 1


def _frames(clips: Tensor) -> Tensor:
    """[clips, frames, 3, 8, 8], limited to what a screen can show."""
    return clips.detach().to("cpu", torch.float32).clamp(-1, 1).transpose(1, 2)


def _nearest(frames: Tensor) -> Tensor:
    # All legal frames have the same norm, so the nearest has the largest inner product.
    return (frames.flatten(2) @ legal_frames().flatten(1).T).argmax(-1)
