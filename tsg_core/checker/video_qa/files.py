"""Finds video files, and samples them as questions need."""

from collections.abc import Iterable
from pathlib import Path

from ...errors import TSGError
from ...media.clip import Clip, Footage
from ...media.read import open_footage
from .injection import FRAMES

_SUFFIXES = (".mp4", ".webm", ".mov", ".mkv", ".avi", ".m4v", ".gif", ".webp")


def question_frames(footage: Footage) -> Clip:
    """16 frames, mirrored about the middle so that a reversed file gives exactly the reversed frames."""
    return footage.sample(FRAMES, symmetric=True)


def read_frames(path: str | Path, fps: float | None = None) -> Clip:
    return question_frames(open_footage(path, fps=fps))


def find_videos(places: Iterable[Path]) -> list[Path]:
    """The given files, and the videos directly inside the given folders."""
    found = []
    for place in places:
        if not place.exists():
            raise TSGError(f"There is nothing at {place}. Give a folder of clips, or their files.")
        videos = sorted(filter(_is_video, place.iterdir())) if place.is_dir() else [place]
        if not videos:
            raise TSGError(f"{place} holds no video. Put {', '.join(_SUFFIXES)} files directly in it.")
        found += videos
    return found


def _is_video(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")
