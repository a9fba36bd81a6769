"""Planned mode's cost in ComfyUI, which runs in a process of its own: this package never imports it."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

_PACK = Path(__file__).resolve().parents[3]
# glibc otherwise returns each large tensor to the system, and page faults become a third of a CPU's time.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}


def measure_graphs(device: torch.device, repeats: int, quick: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    if not (_PACK / "benchmarks" / "sound_and_video").is_dir():
        yield "all", {"skipped": "it needs the pack's own folder. Install that with pip install --editable"}
        return
    options = [f"--device={device}", f"--repeats={repeats}", *["--quick"] * quick]
    command = [sys.executable, "-m", "benchmarks.sound_and_video", "cost", *options]
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        with subprocess.Popen(
            command, cwd=_PACK, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | _KEEP_MEMORY
        ) as process:
            for line in process.stdout or ():
                if line.startswith('["'):  # ComfyUI prints too
                    name, case = json.loads(line)
                    yield name, case
        if process.returncode:
            log.seek(0)
            yield "remaining cases", {"skipped": log.read().strip().rpartition("\n")[2]}
