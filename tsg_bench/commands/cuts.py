"""`tsg bench cuts`: cuts and flashes, put into generated clips that have none of their own."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance

from tsg_core.checker.changes import EXTRA, surprises, thumbnails
from tsg_core.checker.cuts import SLACK, find_jumps
from tsg_core.cli.result import Result
from tsg_core.errors import TSGError
from tsg_core.media.clip import footage_of
from tsg_core.media.read import open_footage
from tsg_core.models import LTX

from .options import add_journal_argument, journal_from

Frames = Sequence[Image.Image]
_WIDTH = 192
_ZOOM = 0.5  # of the picture's width is left in a close-up
_GLIMPSE = 0.2  # of the picture's width and height


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="generated clips, as mp4 or gif, at any depth")
    add_journal_argument(parser)


def _frames(path: Path) -> tuple[list[Image.Image], Any]:
    footage = open_footage(path)
    return [
        frame.resize((_WIDTH, _WIDTH * 9 // 16)) for frame in footage.decode(range(footage.length))
    ], footage.rate


def _close_up(frame: Image.Image) -> Image.Image:
    left, top = (side * (1 - _ZOOM) / 2 for side in frame.size)
    return frame.resize(frame.size, box=(left, top, frame.width - left, frame.height - top))


def _is_glimpse_seen(frames: Frames, other: Image.Image) -> bool:
    """A patch of another clip shows for 6 frames between two of LTX's, which is 0.25 s at its 24 fps."""
    steered = LTX.frame_indices(len(frames))
    start = steered[len(steered) // 2 - 1] + 1
    patch, shown = other.resize(tuple(round(side * _GLIMPSE) for side in other.size)), list(frames)  # type: ignore[arg-type]
    for index in range(start, start + 6):
        shown[index] = shown[index].copy()
        shown[index].paste(patch, (_WIDTH // 3, _WIDTH // 5))
    looked_at = surprises(thumbnails(footage_of(shown, 24)), steered)[: int(EXTRA * len(steered))]
    return any(start <= index < start + 6 for index in looked_at)


def measure(path: Path, other_path: Path) -> dict[str, bool]:
    (frames, rate), (other, _) = _frames(path), _frames(other_path)
    middle, flash = len(frames) // 2, max(round(rate / 8), 1)

    def cuts(edited: Frames) -> list[float]:
        jumps = find_jumps(thumbnails(footage_of(edited, rate)), rate)
        return [jump.seconds for jump in jumps if jump.is_cut]

    def at_middle(edited: Frames) -> bool:
        return any(abs(cut - middle / rate) <= SLACK for cut in cuts(edited))

    def flashed(effect: Callable[[Image.Image], Image.Image]) -> Frames:
        return [*frames[:middle], *map(effect, frames[middle : middle + flash]), *frames[middle + flash :]]

    white = Image.fromarray(np.full_like(np.asarray(frames[0]), 255))
    return {
        "A cut to another clip is found": at_middle([*frames[:middle], *other[:middle]]),
        "A cut to a close-up is found": at_middle([*frames[:middle], *map(_close_up, frames[middle:])]),
        "The clip itself has no cut": not cuts(frames),
        "At twice the speed it has none": not cuts(frames[::2]),
        "Lightning is no cut": not at_middle(
            flashed(lambda frame: ImageEnhance.Brightness(frame).enhance(2.5))
        ),
        "A white flash is no cut": not at_middle(flashed(lambda _: white)),
        "A glimpse between steered frames is looked at": _is_glimpse_seen(frames, other[-1]),
    }


def run(args: argparse.Namespace) -> Result:
    paths = sorted(path for ending in ("mp4", "gif") for path in args.folder.rglob(f"*.{ending}"))
    if len(paths) < 2:
        raise TSGError(f"{args.folder} has {len(paths)} clips, and a cut needs two. Give a folder with more.")
    others = paths[len(paths) // 2 + 1 :] + paths[: len(paths) // 2 + 1]
    tasks = {
        path.relative_to(args.folder).as_posix(): partial(measure, path, other)
        for path, other in zip(paths, others, strict=True)
    }
    rows = journal_from(args, "cuts").run(tasks)
    kinds = next(iter(rows.values()))
    lines = [f"{kind}: {sum(row[kind] for row in rows.values())} of {len(rows)}" for kind in kinds]
    return Result("\n".join(lines), {"clips": rows})
