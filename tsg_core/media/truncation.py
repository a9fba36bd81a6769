"""Tells whether a file ends before its headers say it does. FFmpeg plays such a file as a shorter clip."""

import io
from typing import BinaryIO

_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"wide", b"free")
_MATROSKA = b"\x1a\x45\xdf\xa3"
_MAX_BOXES = 100_000


def is_truncated(file: BinaryIO) -> bool:
    size = file.seek(0, io.SEEK_END)
    head = _read(file, 0, 12)
    if head.startswith(b"GIF8"):
        return not _read(file, max(0, size - 64), 64).rstrip(b"\0\r\n").endswith(b"\0;")
    if head.startswith(b"RIFF"):  # AVI and WebP; a length of all ones was never filled in
        return head[4:8] != b"\xff" * 4 and 8 + int.from_bytes(head[4:8], "little") > size
    if head.startswith(_MATROSKA):
        return _element_end(file, _element_end(file, 0)) > size  # the header, then the segment
    return head[4:8] in _MP4_BOXES and _boxes_end(file, size) > size


def _read(file: BinaryIO, start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count)


def _element_end(file: BinaryIO, start: int) -> int:
    """Where a Matroska element with a four-byte id ends. A live recording gives no length."""
    field = _read(file, start + 4, 8).ljust(8, b"\0")
    width = min(9 - field[0].bit_length(), 8)
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(field[:width], "big") & unknown
    return start + 4 + width + (0 if length == unknown else min(length, 1 << 40))


def _boxes_end(file: BinaryIO, size: int) -> int:
    """Where the last top-level box of an MP4 or QuickTime file ends. Cameras' trailers are passed over."""
    end = 0
    for _ in range(_MAX_BOXES):
        header = _read(file, end, 16)
        length = int.from_bytes(header[:4], "big")
        if length == 1:
            length = int.from_bytes(header[8:], "big")
        if length < 8 or (end + length > size and header[4:8] not in _MP4_BOXES):
            break
        end += length
        if end >= size:
            break
    return end
