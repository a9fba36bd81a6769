"""Draws text in any script that some font on the machine covers."""

import itertools
import os
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

from PIL import ImageDraw, ImageFont

from ..errors import require

Font = ImageFont.FreeTypeFont


@lru_cache(maxsize=64)
def _font(file: str, size: int) -> Font:
    return ImageFont.truetype(file, size)


@cache
def _installed() -> list[str]:
    """The font files, upright and regular ones first. Matplotlib's own DejaVu Sans leads on every machine."""
    fonts = require("matplotlib.font_manager", "Drawing text")
    entries = sorted(fonts.fontManager.ttflist, key=lambda e: (e.style != "normal", e.weight != 400, e.fname))
    others = (entry.fname for entry in entries if "Last Resort" not in entry.name)  # it draws only boxes
    return list(dict.fromkeys([str(fonts.findfont("DejaVu Sans")), *filter(os.path.isfile, others)]))


def _covers(file: str, character: str) -> bool:
    return bool(
        require("matplotlib.font_manager", "Drawing text").get_font(file).get_char_index(ord(character))
    )


@lru_cache(maxsize=4096)
def _source(character: str) -> tuple[str, str]:
    """The font for a character and what to draw: its code point, if no font has it."""
    if unicodedata.category(character) not in ("Cc", "Cs"):
        for file in _installed():
            if _covers(file, character):
                return file, character
    return _source("a")[0], f"[U+{ord(character):04X}]"


def _runs(text: str, size: int) -> Iterator[tuple[Font, str]]:
    pieces: list[tuple[str, str]] = []
    for character in text:
        # Spaces, joiners and accents stay in their neighbour's font, so that words are shaped whole.
        if character.isspace() or unicodedata.category(character) in ("Mn", "Cf"):
            pieces.append(((pieces or [_source("a")])[-1][0], " " if character.isspace() else character))
        else:
            pieces.append(_source(character))
    for file, run in itertools.groupby(pieces, key=lambda piece: piece[0]):
        yield _font(file, size), "".join(drawn for _, drawn in run)


def text_width(text: str, size: int) -> float:
    return sum(font.getlength(run) for font, run in _runs(text, size))


def draw_text(
    draw: ImageDraw.ImageDraw, x: float, y: float, text: str, size: int, colour: str, align: float = 0
) -> None:
    """One line, centred on y. `align` is 0 if x is its left end, 0.5 its middle and 1 its right end."""
    x -= align * text_width(text, size)
    for font, run in _runs(text, size):
        draw.text((x, y + 0.36 * size), run, fill=colour, font=font, anchor="ls")
        x += font.getlength(run)


def _fitting(text: str, size: int, width: float) -> int:
    """How many characters fit in the width; at least one."""
    widths = itertools.accumulate(_advance(character, size) for character in text)
    return max(1, sum(1 for _ in itertools.takewhile(lambda used: used <= width, widths)))


@lru_cache(maxsize=4096)
def _advance(character: str, size: int) -> float:
    return text_width(character, size)


def shorten(text: str, size: int, width: float) -> str:
    if _fitting(text, size, width) >= len(text):
        return text
    return text[: _fitting(text, size, width - text_width("...", size))] + "..."


def wrap(text: str, size: int, width: float, max_lines: int = 6) -> list[str]:
    """Break at spaces, or anywhere in a script that has none."""
    lines: list[str] = []
    text = " ".join(text.split())
    while len(lines) < max_lines - 1 and (count := _fitting(text, size, width)) < len(text):
        space = text.rfind(" ", count // 2, count + 1)
        end = space if space > 0 else count
        lines.append(text[:end])
        text = text[end:].lstrip()
    return [*lines, shorten(text, size, width)]
