"""Shows checked clips in a node's result panel, and the kept take under its spec's timeline."""

import logging
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from comfy_execution.progress import get_progress_state
from comfy_execution.utils import get_executing_context
from PIL import ImageOps

from ....tsg_core.chain import Part
from ....tsg_core.checker.report import Report
from ....tsg_core.checker.retry import Attempt
from ....tsg_core.errors import TSGError
from ....tsg_core.media.clip import Clip, Footage
from ....tsg_core.media.preview import write_preview
from ....tsg_core.models import TimedSpec
from ....tsg_core.takes.verdicts import Checked, timeline_of
from .. import jobs
from ..notices import Notice, show
from .records import records

_LARGEST = (960, 960)


def _show_stored(node_id: str | None, key: str, write: Callable[[Path], Notice]) -> None:
    """`write` puts a notice's files in the job's folder. A job that no browser sent has no panel to fill."""
    job = jobs.running()
    if not (job and isinstance(job.workflow, str)):
        return
    try:
        show(node_id, key, write(records().folder_of(job)))
    except (OSError, TSGError) as error:  # a full disk must not lose the take
        logging.warning("TSG: A result could not be shown: %s", error)
    records().trim()


def show_check(node_id: str | None, report: Report) -> None:
    """Add one clip to the panel. Each call of a job adds another."""
    key = report.clip.digest + report.summary()
    _show_stored(node_id, key, lambda folder: {"kind": "clips", "clips": [_described(report, folder)]})


def show_take(footage: Footage, spec: TimedSpec, checked: Sequence[Checked]) -> None:
    """On the Temporal Spec behind the executing node. A clip of a long video waits for the whole."""
    job, context = jobs.running(), get_executing_context()
    if not (job and context) or isinstance(spec, Part):
        return

    def write(folder: Path) -> Notice:
        stem = secrets.token_hex(4)
        preview = write_preview(footage, folder / f"{stem}.mp4", folder / f"{stem}.jpg")
        media = {"video": f"{folder.name}/{stem}.mp4", "strip": f"{folder.name}/{stem}.jpg"}
        return {"kind": "take", **media, **preview, **timeline_of(checked)}

    node = job.graph.get(get_progress_state().dynprompt.get_display_node_id(context.node_id), {})
    before = jobs.lineage(job.graph, link[0]) if (link := node.get("inputs", {}).get("spec")) else []
    if target := next((key for key in before if job.graph[key]["class_type"] == jobs.SPEC), None):
        _show_stored(target, "take", write)


def show_attempts(
    node_id: str | None, attempts: Sequence[Attempt[Any]], kept: int | None = None, budget: int | None = None
) -> None:
    """Show the attempts so far, and at the end the place of the one `kept`.

    A later call whose first attempt is the same replaces this one.
    """

    def write(folder: Path) -> Notice:
        clips = [
            {
                **_described(a.report, folder),
                "seed": None if a.seed is None else str(a.seed),
                "dropped": a.dropped,
            }
            for a in attempts
        ]
        return {"kind": "clips", "clips": clips, "kept": kept, "budget": budget}

    _show_stored(node_id, f"{attempts[0].seed} {attempts[0].report.clip.digest}", write)


def _described(report: Report, folder: Path) -> dict[str, Any]:
    data = report.to_dict()
    del data["replies"]
    words = {"headline": report.headline, "findings": report.outcomes(), "cautions": report.cautions()}
    return {**data, **words, "pictures": _saved_frames(report.clip, folder)}


def _saved_frames(clip: Clip, folder: Path) -> list[str]:
    names = [f"{clip.digest[:20]}_{place}.jpg" for place in range(len(clip.frames))]
    for name, frame in zip(names, clip.frames, strict=True):
        if not (folder / name).exists():
            fitted = ImageOps.contain(frame, _LARGEST) if max(frame.size) > _LARGEST[0] else frame
            fitted.convert("RGB").save(folder / name, quality=88)
    return [f"{folder.name}/{name}" for name in names]
