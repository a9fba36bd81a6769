"""The tiny Wan, sampled through ComfyUI's own nodes."""

import functools
from typing import Any

import torch
from torch import Tensor

from tsg_core.testbed.cases import Case
from tsg_core.testbed.world import FPS, LENGTH

from ..comfyui.process import InProcess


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
        clips: Tensor = self.one(
            "KSampler",
            model=model,
            positive=self.one("TSGTextEncode", clip=self._clip, prompt=case.prompt, spec=spec),
            negative=self._negative,
            latent_image=latent,
            **{"seed": seed, "steps": steps, "cfg": 5.0 if steps > 4 else 1.0},
            **{"sampler_name": "euler", "scheduler": "simple", "denoise": 1.0},
        )["samples"]
        return clips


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
