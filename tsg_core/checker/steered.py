"""Finds the frames of a clip that the sampler steered, so that both put a time in the same frame."""

import contextlib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..errors import SpecError
from ..language.spec import Spec, SpecGrid
from ..logic.clock import Clock
from ..media.clip import MAX_SAMPLES, SAMPLES, Clip, Footage, exact_rate
from ..models import DEFAULT_MODEL, TimedSpec

# No sampler steers frames this far apart or this many, so such a clip is judged on its samples.
_MAX_STEP = Fraction(3, 4)
_MAX_STEERED = 2048


@dataclass(frozen=True)
class Steered:
    """The grid on which a clip is judged."""

    grid: SpecGrid
    indices: tuple[int, ...]  # the clip's frame for each frame of the grid


def sample(footage: Footage, spec: Spec | TimedSpec, samples: int = 0) -> Clip:
    """The frames that were steered, or else `samples` evenly spaced ones."""
    if samples:
        return footage.sample(samples)
    found = _sampler_frames(footage, spec)
    return footage.at(found[1]) if found else footage.sample(MAX_SAMPLES)


def steered(clip: Clip, spec: Spec | TimedSpec, paper: bool = False, by_sight: bool = False) -> Steered:
    """`paper` takes the samples as the grid (Appendix E.6). Raises if no such clip could satisfy the spec.

    `by_sight` leaves out the sentences that only say who speaks, which a model cannot see.
    """
    plain = (spec.spec if isinstance(spec, TimedSpec) else spec).for_checking(by_sight)
    even = _rounded(Clock.of(len(clip.indices), clip.seconds, clip.rate), spec), clip.indices
    found = None if paper else _sampler_frames(clip, spec)
    try:
        return _usable(plain, clip, *(found or even))
    except SpecError:
        # A spec that is too fine for the sampler was not steered, and may still fit the samples.
        with contextlib.suppress(SpecError):
            return _usable(plain, clip, *even)
        raise


def timing_warnings(clip: Clip, spec: Spec | TimedSpec) -> list[str]:
    warnings = [clip.footage.doubt] if clip.footage and clip.footage.doubt else []
    if isinstance(spec, TimedSpec) and not _lasts_as_long(clip, spec) and clip.seconds != spec.seconds:
        warnings.append(
            f"The spec was written for {float(spec.seconds):g} s and this clip lasts "
            f"{float(clip.seconds):g} s. Its times were taken as written; check the length and the fps."
        )
    return warnings


def batch_size(video: Footage, spec: TimedSpec) -> int:
    """How many clips lie end to end in a video, as VAE Decode leaves a batch. 1 if it is one clip."""
    clips, rest = divmod(video.length, max(spec.made_length, 2))
    return 1 if rest or _lasts_as_long(video, spec) else clips


def nearest(indices: Sequence[int], index: int) -> int:
    """The place, among rising frame numbers, of the one closest to `index`."""
    after = min(bisect_left(indices, index), len(indices) - 1)
    return after - 1 if after and index - indices[after - 1] <= indices[after] - index else after


def _lasts_as_long(video: Footage | Clip, spec: TimedSpec) -> bool:
    """To within a frame, which frame interpolation adds."""
    rate = exact_rate(spec.fps)
    return abs(video.seconds * rate - (spec.made_length - 1)) < 1


def _sampler_frames(video: Footage | Clip, spec: Spec | TimedSpec) -> tuple[Clock, tuple[int, ...]] | None:
    """The latent frames' clock and where they lie in the video. None if no sampler can have made it."""
    model = spec.model if isinstance(spec, TimedSpec) else DEFAULT_MODEL
    last = video.length - 1
    if last > _MAX_STEERED * max(model.strides):
        return None
    if isinstance(spec, TimedSpec):
        # Frames may have been added or dropped since, but each moment is where it was.
        if _lasts_as_long(video, spec) and model.latent_frames(spec.made_length) > 1:
            clock = spec.clock()
            return clock, tuple(min(round(clock.time(k) * video.rate), last) for k in range(clock.frames))
    elif max(model.strides) / video.rate > _MAX_STEP:
        return None
    indices = model.frame_indices(video.length)
    if indices[-1] != last:  # it was cut or joined
        if video.length <= SAMPLES:
            return None
        indices.append(last)
    return _rounded(Clock.at([index / video.rate for index in indices], video.rate), spec), tuple(indices)


def _rounded(clock: Clock, spec: Spec | TimedSpec) -> Clock:
    return (
        spec.model.rounding(clock, spec.fps) if isinstance(spec, TimedSpec) else DEFAULT_MODEL.rounding(clock)
    )


def _usable(spec: Spec, clip: Clip, clock: Clock, indices: tuple[int, ...]) -> Steered:
    try:
        grid = SpecGrid(spec, clock)
        grid.require_usable()
    except SpecError as error:
        looked = f"{len(indices)} of this clip's {clip.length} frames, over {float(clip.seconds):g} s"
        raise error.saying(f"{error.message} (The checker judges {looked}.)") from error
    return Steered(grid, indices)
