"""Reads the picture that a clip starts from, and fits it to the clip."""

import math
from pathlib import Path

from PIL import Image, ImageOps

from ..errors import TSGError
from ..media.clip import flatten
from .presets import Preset


def read_image(path: Path) -> Image.Image:
    """Upright and in RGB, as a viewer shows it."""
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened) or opened.copy()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise TSGError(f"Cannot read the image {path} ({error}). Give a PNG, JPEG or WebP file.") from error
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        image = image.convert("I").point(lambda value: value / 257)
    return flatten(image)


def size_like(image: Image.Image, preset: Preset) -> tuple[int, int]:
    """A width and a height with the image's shape and the preset's area."""
    scale = math.sqrt(preset.width * preset.height / (image.width * image.height)) / preset.size_multiple
    width, height = (max(round(side * scale), 1) * preset.size_multiple for side in image.size)
    return width, height


def fit(image: Image.Image, preset: Preset) -> Image.Image:
    """Cropped about its centre, where the pipeline would stretch it."""
    return ImageOps.fit(image, (preset.width, preset.height), Image.Resampling.LANCZOS)
