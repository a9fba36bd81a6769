"""What changes from frame to frame, measured on thumbnails and with no model."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..media.clip import Footage

Thumbnails = NDArray[np.uint8]  # [frames, height, width, RGB]

EXTRA = 0.3  # the most frames to look at between the samples, as a share of their number
MAX_FRAMES = 20_000  # their thumbnails take 35 MB
_SIZE = (32, 18)
_PIXELS, _NOTICEABLE = 6, 3  # so many of a thumbnail's pixels must change by so much, of 255
_SLOW = 0.25
_MOST_JOLTS = 4


def thumbnails(footage: Footage) -> Thumbnails:
    small = np.empty((footage.length, *_SIZE[::-1], 3), np.uint8)
    for index, frame in enumerate(footage.decode(range(footage.length))):
        small[index] = np.asarray(frame.resize(_SIZE, Image.Resampling.BOX))
    return small


def difference(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.int16]:
    found: NDArray[np.int16] = np.abs(one.astype(np.int16) - other).max(-1)
    return found


def _strongest(changes: NDArray[np.int16]) -> float:
    return float(np.sort(changes, axis=None)[-_PIXELS:].mean())


def _jolt(small: Thumbnails, index: int) -> NDArray[np.int16]:
    """How much more each pixel changes into this frame than into those beside it."""
    last = len(small) - 1
    before, own, after = (
        difference(small[max(at - 1, 0)], small[min(at, last)]) for at in range(index - 1, index + 2)
    )
    return own - np.maximum(before, after)


def _surprise(small: Thumbnails, a: int, b: int) -> tuple[float, int]:
    """How surely something came and went between two frames, and a frame that shows it.

    A flash comes with one jolt and goes with another, in the same place. What comes slowly makes a frame
    differ from both of the two where they agree. Motion does that too, so it counts for less.
    """
    apart = difference(small[a], small[b])
    novelty = {
        at: _strongest(np.minimum(difference(small[at], small[a]), difference(small[at], small[b])) - apart)
        for at in range(a + 1, b)
    }
    slow = max(novelty, key=novelty.__getitem__)
    jolts = sorted(range(a + 1, b + 1), key=lambda at: -_strongest(_jolt(small, at)))[:_MOST_JOLTS]
    flashes = (
        (_strongest(np.minimum(_jolt(small, comes), _jolt(small, goes))), (comes + goes - 1) // 2)
        for comes, goes in itertools.combinations(sorted(jolts), 2)
    )
    return max((novelty[slow] * _SLOW, slow), *flashes)


def surprises(small: Thumbnails, seen: Sequence[int]) -> list[int]:
    """Between each two frames that were seen, one that shows what neither does. The boldest come first."""
    found = (_surprise(small, a, b) for a, b in itertools.pairwise(seen) if b > a + 1)
    return [index for score, index in sorted(found, reverse=True) if score >= _NOTICEABLE]
