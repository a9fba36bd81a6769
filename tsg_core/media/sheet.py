"""A picture made of rows that share one time axis: text, a ruler, film strips and lanes."""

import math
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

import numpy as np
from PIL import Image, ImageDraw

from ..logic.windows import Window
from .fonts import draw_text, shorten, text_width, wrap

BACKGROUND = "#1d1f24"
TRACK = "#2a2d34"
INK = "#e8e9ec"
MUTED = "#9aa0ab"
# Present and absent differ in lightness as well as hue, and a failure is also crossed out.
PRESENT = "#4fb3f6"
ABSENT = "#555b68"
UNCLEAR = "#e3b341"
GOOD = "#5fd38d"
BAD = "#ff6161"

_MARGIN = 24
_GUTTER = 190
_SIZE = 16
_LANE = 24
_LABEL_COLOURS = {True: PRESENT, False: ABSENT, None: UNCLEAR}
_MAX_WINDOW_ROWS = 8


class Sheet:
    """Each call adds a row below the last. Frames have equal cells, with their times in the middle."""

    def __init__(
        self, frames: int, seconds: float | Fraction, width: int = 1600, times: Sequence[float] = ()
    ) -> None:
        """`times` places the ruler's marks among frames that are not evenly spaced."""
        self._times = times or [float(seconds) * frame / max(frames - 1, 1) for frame in range(frames)]
        self._stride = math.ceil(frames / 32)
        self._frames = frames
        self._seconds = float(seconds)
        self._width = width
        self._cell = (width - _GUTTER - 2 * _MARGIN) / frames
        self._rows: list[Image.Image] = []

    def image(self) -> Image.Image:
        sheet = Image.new("RGB", (self._width, sum(r.height for r in self._rows) + 2 * _MARGIN), BACKGROUND)
        top = _MARGIN
        for row in self._rows:
            sheet.paste(row, (0, top))
            top += row.height
        return sheet

    def gap(self, height: int = 12) -> None:
        self._row(height)

    def text(self, words: str, size: int = _SIZE + 2, colour: str = INK) -> None:
        for line in wrap(words, size, self._width - 2 * _MARGIN):
            draw_text(self._row(round(size * 1.5)), _MARGIN, size * 0.75, line, size, colour)

    def ruler(self) -> None:
        draw = self._row(32)
        start, end = self._x(0.5), self._x(self._frames - 0.5)
        draw.line((start, 27, end, 27), fill=MUTED)
        step = _round_step(self._seconds / 12)
        for tick in range(math.floor(self._seconds / step + 1e-9) + 1):
            x = self._x(0.5 + float(np.interp(tick * step, self._times, range(self._frames))))
            draw.line((x, 21, x, 27), fill=MUTED)
            draw_text(draw, x, 10, f"{tick * step:g} s", _SIZE - 2, MUTED, align=0.5)

    def shown(self, marked: Collection[int] = ()) -> list[int]:
        """The frames of a film strip. Of too many, one stands for several: a marked one, if there is any."""
        groups = (
            range(self._frames)[first : first + self._stride]
            for first in range(0, self._frames, self._stride)
        )
        return [
            next((frame for frame in group if frame in marked), group[len(group) // 2]) for group in groups
        ]

    def film_strip(
        self,
        images: Sequence[Image.Image] | Mapping[int, Image.Image],
        label: str = "",
        marked: Collection[int] = (),
        rows: int = 1,
    ) -> None:
        """An image for each frame that is `shown`. In two staggered rows they are twice as large."""
        stride, shown = self._stride, self.shown(marked)
        first = images[shown[0]]
        span = min(self._cell * stride * rows, self._cell * stride + 2 * _MARGIN, 240) - 4
        scale = min(span / first.width, 160 / first.height)
        width, height = (max(1, round(side * scale)) for side in first.size)
        draw = self._row(rows * (height + 4), label)
        for count, frame in enumerate(shown):
            left = min(round(self._x((count + 0.5) * stride) - width / 2), self._width - width - 2)
            top = count % rows * (height + 4) + 2
            self._rows[-1].paste(images[frame].resize((width, height), Image.Resampling.LANCZOS), (left, top))
            if frame in marked:
                draw.rectangle((left, top, left + width - 1, top + height - 1), outline=BAD, width=3)

    def windows(self, label: str, windows: Sequence[Window]) -> None:
        """Filled bars are required throughout; outlined ones somewhere inside. Overlaps get more rows."""
        for index, row in enumerate(_packed(windows)):
            draw = self._row(_LANE, "" if index else label, MUTED)
            for window in row:
                left, right = self._span(window.first, window.last)
                colour, solid = _LABEL_COLOURS[window.present], window.kind == "throughout"
                draw.rounded_rectangle((left, 2, right, _LANE - 3), 5, colour if solid else TRACK, colour, 2)
                if right - left > 30:
                    caption = shorten(_caption(window), _SIZE - 3, right - left - 6)
                    ink = BACKGROUND if solid and window.present else INK
                    draw_text(draw, (left + right) / 2, _LANE / 2 - 1, caption, _SIZE - 3, ink, align=0.5)

    def labels(self, label: str, labels: Sequence[bool | None], marked: Collection[int] = ()) -> None:
        draw = self._row(_LANE + 8, label)
        for frame, value in enumerate(labels):
            left, right = self._span(frame, frame)
            self._swatch(draw, (left, 2, right, _LANE + 5), value, frame in marked)

    def curve(self, label: str, values: Sequence[float], windows: Sequence[Window] = ()) -> None:
        """A value from 0 to 1 for each frame, under its windows."""
        self.windows("", windows)
        draw = self._row(64, label)
        draw.rectangle((self._x(0), 2, self._x(self._frames), 61), fill=TRACK)
        points = [(self._x(i + 0.5), 58 - 52 * min(1.0, max(0.0, value))) for i, value in enumerate(values)]
        draw.line(points, fill=PRESENT, width=3, joint="curve")

    def legend(self) -> None:
        draw, x = self._row(_LANE), self._x(0)
        keys = (("present", True), ("absent", False), ("unclear", None), ("breaks the spec", False))
        for index, (word, value) in enumerate(keys):
            self._swatch(draw, (x, 2, x + 30, _LANE - 3), value, index == len(keys) - 1)
            draw_text(draw, x + 38, _LANE / 2, word, _SIZE - 2, MUTED)
            x += 62 + text_width(word, _SIZE - 2)

    def _swatch(
        self, draw: ImageDraw.ImageDraw, box: tuple[float, int, float, int], value: bool | None, marked: bool
    ) -> None:
        left, top, right, bottom = box
        draw.rectangle(box, _LABEL_COLOURS[value], BAD if marked else None, 3)
        sign = "?" if value is None else "×" if marked else ""
        if right - left > 14:
            ink = INK if value is False else BACKGROUND
            draw_text(draw, (left + right) / 2, (top + bottom) / 2, sign, _SIZE, ink, align=0.5)

    def _x(self, cells: float) -> float:
        return _MARGIN + _GUTTER + cells * self._cell

    def _span(self, first: int, last: int) -> tuple[float, float]:
        inset = min(1.5, self._cell / 8)
        return self._x(first) + inset, self._x(last + 1) - inset

    def _row(self, height: int, label: str = "", colour: str = INK) -> ImageDraw.ImageDraw:
        self._rows.append(Image.new("RGB", (self._width, height), BACKGROUND))
        draw = ImageDraw.Draw(self._rows[-1])
        draw_text(draw, _MARGIN, height / 2, shorten(label, _SIZE, _GUTTER - 10), _SIZE, colour)
        return draw


def _round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, ... times a power of ten that reaches `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _packed(windows: Sequence[Window]) -> list[list[Window]]:
    rows: list[list[Window]] = []
    for window in sorted(windows, key=lambda window: (window.first, window.branch or 0)):
        free = next((row for row in rows if row[-1].last < window.first), None)
        if free is not None:
            free.append(window)
        elif len(rows) < _MAX_WINDOW_ROWS:
            rows.append([window])
    return rows


def _caption(window: Window) -> str:
    how = {"throughout": "", "sometime": " sometime", "hold": " for a while"}[window.kind]
    option = "" if window.branch is None else f"option {window.branch + 1}: "
    return f"{option}{'present' if window.present else 'absent'}{how}"
