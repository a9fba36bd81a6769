"""Tone-maps HDR video (ITU-R BT.2100), which looks grey and pale if it is shown as it is stored."""

import numpy as np
from numpy.typing import NDArray

PQ, HLG = 16, 18  # FFmpeg's numbers for the two transfer functions
_WHITE = 203  # the brightness of white paper, in cd/m2
_KNEE = 0.75  # brighter light is squeezed into what is left
_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)

Light = NDArray[np.floating]


def _pq_light(signal: Light) -> Light:
    power = signal ** (1 / 78.84375)
    light: Light = 10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593018)
    return light


def _hlg_light(signal: Light) -> Light:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    light: Light = 1000 * scene * (scene @ _LUMA)[..., None] ** 0.2
    return light


def tone_map(pixels: NDArray[np.uint16], transfer: int) -> NDArray[np.uint8]:
    """Ordinary RGB bytes from 16-bit [height, width, RGB] with BT.2020's primaries."""
    signal = pixels.astype(np.float32) / 65535
    light = ((_pq_light if transfer == PQ else _hlg_light)(signal) @ _TO_BT709.T).clip(0) / _WHITE
    # Scaling the three channels together keeps the hue.
    peak = light.max(-1, keepdims=True).clip(_KNEE)
    light *= (_KNEE + (1 - _KNEE) * np.tanh((peak - _KNEE) / (1 - _KNEE))) / peak
    shown: NDArray[np.uint8] = np.rint(255 * light ** (1 / 2.2)).astype(np.uint8)
    return shown
