"""Latency and peak memory as in appendix E.5."""

import platform
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import TypeVar

import torch

T = TypeVar("T")


def profile(work: Callable[[], T], device: torch.device) -> tuple[T, float, int | None]:
    """The result, the seconds it took, and on CUDA the peak of allocated bytes, resident weights included."""
    cuda = device.type == "cuda"
    if cuda:
        torch.cuda.synchronize(device)
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
    start = time.perf_counter()
    result = work()
    if cuda:
        torch.cuda.synchronize(device)
    return result, time.perf_counter() - start, torch.cuda.max_memory_allocated(device) if cuda else None


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = torch.get_num_threads()
    return f"{platform.machine()} {device.type.upper()}, {threads} thread{'s' * (threads > 1)}"


def software() -> str:
    found = {package: version(package) for package in ("torch", "diffusers", "transformers")}
    found |= {"CUDA": torch.version.cuda or "", "Python": platform.python_version()}
    with suppress(PackageNotFoundError):  # a checkout may be run without being installed
        found["comfyui-tsg"] = version("comfyui-tsg")
    return ", ".join(f"{name} {number}" for name, number in found.items() if number)
