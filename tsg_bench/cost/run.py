"""The time and memory of a whole run: a stock WanPipeline around a random Wan of real width."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import torch

from tsg_core.errors import require
from tsg_core.language.spec import Spec
from tsg_core.models import DEFAULT_MODEL
from tsg_core.pipelines.guidance import guiding
from tsg_core.steering.base import BaseSteering
from tsg_core.steering.planned import PlannedSteering
from tsg_core.steering.run import Steering
from tsg_core.steering.settings import Settings

from ..explicit import ExplicitSteering
from .layers import BINDING, SPEC
from .meters import now, peak_bytes, typical

_CFG = 5.0
_VARIANTS: dict[str, tuple[Callable[..., BaseSteering], str] | None] = {
    "plain": None,
    "explicit": (ExplicitSteering, "cfg+tsg"),
    "ours": (Steering, "cfg+tsg"),
    "direct": (Steering, "direct"),
    "planned": (PlannedSteering, "planned"),
    "ours_without_triton": (partial(Steering, triton=False), "cfg+tsg"),
    "direct_without_triton": (partial(Steering, triton=False), "direct"),
}


@dataclass(frozen=True)
class Job:
    width: int = 832
    height: int = 480
    length: int = 81
    steps: int = 10
    layers: int = 4
    heads: int = 12
    feed_forward: int = 8960
    text_width: int = 4096


def default_job(device: torch.device, quick: bool) -> Job:
    if quick:
        return Job(32, 32, layers=1, heads=1, feed_forward=32, text_width=16)
    return Job() if device.type == "cuda" else Job(64, 48, layers=2)


class Sampler:
    def __init__(self, job: Job, prompt_tokens: int, device: torch.device, dtype: torch.dtype) -> None:
        diffusers = require("diffusers", "The whole-run benchmark")
        with torch.random.fork_rng([device] if device.type == "cuda" else []), device:
            torch.manual_seed(0)
            transformer = diffusers.WanTransformer3DModel(
                num_attention_heads=job.heads,
                num_layers=job.layers,
                ffn_dim=job.feed_forward,
                text_dim=job.text_width,
            )
            self._text = torch.randn(2, 1, 512, job.text_width, dtype=dtype)
        self._text[:, :, prompt_tokens:] = 0
        # diffusers' own `to` warns about the few modules that a checkpoint keeps in float32.
        torch.nn.Module.to(transformer, dtype)
        scheduler = diffusers.UniPCMultistepScheduler(
            prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=3.0
        )
        self._pipe = diffusers.WanPipeline(
            tokenizer=None, text_encoder=None, vae=None, transformer=transformer.eval(), scheduler=scheduler
        )
        self._pipe.set_progress_bar_config(disable=True)
        self.device = device

    def step_times(self, job: Job, variant: str) -> list[float]:
        """Sample once. The first step's time includes setting the run up."""
        marks = [now(self.device)]

        def mark(pipe: Any, step: int, timestep: Any, tensors: dict[str, Any]) -> dict[str, Any]:
            marks.append(now(self.device))
            return tensors

        with self._steering(job, variant):
            self._pipe(
                prompt_embeds=self._text[0],
                negative_prompt_embeds=self._text[1],
                width=job.width,
                height=job.height,
                num_frames=job.length,
                num_inference_steps=job.steps,
                guidance_scale=_CFG,
                generator=torch.Generator(self.device).manual_seed(0),
                output_type="latent",
                callback_on_step_end=mark,
            )
        return [stop - start for start, stop in pairwise(marks)]

    def _steering(self, job: Job, variant: str) -> Any:
        if (recipe := _VARIANTS[variant]) is None:
            return nullcontext()
        build, mode = recipe
        settings = Settings(mode=mode)
        run = build(
            Spec.parse(SPEC).on_grid(DEFAULT_MODEL.latent_frames(job.length), 5),
            BINDING,
            settings,
            job.layers,
        )
        run.collapse_padding(self._text[0])
        return guiding(self._pipe, run, settings, _CFG)


def _names(device: torch.device, paper: bool) -> list[str]:
    if not paper:
        return ["plain", "planned"]
    return [name for name in _VARIANTS if device.type == "cuda" or "triton" not in name]


def measure_run(sampler: Sampler, job: Job, repeats: int, paper: bool = True) -> dict[str, Any]:
    """A run's time is the sum of each step's typical time, which is steadier than that of whole runs."""
    names = _names(sampler.device, paper)
    for name in names:
        sampler.step_times(replace(job, steps=1), name)
    rounds = [{name: sampler.step_times(job, name) for name in names} for _ in range(repeats)]
    guided = Settings().guided_steps(job.steps)
    # Steps of one kind do the same work: the first, which also sets up, and those up to each window's end.
    edges = {0, 1, guided, Settings(mode="planned").guided_steps(job.steps), job.steps}
    kinds = [range(start, stop) for start, stop in pairwise(sorted(edges))]
    seconds = {
        name: sum(
            len(kind) * typical([times[name][step] for times in rounds for step in kind], sampler.device)
            for kind in kinds
        )
        for name in names
    }
    ratio = {name: time / seconds["plain"] for name, time in seconds.items()}
    return {
        "job": asdict(job),
        "guided_steps": guided,
        "seconds": seconds,
        "ratio": ratio,
    }


def measure_memory(sampler: Sampler, job: Job, names: list[str]) -> dict[str, Any]:
    """Peak memory over a guided and an unguided step. Weights would hide a difference, so are left out."""
    peaks = {
        name: peak_bytes(partial(sampler.step_times, replace(job, steps=2), name), sampler.device)
        for name in names
    }
    return {"peak_bytes": peaks, "ratio": {name: peak / peaks["plain"] for name, peak in peaks.items()}}


def measure_memories(
    sampler: Sampler, job: Job, large: bool, paper: bool = True
) -> Iterator[tuple[str, dict[str, Any]]]:
    names = _names(sampler.device, paper)
    cases = [(job, names)]
    if large:
        few = [name for name in names if name in ("plain", "planned", "ours", "ours_without_triton")]
        cases += [(replace(job, width=1280, height=704, length=121), few), (replace(job, length=809), few)]
    for case, chosen in cases:
        yield f"{case.width}x{case.height}x{case.length}", measure_memory(sampler, case, chosen)
