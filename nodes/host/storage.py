"""Bounds what the pack keeps on disk."""

from contextlib import suppress
from pathlib import Path


def trim(folder: Path, most_bytes: int) -> None:
    """Deletes the files that were used longest ago, until the rest fit."""
    with suppress(OSError):
        files = sorted(
            ((path.stat(), path) for path in folder.iterdir()), key=lambda each: -each[0].st_mtime_ns
        )
        for facts, path in files:
            if (most_bytes := most_bytes - facts.st_size) < 0:
                path.unlink()
