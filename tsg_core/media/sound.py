"""A clip's sound, as a stream of mono samples that starts at its first frame."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import TSGError, require

RATE = 16_000
Samples = NDArray[np.float32]
Audio = Callable[[], Iterator[Samples]]  # each call decodes it again, in pieces


def resampled(frames: Iterable[Any]) -> Iterator[Samples]:
    """From PyAV's audio frames."""
    resampler = require("av", "Reading sound").AudioResampler("flt", "mono", RATE)
    for frame in itertools.chain(frames, [None]):
        yield from (piece.to_ndarray()[0] for piece in resampler.resample(frame))


def sound_of(waveform: Any, rate: int) -> Audio:
    """From a tensor or an array, [channels, samples]."""

    def frames() -> Iterator[Any]:
        av = require("av", "Reading sound")
        for start in range(0, waveform.shape[-1], rate):
            piece = waveform[:, start : start + rate]
            mono = np.asarray(piece.float().cpu() if hasattr(piece, "cpu") else piece, np.float32).mean(0)
            if not np.isfinite(mono).all():
                raise TSGError("The sound holds NaN or infinity. Sample or decode it in a higher precision.")
            frame = av.AudioFrame.from_ndarray(mono[None], format="flt", layout="mono")
            frame.sample_rate = rate
            yield frame

    return lambda: resampled(frames())


def shifted(pieces: Iterable[Samples], seconds: float) -> Iterator[Samples]:
    """Later by so many seconds. If they are negative, its start is dropped."""
    delay = round(seconds * RATE)
    for start in range(0, delay, RATE):
        yield np.zeros(min(RATE, delay - start), np.float32)
    for piece in pieces:
        yield piece[max(-delay, 0) :]
        delay += len(piece)


def windows(sound: Audio, seconds: float, length: int, step: int) -> Iterator[tuple[int, Samples]]:
    """Overlapping stretches of its first `seconds`, each with its start. One is held at a time."""
    held, start, pieces = np.zeros(0, np.float32), 0, sound()
    while True:
        parts, wanted = [held], min(length * RATE, round((seconds - start) * RATE))
        count = len(held)
        while count < wanted and (piece := next(pieces, None)) is not None:
            parts.append(piece)
            count += len(piece)
        held = np.concatenate(parts)
        yield start, held[:wanted]
        if count < wanted or start + length >= seconds:
            return
        held, start = held[step * RATE :], start + step
