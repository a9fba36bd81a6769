"""How often a spec is met across context windows and chained clips, and what a window costs."""

import time
from collections.abc import Callable, Iterable, Mapping
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from tsg_core.testbed.cases import CASES, PLAIN_CASES, Case
from tsg_core.testbed.world import FRAMES, LENGTH

from ..cost.meters import peak_bytes
from ..runner import Journal
from ..trials import (
    ClipVerdict,
    Outcomes,
    compare_methods,
    describe_methods,
    judge_clips,
    run_trials,
)
from .graphs import Testbed, empty, redrawing

LONG = 3 * (LENGTH - 1) + 1  # 9 s: three times what the model was trained on
LONG_CASES = [
    *CASES.values(),
    Case("app", "Appears at a time", "a cyan box", "cyan appears at 4.5s"),
    Case("win", "Appears in a window", "a magenta box", "magenta appears between 2s and 7s"),
    Case("lvs", "Leaves at a time", "a yellow box", "yellow leaves at 6.5s"),
    Case("vis", "A visit", "a cyan box", "cyan appears at 2s and leaves at 7s"),
    PLAIN_CASES["thr"],
]
SCHEDULES: dict[str, dict[str, Any]] = {
    "standard_uniform": {},
    "standard_static": {"context_schedule": "standard_static"},
    "standard_uniform, stride 2": {"context_stride": 2},
    "looped_uniform, closed": {"context_schedule": "looped_uniform", "closed_loop": True},
    "batched": {"context_schedule": "batched"},
}

Findings = tuple[str, dict[str, Any]]  # in words, and as data


def seed_of(case: Case, seed: int) -> int:
    """Every case has noise of its own."""
    return 100_000 * seed + int(case.id, 36)


def _scored(outcomes: Mapping[str, Outcomes]) -> Findings:
    result = compare_methods(outcomes, ())
    return describe_methods(result), result


def _in_windows(
    bed: Testbed, clips: int, seed: int, journal: Journal, settings: Iterable[tuple[str | None, str]]
) -> Findings:
    """`settings` are pairs of a mode and a schedule."""
    named = {f"{mode or 'unsteered'}, {schedule}": (mode, schedule) for mode, schedule in settings}

    def judge(name: str, case: Case) -> list[ClipVerdict]:
        (mode, schedule), spec = named[name], bed.spec(case, LONG)
        model = bed.windowed(bed.patched(mode), **SCHEDULES[schedule])
        return judge_clips(
            spec.grid(), bed.sample(model, case, spec, empty(clips, LONG), seed_of(case, seed))
        )

    return _scored(run_trials(named, LONG_CASES, judge, journal))


def windows(bed: Testbed, clips: int, seed: int, journal: Journal) -> Findings:
    return _in_windows(bed, clips, seed, journal, [("planned", "standard_uniform")])


def schedules(bed: Testbed, clips: int, seed: int, journal: Journal) -> Findings:
    others = [("planned", name) for name, inputs in SCHEDULES.items() if inputs]
    return _in_windows(bed, clips, seed, journal, [(None, "standard_uniform"), *others])


def chain(bed: Testbed, clips: int, seed: int, journal: Journal) -> Findings:
    """The tiny model has no image input, so a noise mask holds each clip's first frame."""

    def judge(name: str, case: Case) -> list[ClipVerdict]:
        whole, count = bed.call("TSGChain", spec=bed.spec(case, LONG), clip_length=LENGTH, overlap=1)
        made: list[Tensor] = []
        for number in range(1, count + 1):
            latent = empty(clips, LENGTH)
            if made:
                latent["samples"][:, :, 0] = made[-1][:, :, -1]
                latent = redrawing(latent["samples"], torch.arange(FRAMES).expand(clips, -1) > 0)
            part = bed.one("TSGChainClip", spec=whole, clip=number)
            clip = bed.sample(bed.patched("planned"), case, part, latent, seed_of(case, seed + number))
            made.append(clip[:, :, bool(made) :])
        return judge_clips(whole.grid(), torch.cat(made, dim=2))

    return _scored(run_trials(["planned, chained"], LONG_CASES, judge, journal))


def cost(bed: Testbed, clips: int, seed: int, journal: Journal) -> Findings:
    """The mean time and the peak memory of one 81-frame window's pass, with 16 tokens a frame.

    It keeps no journal, since only the times of one process can be compared.
    """
    case = Case("cst", "", "a red and green light, a cyan box", "red then green\ncyan appears at 0.4")

    def measured(mode: str | None, length: int, meter: Callable[[Callable[[], None]], float]) -> list[float]:
        found: list[float] = []

        def around(executor: Any, model: Any, conds: Any, x: Tensor, *args: Any) -> Any:
            outputs: list[Any] = []
            if x.shape[2] != 21:  # the last window, which is shorter
                return executor(model, conds, x, *args)
            found.append(meter(lambda: outputs.extend(executor(model, conds, x, *args))))
            return outputs

        model = bed.windowed(bed.patched(mode, n_tsg=4), context_length=81, context_schedule="batched")
        model.model_options["context_handler"].causal_window_fix = False  # so that every window is 21 frames
        model.add_wrapper_with_key("calc_cond_batch", "meter", around)
        bed.sample(model, case, bed.spec(case, length), empty(1, length, 16), seed, steps=3)
        return found

    def seconds(work: Callable[[], None]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    rows = {}
    for mode in (None, "planned"):
        times: dict[int, list[float]] = {81: [], 801: []}
        for length in (81, 81, 801, 81, 81):
            times[length] += measured(mode, length, seconds)
        for length, found in times.items():
            peak = max(measured(mode, length, lambda work: peak_bytes(work, torch.device("cpu"))))
            rows[f"{mode or 'unsteered'}, {length} frames"] = {"seconds": fmean(found), "peak_bytes": peak}
    lines = [
        f"{name}: {1000 * row['seconds']:.1f} ms, {row['peak_bytes'] / 2**20:.2f} MiB"
        for name, row in rows.items()
    ]
    return "\n".join(lines), rows
