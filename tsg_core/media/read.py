"""Opens a video file. One pass finds when each frame is shown; frames are decoded only when asked for."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from ..errors import TSGError
from ..logic.runs import runs_of
from .clip import SAMPLES, Clip, Footage, exact_rate, flatten
from .decoders import Damaged, Decoder, VideoDecoder, open_decoder
from .sequence import numbered_pictures
from .sound import Samples, shifted
from .timing import Timing

Source = str | Path | BinaryIO


def read_clip(
    source: Source,
    samples: int = SAMPLES,
    *,
    fps: float | Fraction | None = None,
    trim: tuple[float, float] = (0, 0),
    symmetric: bool = False,
) -> Clip:
    """Evenly spaced samples of `open_footage`."""
    return open_footage(source, fps=fps, trim=trim).sample(samples, symmetric=symmetric)


def open_footage(
    source: Source,
    *,
    fps: float | Fraction | None = None,
    likely_fps: float | Fraction | None = None,
    trim: tuple[float, float] = (0, 0),
) -> Footage:
    """A video that FFmpeg decodes, an animated GIF, WebP or PNG, or a series of numbered pictures.

    `fps` replaces the file's own rate; `likely_fps` only chooses among rates that the file leaves open.
    `trim` is a start and a duration in seconds; 0 means to the end.
    """
    given, likely = (None if rate is None else exact_rate(rate) for rate in (fps, likely_fps))
    name = Path(source).name.encode(errors="replace").decode() if isinstance(source, str | Path) else ""
    if isinstance(source, str | Path) and (pictures := numbered_pictures(Path(source))):
        if not (rate := given or likely):
            raise TSGError(
                f"{name} is a series of pictures, which has no timing. Give its frame rate (--fps)."
            )
        return Footage(len(pictures), rate, partial(_read_pictures, pictures), name)
    with _decoding(source, name) as decoder:
        timing = decoder.timing(given or likely)
    if given and timing.is_resampled:
        timing = Timing(range(len(timing.starts)), len(timing.starts), given)
    start, seconds = trim
    first = max(_frame_from(start, timing), 0)
    stop = min(_frame_from(start + seconds, timing), timing.length) if seconds else timing.length

    def decode(frames: Sequence[int]) -> Iterator[Image.Image]:
        stored = (timing.stored(first + frame) for frame in frames)
        repeats = {picture: len(run) for picture, run in runs_of(stored)}
        with _decoding(source, name, decoder) as reader:
            for image, count in zip(reader.frames(list(repeats)), repeats.values(), strict=True):
                yield from itertools.repeat(flatten(image), count)

    def sound() -> Iterator[Samples]:
        with _decoding(source, name, decoder) as reader:
            assert isinstance(reader, VideoDecoder)
            yield from shifted(reader.sound(), -float(first / timing.rate))

    doubt, heard = "" if given else timing.doubt, sound if decoder.has_sound else None
    return Footage(max(stop - first, 0), given or timing.rate, decode, name, doubt, heard)


def _frame_from(seconds: float, timing: Timing) -> int:
    """The first frame that starts at a time or later, give or take a millisecond."""
    return math.ceil((seconds - 0.001) * timing.rate)


def _read_pictures(files: Sequence[Path], frames: Sequence[int]) -> Iterator[Image.Image]:
    for frame in frames:
        with _decoding(files[frame], files[frame].name) as decoder:
            decoder.timing(None)
            yield from map(flatten, decoder.frames([0]))


@contextlib.contextmanager
def _decoding(source: Source, name: str, earlier: Decoder | None = None) -> Iterator[Decoder]:
    try:
        with _opened(source) as file, open_decoder(file, earlier) as decoder:
            yield decoder
    except Damaged as error:
        raise TSGError(
            f"Cannot read {name or 'the video'}: {error}. Export or copy it again, as mp4, webm, mov, gif or "
            "animated webp."
        ) from error


@contextlib.contextmanager
def _opened(source: Source) -> Iterator[BinaryIO]:
    # FFmpeg is given an open file, never a name, which it might take for an address or a pattern.
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(open(source, "rb")) if isinstance(source, str | Path) else source
        except OSError as error:
            raise TSGError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
        yield file
