"""Draws text in any script that some font on the machine covers."""

import itertools
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from PIL import ImageDraw, ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Pillow finds each by this name in the system's font folders. The first with a character draws it.
_NAMES = (
    *("DejaVuSans", "NotoSans-Regular", "LiberationSans-Regular", "segoeui", "Helvetica", "Arial", "arial"),
    *("NotoSansCJK-Regular", "NotoSansCJKsc-Regular", "NotoSansSC-Regular", "SourceHanSans-Regular"),
    *("msyh", "simsun", "YuGothR", "malgun", "PingFang", "Hiragino Sans GB", "AppleSDGothicNeo"),
    *("wqy-microhei", "wqy-zenhei", "DroidSansFallbackFull", "uming", "ipag", "NanumGothic"),
    *(
        f"NotoSans{script}-Regular"
        for script in ("Arabic", "Hebrew", "Thai", "Devanagari", "Bengali", "Tamil")
    ),
    *("Nirmala", "LeelawUI", "seguisym", "seguiemj", "Arial Unicode", "FreeSerif", "Symbola", "unifont"),
    None,  # Pillow's own, which has Latin letters only
)
_UNASSIGNED = "\U0010fffd"
_PROBE_SIZE = 16


@lru_cache(maxsize=64)
def _font(file: str | None, size: int) -> Font:
    return ImageFont.load_default(size) if file is None else ImageFont.truetype(file, size)


@lru_cache(maxsize=len(_NAMES))
def _installed(file: str | None) -> bool:
    try:
        return bool(_font(file, _PROBE_SIZE))
    except OSError:
        return False


def _covers(file: str | None, character: str) -> bool:
    # Pillow cannot read a font's character map, but a missing character is drawn like an unassigned one.
    try:
        glyph, missing = (_font(file, _PROBE_SIZE).getmask(text) for text in (character, _UNASSIGNED))
    except OSError:
        return False
    return (glyph.size, bytes(glyph)) != (missing.size, bytes(missing))


@lru_cache(maxsize=4096)
def _source(character: str) -> tuple[str | None, str]:
    """The font for a character and what to draw: its code point, if no font has it."""
    if unicodedata.category(character) not in ("Cc", "Cs"):
        for file in _NAMES:
            if _installed(file) and _covers(file, character):
                return file, character
    return _source("a")[0], f"[U+{ord(character):04X}]"


def _runs(text: str, size: int) -> Iterator[tuple[Font, str]]:
    pieces: list[tuple[str | None, str]] = []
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
