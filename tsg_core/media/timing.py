"""Recovers the frames that went into a file, and their rate, from the times that the file stores.

Savers round those times, and store a run of equal frames as one long frame.
"""

import itertools
import statistics
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

# The rates that video models and cameras make come first, so that they win when several fit.
_USUAL_RATES = (16, 24, 25, 30, 8, 12, 10, 15, 20, 32, 48, 50, 60)
_RATES = tuple(map(Fraction, dict.fromkeys((*_USUAL_RATES, *range(1, 61)))))
# A faster declared rate is only the unit of the timestamps.
_MAX_RATE = 240


@dataclass(frozen=True)
class Timing:
    """A file as `length` frames at a steady rate."""

    starts: Sequence[int | Fraction]  # for each stored picture, the frame at which it comes on screen
    length: int
    rate: Fraction
    doubt: str = ""  # other rates that the file could have, in words

    def stored(self, frame: int) -> int:
        """The picture that is on screen in a frame."""
        return bisect_right(self.starts, frame) - 1

    @property
    def is_resampled(self) -> bool:
        return any(start != int(start) for start in self.starts)


def _repeats(delays: Sequence[int], rate: Fraction, tick: int) -> list[int] | None:
    """How many frames each delay stands for, if some saver would write these delays at this rate."""
    exact = 1000 / rate
    # ComfyUI cuts a frame's milliseconds off and Video Helper Suite rounds them. Pillow adds them up over
    # equal frames, and for a GIF cuts the sum down to hundredths, unless it was given those.
    for step in filter(None, (int(exact), round(exact), int(exact) // tick * tick)):
        counts = [-(-delay // step) for delay in delays]
        if all(count * step // tick * tick == delay for count, delay in zip(counts, delays, strict=True)):
            return counts
    # FFmpeg and gifski round each frame's start instead, and may give the last frame any nearby delay.
    ends = list(itertools.accumulate(delays))
    counts = [max(1, round(delay / exact)) for delay in delays]
    errors = [
        abs(end - frames * exact) for end, frames in zip(ends, itertools.accumulate(counts), strict=True)
    ]
    return counts if max(errors[:-1], default=0) < tick and errors[-1] < 2 * tick else None


def animation_timing(delays: Sequence[int], tick: int, likely: Fraction | None = None) -> Timing:
    """`delays` are in milliseconds, stored to the nearest `tick`. `likely` is the rate that is expected."""
    uniform = len(delays) > 1 and len(set(delays)) == 1
    rates = dict.fromkeys((*filter(None, [likely]), *_RATES))
    fits = {rate: counts for rate in rates if (counts := _repeats(delays, rate, tick))}
    if uniform:  # nothing was merged
        fits = {rate: counts for rate, counts in fits.items() if counts[0] == 1}
    elif likely not in fits:
        fits = {rate: counts for rate, counts in fits.items() if min(counts) == 1} or fits
    if not fits:
        times = list(itertools.accumulate((Fraction(delay, 1000) for delay in delays), initial=Fraction(0)))
        return video_timing(times[:-1], Fraction(delays[-1], 1000), Fraction(tick, 1000), None)
    # Clips are usually a whole number of seconds, and one frame more.
    rate = min(fits, key=lambda r: (r != likely, r not in _USUAL_RATES, (sum(fits[r]) - 1) % r != 0))
    *starts, length = itertools.accumulate(fits[rate], initial=0)
    rivals = [
        other for other in fits if other in _USUAL_RATES and other != rate and fits[other] == fits[rate]
    ]
    doubt = ""
    if rivals and rate != likely:
        doubt = (
            f"The file's rounded timing fits {rate} and {rivals[0]} frames a second alike, and was read as "
            f"{rate}. Give the frame rate if that is wrong."
        )
    return Timing(starts, length, rate, doubt)


def video_timing(
    times: Sequence[Fraction], last: Fraction, tick: Fraction, declared: Fraction | None
) -> Timing:
    """`times` are the pictures' starts, from 0 and to the nearest `tick`. The final one stays for `last`."""
    steps = [later - earlier for earlier, later in itertools.pairwise(times)]
    average = [len(steps) / times[-1], 1 / min(steps)] if steps else []
    for rate in (declared, *average):
        if rate and rate <= max(_MAX_RATE, average[0] if average else 0):
            starts = [round(time * rate) for time in times]
            slack = min(tick * rate, Fraction(1, 3))
            on_time = all(
                abs(time * rate - start) <= slack for time, start in zip(times, starts, strict=True)
            )
            if on_time and len(set(starts)) == len(starts):
                return Timing(starts, starts[-1] + max(1, round(last * rate)), rate)
    if not steps:
        return Timing([0] * len(times), len(times), Fraction(1))
    # No steady rate fits, so take what is on screen at the usual step.
    step = statistics.median(steps)
    seconds = times[-1] + (last - step if last > 2 * step else 0)
    length = max(len(times), round(seconds / step) + 1)
    rate = (length - 1) / seconds
    return Timing([time * rate for time in times], length, rate)
