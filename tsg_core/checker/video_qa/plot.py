"""Draws a profile with Pillow, since ComfyUI has no plotting library."""

import math
from pathlib import Path

from PIL import Image, ImageDraw

from ...media.fonts import draw_text, shorten
from ...media.sheet import ABSENT, BACKGROUND, INK, MUTED, PRESENT, TRACK, UNCLEAR
from ...media.write import write_picture
from .profile import Profile

_WIDTH, _HEIGHT = 1200, 560
_LEFT, _TOP, _RIGHT, _BOTTOM = 100, 116, 1170, 480
_TICKS = 4


def draw_profile(profile: Profile) -> Image.Image:
    """A bar for each layer: before the source, the source, and those that are injected."""
    image = Image.new("RGB", (_WIDTH, _HEIGHT), BACKGROUND)
    draw = ImageDraw.Draw(image)
    draw_text(draw, 30, 34, shorten(profile.model, 24, _WIDTH - 60), 24, INK)
    clips = f"{len(profile.clips)} clip{'s' * (len(profile.clips) != 1)}"
    draw_text(draw, 30, 72, f"|h(video) - h(reversed)| / |h(video)|, mean of {clips}", 16, MUTED)
    for left, colour, words in (
        (830, UNCLEAR, f"source, layer {profile.source}"),
        (1050, PRESENT, "injected"),
    ):
        draw.rectangle((left, 65, left + 14, 79), fill=colour)
        draw_text(draw, left + 22, 72, words, 16, INK)
    ceiling = _ceiling(max(profile.divergence))
    for tick in range(_TICKS + 1):
        y = _BOTTOM - (_BOTTOM - _TOP) * tick / _TICKS
        draw.line((_LEFT, y, _RIGHT, y), fill=TRACK)
        draw_text(draw, _LEFT - 10, y, f"{ceiling * tick / _TICKS:g}", 15, MUTED, align=1)
    cell = (_RIGHT - _LEFT) / len(profile.divergence)
    for layer, value in enumerate(profile.divergence):
        colour = ABSENT if layer < profile.source else UNCLEAR if layer == profile.source else PRESENT
        x, top = _LEFT + cell * (layer + 0.5), _BOTTOM - (_BOTTOM - _TOP) * value / ceiling
        draw.rectangle((x - 0.4 * cell, top, x + 0.4 * cell, _BOTTOM), fill=colour)
        if layer % math.ceil(30 / cell) == 0:
            draw_text(draw, x, _BOTTOM + 18, str(layer), 15, MUTED, align=0.5)
    draw_text(draw, (_LEFT + _RIGHT) / 2, _BOTTOM + 50, "decoder layer", 16, MUTED, align=0.5)
    return image


def save_plot(profile: Profile, path: Path) -> None:
    write_picture(path, draw_profile(profile))


def _ceiling(peak: float) -> float:
    """A round number at or above the peak."""
    power = 10.0 ** math.floor(math.log10(max(peak, 1e-30)))
    return next((power * step for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8) if power * step >= peak), power * 10)
