"""Looks at a sampler's denoised prediction part of the way in, and ends a run that is going wrong.

The look happens inside the sampler's own callback. A run that passes goes on with all its state, so it
makes exactly the clip that its seed makes without the look.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import comfy.sampler_helpers
import comfy.utils
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ....tsg_core.checker.retry import Dropped
from ....tsg_core.steering.schedule import level_after
from .samplers import with_model

_KEY = "tsg_early_check"


@dataclass
class EarlyLook:
    """One seed's look. Its samplers share it, so that two experts count as one run."""

    share: float  # of the schedule
    look: Callable[[Tensor], None]  # gets the decoded frames, and raises Dropped to end the run
    looked: bool = False
    dropped: bool = False

    def watch(self, source: Any, vae: Any) -> Any:
        """A copy of a model or a guider that makes the look."""

        def attach(model: Any) -> None:
            # Ours is outermost, so that no other wrapper takes a dropped run for a finished one.
            others = model.wrappers.get(WrappersMP.OUTER_SAMPLE, {})
            model.wrappers[WrappersMP.OUTER_SAMPLE] = {_KEY: [partial(self._sample, vae)], **others}

        return with_model(source, attach)

    def _sample(
        self,
        vae: Any,
        executor: Any,
        noise: Tensor,
        latent: Tensor,
        sampler: Any,
        sigmas: Tensor,
        mask: Tensor | None = None,
        callback: Any = None,
        *args: Any,
        **keywords: Any,
    ) -> Tensor:
        if self.dropped:
            return latent
        guider, levels = executor.class_obj, sigmas.tolist()
        sampling = guider.model_patcher.get_model_object("model_sampling")
        due = level_after(self.share, sampling.percent_to_sigma)

        def after_step(step: int, denoised: Tensor, x: Tensor, steps: int) -> None:
            if callback:
                callback(step, denoised, x, steps)
            if not self.looked and 0 < levels[min(step + 1, len(levels) - 1)] <= due:
                self.looked = True
                self.look(_decode(guider.inner_model, vae, denoised, keywords.get("latent_shapes")))
                # The VAE and the labeller may have pushed the model off the card.
                comfy.sampler_helpers.prepare_sampling(
                    guider.model_patcher, noise.shape, guider.conds, guider.model_options
                )

        try:
            result: Tensor = executor(noise, latent, sampler, sigmas, mask, after_step, *args, **keywords)
        except Dropped:
            self.dropped = True
            comfy.sampler_helpers.cleanup_models(guider.conds, guider.loaded_models)
            return latent
        return result


def _decode(model: Any, vae: Any, denoised: Tensor, shapes: list[Any] | None) -> Tensor:
    """As VAE Decode does: the clips of a batch end to end. Packed with audio, the video comes first."""
    latent = model.process_latent_out(denoised.float())
    if shapes and shapes[1:]:
        latent = comfy.utils.unpack_latents(latent, shapes)[0]
    images: Tensor = vae.decode(latent)
    return images.flatten(0, -4)
