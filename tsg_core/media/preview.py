"""A take in small, for the timeline: a video to play, a filmstrip and a waveform."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from .clip import Footage
from .sound import RATE, Samples, windows
from .write import write_video

_SIDE = 384
_MOST_FRAMES = 2400  # a longer video is played with fewer frames a second
_TILES, _TILE_HEIGHT = 96, 72
_PEAKS = 600


def write_preview(footage: Footage, video: Path, strip: Path) -> dict[str, Any]:
    """Returns what is needed to draw them."""
    step = -(-footage.length // _MOST_FRAMES)
    frames = [
        ImageOps.contain(frame, (_SIDE, _SIDE)) for frame in footage.decode(range(0, footage.length, step))
    ]
    seconds = float(footage.length / footage.rate)
    sound = _samples(footage, seconds)
    write_video(video, frames, footage.rate / step, sound=sound)
    places = np.linspace(0, len(frames) - 1, min(_TILES, len(frames))).round().astype(int)
    width = max(round(_TILE_HEIGHT * frames[0].width / frames[0].height), 1)
    sheet = Image.new("RGB", (width, _TILE_HEIGHT * len(places)))
    for row, place in enumerate(places):
        sheet.paste(frames[place].resize((width, _TILE_HEIGHT)), (0, row * _TILE_HEIGHT))
    sheet.save(strip, quality=80)
    pieces = np.array_split(np.abs(sound), _PEAKS) if sound is not None else []
    peaks = np.array([piece.max(initial=0) for piece in pieces])
    return {
        "seconds": float(footage.seconds),
        "tiles": len(places),
        "aspect": width / _TILE_HEIGHT,
        "peaks": (100 * peaks / peaks.max(initial=0.05)).round().astype(int).tolist(),
    }


def _samples(footage: Footage, seconds: float) -> Samples | None:
    if not footage.sound:
        return None
    _, sound = next(windows(footage.sound, seconds, whole := int(seconds) + 1, whole))
    return np.pad(sound, (0, round(seconds * RATE) - len(sound)))
