"""Two decoders with one shape: Pillow for animated pictures, which FFmpeg reads only in part, and PyAV."""

import contextlib
import io
import itertools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, BinaryIO

from PIL import Image, ImageSequence

from ..errors import require
from .clip import MAX_SIDE
from .hdr import HLG, PQ, tone_map
from .sound import Samples, resampled, shifted
from .timing import Timing, animation_timing, video_timing

_CUT_SHORT = "it is cut short"
# What browsers show a GIF frame for when the file gives no delay.
_DEFAULT_DELAY_MS = 100
# FFmpeg's own VP8 and VP9 decoders drop the alpha plane, which would uncover hidden pixels.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


class Damaged(Exception):
    """The file is not a whole video. The message completes "Cannot read the file: ..."."""


class AnimationDecoder:
    has_sound = False

    def __init__(self, image: Image.Image) -> None:
        self._image = image

    def timing(self, likely: Fraction | None) -> Timing:
        delays = []
        for frame in ImageSequence.Iterator(self._image):
            frame.load()  # WebP gives a frame's delay only once it is decoded
            delays.append(round(frame.info.get("duration") or 0))
        if not any(delays):
            return Timing(range(len(delays)), len(delays), likely or Fraction(1000, _DEFAULT_DELAY_MS))
        tick = 10 if self._image.format == "GIF" else 1
        return animation_timing([delay or _DEFAULT_DELAY_MS for delay in delays], tick, likely)

    def frames(self, indices: Sequence[int]) -> Iterator[Image.Image]:
        for index in indices:
            self._image.seek(index)
            yield self._image.convert("RGBA")


class _Read:
    """How far a file's packets reach. FFmpeg plays a file that was cut off as a shorter clip."""

    def __init__(self) -> None:
        self._seconds = Fraction(0)  # of any stream
        self._packets = self._start = self._end = 0  # of the video, in its ticks and in decoding order

    def add(self, packet: Any, is_video: bool) -> None:
        if packet.pts is not None:
            self._seconds = max(self._seconds, (packet.pts + (packet.duration or 0)) * packet.time_base)
        if is_video and packet.size:
            self._packets += 1
        if is_video and packet.dts is not None:
            self._start, self._end = min(self._start, packet.dts), packet.dts + (packet.duration or 0)

    def falls_short(self, container: Any, stream: Any) -> bool:
        """Whether that is less than the file declares."""
        frame = 1 / Fraction(stream.guessed_rate or stream.average_rate or 25)
        if "matroska" in container.format.name:  # it declares only where its longest stream ends
            return self._seconds + frame / 2 < Fraction(container.duration or 0, 1_000_000)
        # A trimmed file, or one that skips frames, has fewer packets too, but they fill its duration.
        ticks = stream.frames if container.format.name == "avi" else stream.duration or 0
        return bool(
            self._packets < stream.frames and (ticks - self._end + self._start) * stream.time_base > frame / 2
        )


class VideoDecoder:
    def __init__(self, av: Any, file: BinaryIO, earlier: "VideoDecoder | None" = None) -> None:
        """`earlier` has already scanned the same file."""
        self._av = av
        self._file = file
        self._stamps: list[int] = earlier._stamps if earlier else []  # empty for formats without timestamps
        self._keys: list[int] = earlier._keys if earlier else []
        self.has_sound = False  # known once it has been scanned

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        self._file.seek(0)
        # With no protocol allowed, a playlist cannot make FFmpeg open other files or addresses.
        options = {"protocol_whitelist": "none"}
        with self._av.open(self._file, "r", options=options, metadata_errors="replace") as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise Damaged(f"{_CUT_SHORT}, or it holds no video that FFmpeg can decode")
            yield container, stream

    def timing(self, likely: Fraction | None) -> Timing:
        with self._open() as (container, stream):
            self.has_sound = bool(container.streams.audio)
            stamps, last = self._scan(container, stream)
            rate, tick = stream.guessed_rate or stream.average_rate, Fraction(stream.time_base)
            # AVI and raw streams number their packets in decoding order, or not at all.
            if None in stamps or container.format.name == "avi":
                return Timing(range(len(stamps)), len(stamps), Fraction(rate or likely or 25))
            self._stamps = sorted({stamp for stamp in stamps if stamp is not None})
            # A screen recorder stores a still ending as one long frame.
            if self._stamps and stream.duration:
                last = min(last, stream.duration - (self._stamps[-1] - self._stamps[0]))
        return video_timing(
            [(stamp - self._stamps[0]) * tick for stamp in self._stamps], last * tick, tick, rate
        )

    def _scan(self, container: Any, stream: Any) -> tuple[list[int | None], int]:
        """Every shown frame's timestamp and the last one's duration, without decoding any."""
        stamps: list[int | None] = []
        last, read = 0, _Read()
        for packet in container.demux():
            read.add(packet, is_video=packet.stream is stream)
            if packet.stream is not stream:
                continue
            if packet.is_corrupt:
                raise Damaged(f"{_CUT_SHORT} or damaged at frame {len(stamps)}")
            if packet.is_keyframe and packet.pts is not None:
                self._keys.append(packet.pts)
            if packet.size and not packet.is_discard:
                stamps.append(packet.pts)
                last = packet.duration or 0
        if not stamps or read.falls_short(container, stream):
            raise Damaged(_CUT_SHORT)
        return stamps, last

    def frames(self, indices: Sequence[int]) -> Iterator[Image.Image]:
        with self._open() as (container, stream):
            find = self._by_stamp if self._stamps else self._by_count
            for index, frame in zip(indices, find(container, stream, indices), strict=True):
                if frame is None or frame.is_corrupt:
                    raise Damaged(f"{_CUT_SHORT} or damaged at frame {index}")
                yield _as_shown(frame, stream)

    def sound(self) -> Iterator[Samples]:
        """In step with the picture, although either stream may start first."""
        with self._open() as (container, stream):
            frames = container.decode(container.streams.best("audio"))
            if (first := next(frames, None)) is not None:
                delay = (first.time or 0) - float((stream.start_time or 0) * stream.time_base)
                yield from shifted(resampled(itertools.chain([first], frames)), delay)

    def _decode(self, container: Any, stream: Any) -> Iterator[Any]:
        codec = stream.codec_context
        has_alpha = any(key.lower() == "alpha_mode" and on == "1" for key, on in stream.metadata.items())
        if has_alpha and _ALPHA_DECODERS.get(codec.name) in self._av.codecs_available:
            codec = self._av.CodecContext.create(_ALPHA_DECODERS[codec.name], "r")
        for packet in container.demux(stream):
            yield from codec.decode(packet)

    def _by_count(self, container: Any, stream: Any, indices: Sequence[int]) -> Iterator[Any]:
        decoded = enumerate(self._decode(container, stream))
        for index in indices:
            yield next((frame for count, frame in decoded if count == index), None)

    def _by_stamp(self, container: Any, stream: Any, indices: Sequence[int]) -> Iterator[Any]:
        decoded, reached = self._decode(container, stream), self._stamps[0]
        for stamp in (self._stamps[index] for index in indices):
            # Start a key frame early: in some formats a seek lands after the one that was asked for.
            key = bisect_right(self._keys, stamp) - 2
            if key >= 0 and self._keys[key] > reached:
                container.seek(self._keys[key], stream=stream)
                decoded = self._decode(container, stream)
            yield next((frame for frame in decoded if frame.pts is not None and frame.pts >= stamp), None)
            reached = stamp


Decoder = AnimationDecoder | VideoDecoder


def _as_shown(frame: Any, stream: Any) -> Image.Image:
    """The frame as a player shows it."""
    transfer, pixel_aspect = stream.codec_context.color_trc, stream.sample_aspect_ratio
    if transfer in (PQ, HLG):
        scale = min(1, MAX_SIDE / max(frame.width, frame.height))
        width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
        image = Image.fromarray(
            tone_map(frame.to_ndarray(width=width, height=height, format="rgb48le"), transfer)
        )
    else:
        image = Image.fromarray(frame.to_ndarray(format="rgba"))
    if pixel_aspect and pixel_aspect != 1 and 1 / 4 <= pixel_aspect <= 4:
        image = image.resize((max(1, round(image.width * pixel_aspect)), image.height))
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image


@contextlib.contextmanager
def open_decoder(file: BinaryIO, earlier: Decoder | None = None) -> Iterator[Decoder]:
    """The decoder for the file's content, whatever its name says. Every decoding fault becomes Damaged."""
    if not file.seek(0, io.SEEK_END):
        raise Damaged("the file is empty")
    file.seek(0)
    head = file.read(12)
    if head.startswith((b"GIF8", b"\x89PNG")) or head[8:] == b"WEBP":
        try:
            with Image.open(file) as image:
                yield AnimationDecoder(image)
        except (OSError, EOFError, IndexError, SyntaxError, Image.DecompressionBombError) as error:
            raise Damaged(f"{_CUT_SHORT} or damaged ({error})") from error
        return
    av = require("av", "Reading video")
    try:
        yield VideoDecoder(av, file, earlier if isinstance(earlier, VideoDecoder) else None)
    except (av.FFmpegError, OSError) as error:
        raise Damaged(f"{_CUT_SHORT}, damaged or not a video ({error.strerror})") from error
