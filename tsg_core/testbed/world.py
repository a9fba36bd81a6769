"""What the tiny models draw: a round light in the middle and a box in each of three corners.

A clip is 13 frames of 8x8 RGB in [-1, 1]. These pixels are the latent: decoding only enlarges them.
"""

import functools
import itertools
from dataclasses import dataclass

import torch
from torch import Tensor

SIZE = 8
FRAMES = 13
TIME_SCALE = 4
PIXEL_SCALE = 32
LENGTH = 1 + TIME_SCALE * (FRAMES - 1)
FPS = 16
SECONDS = (LENGTH - 1) // FPS

LIGHTS = ("red", "green", "blue")
BOXES = ("yellow", "cyan", "magenta")
COLOURS = LIGHTS + BOXES
RGB = {
    "red": (1, 0, 0),
    "green": (0, 1, 0),
    "blue": (0, 0, 1),
    "yellow": (1, 1, 0),
    "cyan": (0, 1, 1),
    "magenta": (1, 0, 1),
}
_LAYOUT = (
    "yyy..ccc",
    "yyy..ccc",
    "yyyooccc",
    "..oooo..",
    "..oooo..",
    "mmmoo...",
    "mmm.....",
    "mmm.....",
)

# Every legal frame, as the set of colours it shows: at most one light, and any of the boxes.
STATES = tuple(
    frozenset(light + boxes)
    for light in [(), *((colour,) for colour in LIGHTS)]
    for count in range(len(BOXES) + 1)
    for boxes in itertools.combinations(BOXES, count)
)


@dataclass(frozen=True)
class Scene:
    caption: str
    states: tuple[frozenset[str], ...]  # one for each frame

    def render(self) -> Tensor:
        """[3, frames, 8, 8]"""
        return legal_frames()[[STATES.index(state) for state in self.states]].transpose(0, 1)


@functools.cache
def legal_frames() -> Tensor:
    """The picture of each of STATES: [states, 3, 8, 8]."""
    frames = torch.zeros(len(STATES), SIZE, SIZE, 3)
    for frame, state in zip(frames, STATES, strict=True):
        for colour in state:
            mark = "o" if colour in LIGHTS else colour[0]
            mask = torch.tensor([[cell == mark for cell in row] for row in _LAYOUT])
            frame[mask] = torch.tensor(RGB[colour], dtype=frame.dtype)
    return frames.permute(0, 3, 1, 2) * 2 - 1


def decode(latents: Tensor, scale: int = PIXEL_SCALE) -> Tensor:
    """[..., 3, n, h, w] to video [..., 4n - 3, h * scale, w * scale, 3] in [0, 1].

    Each video frame repeats the latent frame nearest in time, so both grids agree on when things happen.
    """
    length = 1 + TIME_SCALE * (latents.shape[-3] - 1)
    nearest = (torch.arange(length, device=latents.device) + TIME_SCALE // 2) // TIME_SCALE
    video = (latents.float().clamp(-1, 1)[..., nearest, :, :] + 1) / 2
    return video.repeat_interleave(scale, -2).repeat_interleave(scale, -1).movedim(-4, -1)
