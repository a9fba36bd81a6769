"""Clocks and a memory meter for `tsg bench cost`."""

import statistics
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

Work = Callable[[], object]


def clock_name(device: torch.device) -> str:
    if device.type == "cuda":
        return "device time for layers, wall time for runs; medians"
    return f"{'process CPU' if torch.get_num_threads() == 1 else 'wall'} time; minimums"


def now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    elif torch.get_num_threads() == 1:
        return time.process_time()  # leaves out the time that other programs held the core
    return time.perf_counter()


def typical(samples: list[float], device: torch.device) -> float:
    """Other programs only ever slow a CPU down, whereas a GPU's clock drifts both ways."""
    return statistics.median(samples) if device.type == "cuda" else min(samples)


def alone(work: Work, device: torch.device) -> float:
    """Seconds from an idle device to the result, the host's time to launch included."""
    start = now(device)
    work()
    return now(device) - start


def queued(work: Work, device: torch.device) -> float:
    """Device seconds behind other work, as in a transformer, where the host runs ahead of the device."""
    if device.type != "cuda":
        return alone(work, device)
    # This also empties the cache, so that no variant finds its queries there.
    matrix = torch.ones(8192, 8192, dtype=torch.float16, device=device)
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(4):
        matrix @ matrix
    start.record()
    work()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / 1000


def interleave(
    rounds: Sequence[Mapping[str, Work]], meter: Callable[[Work, torch.device], float], device: torch.device
) -> dict[str, float]:
    """Each variant's typical seconds. They take turns, so that a slow spell hits them alike."""
    samples: dict[str, list[float]] = {}
    for variants in rounds:
        for name, work in variants.items():
            samples.setdefault(name, []).append(meter(work, device))
    return {name: typical(times, device) for name, times in samples.items()}


class _LiveBytes(TorchDispatchMode):
    """Follows the storages that operations allocate, since PyTorch keeps no such count on a CPU."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.live = self.peak = 0

    def _release(self, size: int) -> None:
        self.live -= size

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def storages(tree: Any) -> dict[int, Any]:
            found = (leaf.untyped_storage() for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor))
            return {storage.data_ptr(): storage for storage in found}

        result = func(*args, **(kwargs or {}))
        given = storages((args, kwargs))
        for address, storage in storages(result).items():
            if address not in given:
                self.live += storage.nbytes()
                weakref.finalize(storage, self._release, storage.nbytes())
        self.peak = max(self.peak, self.live)
        return result


def peak_bytes(work: Work, device: torch.device) -> int:
    """The most memory that `work` holds in tensors at one time, beyond what was held before it."""
    if device.type != "cuda":
        with _LiveBytes() as meter:
            work()
        return int(meter.peak)
    before = torch.cuda.memory_allocated(device)
    torch.cuda.reset_peak_memory_stats(device)
    work()
    return torch.cuda.max_memory_allocated(device) - before
