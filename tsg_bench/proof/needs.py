"""What a proof will download, and whether the disk and the card have room for it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
import torch
from huggingface_hub import constants
from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]

from tsg_core.errors import TSGError

GIB = 2**30
# An estimate for Wan 2.1 1.3B at 832 x 480 x 81: 3 GiB of weights, and the rest for a pass or a VAE tile.
VIDEO_MEMORY = 8 * GIB
_RUN_BYTES = GIB // 4  # a case's noise and clips take about 20 MB
JUDGE_FILES = ("*.safetensors", "*.json", "*.txt", "*.model", "*.jinja")


@dataclass(frozen=True)
class Download:
    source: str  # a hub id or a folder
    patterns: Sequence[str]
    missing: int  # bytes

    @classmethod
    def plan(cls, source: str, patterns: Sequence[str]) -> "Download":
        if Path(source).expanduser().exists():
            return cls(source, patterns, 0)
        try:
            listed = hub.model_info(source, files_metadata=True).siblings or []
        except Exception as error:  # the hub's HTTP library, and so its errors, differ between versions
            if _is_cached(source):
                return cls(source, patterns, 0)
            reason = str(error).strip().partition("\n")[0]
            raise TSGError(
                f"{source} is not a folder, and the Hugging Face hub did not list its files ({reason}). "
                "Check the name and the connection, or download it yourself and give its folder."
            ) from error
        sizes = {file.rfilename: file.size or 0 for file in listed}
        wanted = filter_repo_objects(sizes, allow_patterns=list(patterns))
        absent = (name for name in wanted if not isinstance(hub.try_to_load_from_cache(source, name), str))
        return cls(source, patterns, sum(sizes[name] for name in absent))

    @property
    def words(self) -> str:
        return f"{self.source}: " + (
            f"{self.missing / 1e9:.1f} GB to download" if self.missing else "already here"
        )

    def fetch(self) -> None:
        try:
            if self.missing:
                hub.snapshot_download(self.source, allow_patterns=list(self.patterns))
        except Exception as error:
            raise TSGError(
                f"The download of {self.source} failed ({error}). Repeat the command to go on."
            ) from error


def _is_cached(source: str) -> bool:
    try:
        hub.snapshot_download(source, local_files_only=True)
    except (OSError, ValueError):
        return False
    return True


def require_disk(downloads: Sequence[Download], out: Path) -> list[str]:
    """Returns what it found, in words."""
    places = [(out, _RUN_BYTES, "choose another --out")]
    if missing := sum(download.missing for download in downloads):
        places.append((Path(constants.HF_HUB_CACHE), missing + _RUN_BYTES, "point HF_HOME at another disk"))
    found = []
    for place, needed, fix in places:
        free = shutil.disk_usage(
            next(p for p in (place.absolute(), *place.absolute().parents) if p.exists())
        ).free
        found.append(f"{place} needs {needed / 1e9:.1f} GB of disk and has {free / 1e9:.1f} GB free")
        if free < needed:
            raise TSGError(f"{found[-1]}. Make room, or {fix}.")
    return found


def require_card(device: torch.device) -> int:
    """Returns the bytes that are free on it."""
    free, total = torch.cuda.mem_get_info(device)
    if free < VIDEO_MEMORY:
        fix = (
            "Close what else uses it, such as ComfyUI."
            if total > VIDEO_MEMORY
            else "Use a card of 12 GB or more."
        )
        raise TSGError(
            f"The video model needs about {VIDEO_MEMORY / GIB:.0f} GiB of VRAM, and "
            f"{torch.cuda.get_device_name(device)} has {free / GIB:.1f} of {total / GIB:.1f} GiB free. {fix}"
        )
    return int(free)
