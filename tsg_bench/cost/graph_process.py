"""Planned mode's cost in ComfyUI, measured in a process of its own, whose allocator is set for timing."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import torch

from tsg_core.errors import TSGError

from ..comfyui.checkout import REPO
from ..comfyui.process import quiet_comfyui

# glibc otherwise returns each large tensor to the system, and page faults become a third of a CPU's time.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}


def measure_graphs(device: torch.device, repeats: int, quick: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    command = [sys.executable, "-m", __name__, json.dumps([str(device), repeats, quick])]
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        with subprocess.Popen(
            command, cwd=REPO, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | _KEEP_MEMORY
        ) as process:
            for line in process.stdout or ():
                if line.startswith('["'):  # ComfyUI prints too
                    name, case = json.loads(line)
                    yield name, case
        if process.returncode:
            log.seek(0)
            yield "remaining cases", {"skipped": log.read().strip().rpartition("\n")[2]}


def _print_cases(device: str, repeats: int, quick: bool) -> None:
    with quiet_comfyui(cpu=device == "cpu") as host:
        from .graph import measure

        for case in measure(host, torch.device(device), repeats, quick):
            print(json.dumps(case), flush=True)


if __name__ == "__main__":
    try:
        _print_cases(*json.loads(sys.argv[1]))
    except TSGError as error:
        sys.exit(str(error))
