"""Measures long videos on the tiny Wan, in a real ComfyUI and on the CPU.

    python benchmarks/long_videos.py windows    how often a spec that spans context windows is met
    python benchmarks/long_videos.py schedules  the same for the windows' other schedules, and unsteered
    python benchmarks/long_videos.py chain      the same for three chained clips
    python benchmarks/long_videos.py cost       time and memory for one window, at 81 and 801 frames
    python benchmarks/long_videos.py repair     resampling a clip's failed span, against a new seed

ComfyUI is found as the tests find it: COMFYUI_PATH, the install around the pack, or ~/comfy/ComfyUI.
"""

import argparse
import functools
import importlib
import logging
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT), str(ROOT / "tests")]

from support.comfy_checkout import find_checkout  # noqa: E402
from support.comfy_process import InProcess  # noqa: E402

from tsg_core.bench.cost.meters import peak_bytes  # noqa: E402
from tsg_core.bench.statistics import paired, share  # noqa: E402
from tsg_core.logic.planner import Planner  # noqa: E402
from tsg_core.testbed.cases import CASES, PLAIN_CASES, Case  # noqa: E402
from tsg_core.testbed.pixels import clips_are_clean, label_clips  # noqa: E402
from tsg_core.testbed.world import FPS, FRAMES, LENGTH  # noqa: E402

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
MARGIN = 1  # latent frames that a repair redraws on each side of the faults


class Testbed:
    """The demo model, driven through ComfyUI's own nodes."""

    def __init__(self, comfy: InProcess, share: float | None) -> None:
        self._share = share
        comfy.load_extras("context_windows")
        self.one, self.call = comfy.one, comfy.call
        self.model, self._clip, _ = comfy.call("TSGDemoLoader")
        self._negative = self.one("CLIPTextEncode", clip=self._clip, text="")

    def spec(self, case: Case, length: int) -> Any:
        return self.one("TSGTemporalSpec", text=case.spec, length=length, fps=float(FPS))

    def patched(self, mode: str | None, steps: int = 20, n_tsg: int = -1) -> Any:
        if mode is None:
            return self.model
        if mode == "planned" and self._share and n_tsg < 0:
            n_tsg = round(self._share * steps)
        return self.one("TSGModelPatch", model=self.model, rho=1.0, eta=1.0, n_tsg=n_tsg, mode=mode)

    def windowed(self, model: Any, **inputs: Any) -> Any:
        """The Wan node's defaults, with its window and overlap scaled to the tiny model's clip."""
        usual = {"context_length": LENGTH, "context_overlap": 16, "context_schedule": "standard_uniform"}
        usual |= {"context_stride": 1, "closed_loop": False, "fuse_method": "pyramid", "freenoise": True}
        model = self.one("WanContextWindowsManual", model=model, **usual | inputs)
        handler = model.model_options["context_handler"]
        handler.execute = functools.partial(_for_a_batch, handler.execute)
        return model

    def sample(
        self, model: Any, case: Case, spec: Any, latent: dict[str, Tensor], seed: int, steps: int = 20
    ) -> Tensor:
        """At cfg 5, or at cfg 1 in 4 steps or fewer."""
        return self.one(
            "KSampler",
            model=model,
            positive=self.one("TSGTextEncode", clip=self._clip, prompt=case.prompt, spec=spec),
            negative=self._negative,
            latent_image=latent,
            **{"seed": seed, "steps": steps, "cfg": 5.0 if steps > 4 else 1.0},
            **{"sampler_name": "euler", "scheduler": "simple", "denoise": 1.0},
        )["samples"]


def _for_a_batch(
    execute: Any, passes: Any, model: Any, conds: Any, x: Tensor, sigma: Tensor, *rest: Any
) -> Any:
    """ComfyUI's windows fail on a batch, whose sigmas they take for frames. Batches make this quicker."""

    def run(model: Any, conds: Any, x: Tensor, _: Tensor, *rest: Any) -> Any:
        return passes(model, conds, x, sigma, *rest)

    return execute(run, model, conds, x, sigma[:1], *rest)


def empty(clips: int, length: int, size: int = 8) -> dict[str, Tensor]:
    return {"samples": torch.zeros(clips, 3, (length - 1) // 4 + 1, size, size)}


def redrawing(clips: Tensor, frames: Tensor) -> dict[str, Tensor]:
    """A latent whose noise mask frees only `frames`, which is bool [clips, frames]."""
    return {"samples": clips, "noise_mask": frames[:, None, :, None, None].expand_as(clips).float()}


def labels_of(clips: Tensor) -> list[dict[str, list[bool]]]:
    rows = label_clips(clips)
    return [{colour: row[clip].tolist() for colour, row in rows.items()} for clip in range(len(clips))]


def verdicts(spec: Any, clips: Tensor) -> list[tuple[bool, bool]]:
    """Whether each clip is satisfied, and whether it is satisfied and clean."""
    held = map(spec.grid().holds, labels_of(clips))
    return [(ok, ok and clean) for ok, clean in zip(held, clips_are_clean(clips).tolist(), strict=True)]


def percent(outcomes: Sequence[bool]) -> str:
    found = share(outcomes)
    return f"{found.share:.0%} ({found.hits} of {found.trials}; {found.low:.0%} to {found.high:.0%})"


def row(name: str, make: Callable[[Case], list[tuple[bool, bool]]]) -> str:
    results = {case.id: make(case) for case in LONG_CASES}
    satisfied, clean = zip(*(pair for pairs in results.values() for pair in pairs), strict=True)
    misses = [f"{key} {n}" for key, pairs in results.items() if (n := sum(not ok for ok, _ in pairs))]
    return f"{name}: satisfied {percent(satisfied)}, and clean {percent(clean)}. Misses: {', '.join(misses)}"


def in_windows(bed: Testbed, clips: int, seed: int, mode: str | None, schedule: str) -> str:
    model = bed.windowed(bed.patched(mode), **SCHEDULES[schedule])

    def make(case: Case) -> list[tuple[bool, bool]]:
        spec = bed.spec(case, LONG)
        return verdicts(spec, bed.sample(model, case, spec, empty(clips, LONG), seed_of(case, seed)))

    return row(f"{mode or 'unsteered'}, {schedule}", make)


def windows(bed: Testbed, clips: int, seed: int) -> Iterator[str]:
    yield in_windows(bed, clips, seed, "planned", "standard_uniform")


def schedules(bed: Testbed, clips: int, seed: int) -> Iterator[str]:
    yield in_windows(bed, clips, seed, None, "standard_uniform")
    yield from (in_windows(bed, clips, seed, "planned", name) for name, inputs in SCHEDULES.items() if inputs)


def seed_of(case: Case, seed: int) -> int:
    """Every case has noise of its own."""
    return 100_000 * seed + int(case.id, 36)


def chain(bed: Testbed, clips: int, seed: int) -> Iterator[str]:
    """The tiny model has no image input, so a noise mask holds each clip's first frame."""

    def make(case: Case) -> list[tuple[bool, bool]]:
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
        return verdicts(whole, torch.cat(made, dim=2))

    yield row("planned", make)


def cost(bed: Testbed, clips: int, seed: int) -> Iterator[str]:
    """The mean time and the peak memory of one 81-frame window's pass, with 16 tokens a frame."""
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

    for mode in (None, "planned"):
        times: dict[int, list[float]] = {81: [], 801: []}
        for length in (81, 81, 801, 81, 81):
            times[length] += measured(mode, length, seconds)
        for length, found in times.items():
            peak = max(measured(mode, length, lambda work: peak_bytes(work, torch.device("cpu"))))
            milliseconds = 1000 * statistics.mean(found)
            yield f"{mode or 'unsteered'}, {length} frames: {milliseconds:.1f} ms, {peak / 2**20:.2f} MiB"


def span_at_fault(planner: Planner, labels: dict[str, list[bool]]) -> Tensor:
    """From the first to the last frame in which the clip departs from the plan nearest to it."""
    plan = planner.choose({name: [1.0 if seen else -1.0 for seen in own] for name, own in labels.items()})
    wrong = [
        frame
        for name, wishes in plan.rows.items()
        for frame, wish in enumerate(wishes)
        if wish not in (None, labels[name][frame])
    ]
    return (torch.arange(FRAMES) >= min(wrong) - MARGIN) & (torch.arange(FRAMES) <= max(wrong) + MARGIN)


def repair(bed: Testbed, clips: int, seed: int) -> Iterator[str]:
    """Each failed clip gets one repair and one new clip, both from the same new noise."""
    for mode, steps in (("planned", 4), ("cfg+tsg", 20)):
        model, spans = bed.patched(mode, steps), []
        outcomes: dict[str, list[tuple[bool, bool]]] = {"repair": [], "new seed": []}
        spent = dict.fromkeys(outcomes, 0.0)
        for case in (*CASES.values(), *PLAIN_CASES.values()):
            spec = bed.spec(case, LENGTH)
            first = bed.sample(model, case, spec, empty(clips, LENGTH), seed_of(case, seed), steps)
            failed = first[[not ok for ok, _ in verdicts(spec, first)]]
            if not len(failed):
                continue
            planner = Planner(case.grid)
            masks = torch.stack([span_at_fault(planner, labels) for labels in labels_of(failed)])
            spans += masks.float().mean(1).tolist()
            for arm, latent in (
                ("repair", redrawing(failed, masks)),
                ("new seed", empty(len(failed), LENGTH)),
            ):
                start = time.process_time()
                again = bed.sample(model, case, spec, latent, seed_of(case, seed + 1), steps)
                spent[arm] += time.process_time() - start
                outcomes[arm] += verdicts(spec, again)
        yield f"{mode}, {steps} steps: {len(spans)} failed clips"
        if spans:
            for arm, pairs in outcomes.items():
                mended, clean = zip(*pairs, strict=True)
                yield f"  {arm}: mended {percent(mended)}, and clean {percent(clean)}"
            gain = paired(*([ok for ok, _ in outcomes[arm]] for arm in ("new seed", "repair")))
            yield f"  repair less new seed: {gain.gain:+.0%} ({gain.low:+.0%} to {gain.high:+.0%})"
            ratio = spent["repair"] / spent["new seed"]
            yield f"  a repair redraws {statistics.mean(spans):.0%} of the frames, in {ratio:.2f} of the time"


def main() -> None:
    clips = {windows: 4, schedules: 1, chain: 3, cost: 1, repair: 10}
    studies = {study.__name__: study for study in clips}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="+", choices=list(studies))
    parser.add_argument("--clips", type=int, help="for each case (default: from 1 to 10, by study)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--share", type=float, help="of the steps that planned mode steers (default: its own)"
    )
    arguments = parser.parse_args()
    if (checkout := find_checkout()) is None:
        raise SystemExit("No ComfyUI checkout was found. Set COMFYUI_PATH.")
    torch.set_num_threads(1)
    sys.path.insert(0, str(checkout))
    importlib.import_module("comfy.cli_args").args.use_pytorch_cross_attention = True  # as on a card
    with tempfile.TemporaryDirectory() as base:
        bed = Testbed(InProcess(checkout, Path(base)), arguments.share)
        logging.disable(logging.WARNING)
        sys.modules["comfy.utils"].set_progress_bar_enabled(False)
        for name in arguments.studies:
            print(f"{name}:")
            for line in studies[name](bed, arguments.clips or clips[studies[name]], arguments.seed):
                print(line, flush=True)


if __name__ == "__main__":
    main()
