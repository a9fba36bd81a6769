"""Samples a video file. One pass finds when each frame is shown; a second decodes only the sampled ones."""

import contextlib
import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

from ..errors import TSGError
from .clip import SAMPLES, Clip, duration, flatten, require_sampling, sample_indices
from .decoders import Damaged, Timing, open_decoder


def read_clip(
    source: str | Path | BinaryIO,
    samples: int = SAMPLES,
    *,
    fps: float | Fraction | None = None,
    trim: tuple[float, float] = (0, 0),
    symmetric: bool = False,
) -> Clip:
    """Sample an mp4, webm, mov, gif, animated webp or anything else that FFmpeg decodes.

    `fps` replaces the file's own timing. `trim` is a start and a duration in seconds; 0 means to the end.
    """
    name = Path(source).name.encode(errors="replace").decode() if isinstance(source, str | Path) else ""
    try:
        with _opened(source) as file, open_decoder(file) as decoder:
            first, timing = _trimmed(decoder.timing(), *trim)
            length = len(timing.times)
            require_sampling(length, samples, name)
            seconds, indices = _choose(timing, samples, fps, symmetric)
            distinct = sorted(set(indices))
            decoded = map(flatten, decoder.frames([first + index for index in distinct]))
            images = dict(zip(distinct, decoded, strict=True))
    except Damaged as error:
        raise TSGError(
            f"Cannot read {name or 'the video'}: {error}. Export or copy it again, as mp4, webm, mov, gif or "
            "animated webp."
        ) from error
    return Clip(tuple(images[index] for index in indices), indices, length, seconds, name)


@contextlib.contextmanager
def _opened(source: str | Path | BinaryIO) -> Iterator[BinaryIO]:
    # FFmpeg is given an open file, never a name, which it might take for an address or a pattern.
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(open(source, "rb")) if isinstance(source, str | Path) else source
        except OSError as error:
            raise TSGError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
        yield file


def _trimmed(timing: Timing, start: float, seconds: float) -> tuple[int, Timing]:
    if not (start or seconds):
        return 0, timing
    slack = min(timing.tick / 2, Fraction(1, 1000))
    first = bisect_left(timing.times, start - slack)
    stop = bisect_left(timing.times, start + seconds - slack) if seconds else len(timing.times)
    times = [time - timing.times[first] for time in timing.times[first:stop]]
    return first, Timing(times, timing.tick, timing.rate)


def _choose(
    timing: Timing, samples: int, fps: float | Fraction | None, symmetric: bool
) -> tuple[Fraction, tuple[int, ...]]:
    """The clip's duration and the frames to decode."""
    times = timing.times
    by_number = sample_indices(len(times), samples, symmetric=symmetric)
    if fps is not None:
        return duration(len(times), fps), by_number
    seconds = times[-1] + timing.linger
    if seconds <= 0:
        raise TSGError("The video does not say how long its frames last. Give its frame rate (--fps).")
    for rate in (timing.rate, (len(times) - 1) / seconds):
        if rate and not timing.linger and _steady(times, rate, timing.tick):
            return duration(len(times), rate), by_number
    # At a variable rate, equal steps in frames are not equal steps in time: take what is on screen.
    shift = min(b - a for a, b in itertools.pairwise(times)) / 2 if symmetric else 0  # to the nearest frame
    moments = (seconds * i / (samples - 1) + shift for i in range(samples))
    return seconds, tuple(bisect_right(times, moment) - 1 for moment in moments)


def _steady(times: Sequence[Fraction], rate: Fraction, tick: Fraction) -> bool:
    """Whether the frames keep to the rate, but for the rounding of their timestamps."""
    slack = min(tick, 1 / rate / 3)
    return all(abs(time - index / rate) <= slack for index, time in enumerate(times))
