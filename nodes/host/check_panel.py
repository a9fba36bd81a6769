"""Shows checked clips in a node's result panel."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import folder_paths
from PIL import ImageOps

from ...tsg_core.checker.report import Report
from ...tsg_core.checker.retry import Attempt
from ...tsg_core.media.clip import Clip
from .notices import show

_FOLDER = "tsg_frames"
_LARGEST = (960, 960)


def show_check(node_id: str | None, report: Report) -> None:
    """Add one clip to the panel. Each call of a job adds another."""
    clip = _described(report)
    show(node_id, report.clip.digest + report.summary(), {"kind": "clips", "clips": [clip]})


def show_attempts(
    node_id: str | None, attempts: Sequence[Attempt[Any]], kept: int | None = None, budget: int | None = None
) -> None:
    """Show the attempts so far, and at the end the place of the one `kept`.

    A later call whose first attempt is the same replaces this one.
    """
    clips = [
        {**_described(a.report), "seed": None if a.seed is None else str(a.seed), "dropped": a.dropped}
        for a in attempts
    ]
    key = f"{attempts[0].seed} {attempts[0].report.clip.digest}"
    show(node_id, key, {"kind": "clips", "clips": clips, "kept": kept, "budget": budget})


def _described(report: Report) -> dict[str, Any]:
    data = report.to_dict()
    del data["replies"]
    words = {"headline": report.headline, "findings": report.outcomes(), "cautions": report.cautions()}
    return {**data, **words, "pictures": _saved_frames(report.clip)}


def _saved_frames(clip: Clip) -> dict[str, Any]:
    """Where the sampled frames are in ComfyUI's temp folder, which its /view route serves.

    That route asks for no user. The names keep the frames private, so no node may output a clip's digest.
    """
    folder = Path(folder_paths.get_temp_directory(), _FOLDER)
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"{clip.digest[:20]}_{place}.jpg" for place in range(len(clip.frames))]
    for name, frame in zip(names, clip.frames, strict=True):
        if not (folder / name).exists():
            fitted = ImageOps.contain(frame, _LARGEST) if max(frame.size) > _LARGEST[0] else frame
            fitted.convert("RGB").save(folder / name, quality=88)
    return {"subfolder": _FOLDER, "names": names}
