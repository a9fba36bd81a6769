"""What steering costs, as a ratio to the same work without it."""

import platform
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import torch

from tsg_core.devices import dtype_for
from tsg_core.errors import TSGError

from .graph_process import measure_graphs
from .layers import measure_layer, shapes
from .meters import clock_name
from .run import Sampler, default_job, measure_memories, measure_run

_TITLES = {
    "cross_attention": "Cross-attention",
    "joint_attention": "Joint attention",
    "whole_run": "Whole run",
    "memory": "Peak memory",
    "graph": "ComfyUI graph",
}
# The benchmark's concepts lie among the first 15 tokens.
_PROMPT_TOKENS = range(16, 513)


def _machine(device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    return {
        "device": torch.cuda.get_device_name(device)
        if device.type == "cuda"
        else f"{platform.machine()} CPU",
        "threads": torch.get_num_threads(),
        "dtype": str(dtype).removeprefix("torch."),
        "torch": str(torch.__version__),
        "clock": clock_name(device),
    }


def _cases(
    part: str,
    device: torch.device,
    dtype: torch.dtype,
    repeats: int,
    prompt_tokens: int,
    quick: bool,
    paper: bool,
) -> Iterator[tuple[str, dict[str, Any]]]:
    job = default_job(device, quick)
    if part == "graph":
        yield from measure_graphs(device, repeats, quick)
    elif part == "whole_run":
        yield (
            f"{job.layers}-layer Wan",
            measure_run(Sampler(job, prompt_tokens, device, dtype), job, repeats, paper),
        )
    elif part == "memory":
        # Layers run one after the other, so one layer has the peak of thirty.
        job = replace(job, layers=1)
        sampler = Sampler(job, prompt_tokens, device, dtype)
        yield from measure_memories(sampler, job, large=device.type == "cuda" and not quick, paper=paper)
    else:
        for name, shape in shapes(part == "joint_attention", device, quick, paper).items():
            yield name, measure_layer(shape, prompt_tokens, device, dtype, repeats, paper)


def measure(
    parts: Collection[str],
    device: torch.device,
    dtype_name: str | None,
    repeats: int,
    prompt_tokens: int,
    quick: bool,
    report: Callable[[str], None],
    paper: bool = True,
) -> dict[str, Any]:
    """Each part's figure is that of its worst case. `report` is told of each case as it ends.

    Without `paper`, only planned mode is measured.
    """
    if device.type not in ("cpu", "cuda"):
        raise TSGError(f"The benchmark has no clock for {device}. Use --device cpu or --device cuda.")
    if repeats < 1:
        raise TSGError(f"--repeats must be 1 or more, not {repeats}.")
    if prompt_tokens not in _PROMPT_TOKENS:
        raise TSGError(f"--prompt-tokens must be from 16 to 512, not {prompt_tokens}.")
    dtype = getattr(torch, dtype_name) if dtype_name else dtype_for(device)
    details: dict[str, dict[str, Any]] = {part: {} for part in _TITLES if part in parts}
    with torch.inference_mode(), torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        for part, cases in details.items():
            try:
                for name, case in _cases(part, device, dtype, repeats, prompt_tokens, quick, paper):
                    cases[name] = case
                    report(_line(part, name, case))
            except torch.cuda.OutOfMemoryError:
                report(f"{_TITLES[part]}: the remaining cases do not fit in this card's memory.")
                details[part] = cases | {"remaining cases": {"skipped": "out of memory"}}

    def worst_of(variant: str, *among: str) -> float | None:
        ratios = (case.get("ratio", {}) for part in among for case in details.get(part, {}).values())
        return max((ratio[variant] for ratio in ratios if variant in ratio), default=None)

    worst = {part: worst_of("planned" if part == "graph" else "ours", part) for part in details} | {
        "planned_layer": worst_of("planned", "cross_attention", "joint_attention"),
        "planned_run": worst_of("planned", "whole_run"),
        "planned_memory": worst_of("planned", "memory"),
    }
    setup = {"repeats": repeats, "prompt_tokens": prompt_tokens, "quick": quick}
    return worst | _machine(device, dtype) | setup | {"details": details}


def _line(part: str, name: str, case: dict[str, Any]) -> str:
    if "skipped" in case:
        return f"{_TITLES[part]}, {name}: {case['skipped']}"
    plain = (
        f"{case['peak_bytes']['plain'] / 2**20:,.0f} MiB"
        if "seconds" not in case
        else f"{case['seconds']['plain'] * 1000:,.2f} ms"
    )
    ratios = (
        f"{key.replace('_', ' ')} {ratio:.3f}" for key, ratio in case["ratio"].items() if key != "plain"
    )
    return f"{_TITLES[part]}, {name}: plain {plain}; {', '.join(ratios)}"


def describe(result: dict[str, Any]) -> str:
    heading = "Ratios to the unsteered equivalent on {device}, {dtype}, torch {torch} ({clock})".format(
        **result
    )
    lines = [
        _line(part, name, case) for part, cases in result["details"].items() for name, case in cases.items()
    ]
    warning = ["These are toy sizes (--quick), which say nothing about real ones."] if result["quick"] else []
    return "\n".join([heading, *lines, *warning])
