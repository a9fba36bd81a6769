"""One guided step: the outer loop of Algorithm 3. ComfyUI and diffusers are adapters of it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import TSGError
from ..patching import uncompiled
from .base import BaseSteering, Frames
from .fusion import apparent_scale
from .prefix import Prefix
from .run import Steering
from .settings import Settings


@dataclass(frozen=True)
class Pass:
    """How a host is to run the positive prompt through the model."""

    steer: bool  # send the attention to text through the Steering
    # Set for the two passes that Eq. 1 subtracts. They must use the same arithmetic, with no low-precision
    # shortcuts, and send what precedes the first bias through this prefix.
    pair: Prefix | None = None


@dataclass(frozen=True)
class Sound:
    """The soundtrack in a flat prediction [clips, 1, values]. It has its own norms in Eq. 1."""

    start: int
    cfg: float | None


class GuidedStep:
    """The host takes its conditional prediction from `conditional`, forms CFG, and gives that to `guide`."""

    def __init__(self, steering: BaseSteering, index: int, hint: str = "") -> None:
        self.steering = steering
        self.ran = False
        self.index, self._hint = index, hint
        self._pair: tuple[Steering, Tensor, Tensor] | None = None

    def conditional(
        self,
        forward: Callable[[Pass], Tensor],
        frames: Frames | None = None,
        excused: Callable[[], bool] = lambda: False,
    ) -> Tensor:
        self.ran, steering = True, self.steering
        steered_pass = steering.steered_pass(self.index, self._hint, frames, excused)
        if not (steering.settings.paired and isinstance(steering, Steering)):
            with steered_pass:
                return forward(Pass(steer=True))
        prefix = Prefix(steering.layers[0])
        with uncompiled():
            with prefix.recording():
                cond = forward(Pass(steer=False, pair=prefix))
            with prefix.replaying(), steered_pass:
                steered = forward(Pass(steer=True, pair=prefix))
        if self.index in steering.ledger.steps:
            self._pair = steering, cond, steered
        return cond.clone()  # Some rescalers work in place.

    def guide(
        self,
        guided: Tensor,
        unconditional: Callable[[], Tensor],
        cfg: float | None,
        sound: Sound | None = None,
    ) -> Tensor:
        """Eq. 1. Hosts skip the negative pass at cfg 1, so it is asked for only when it is needed.

        Where a host does not know the CFG scale, it is read from the predictions.
        """
        if self._pair is None:
            return guided
        steering, cond, steered = self._pair
        predictions = guided, cond, unconditional(), steered

        def fused(part: slice, scale: float | None) -> Tensor:
            guided, cond, uncond, steered = (prediction[..., part] for prediction in predictions)
            scale = apparent_scale(guided, cond, uncond) if scale is None else scale
            return steering.fuse(guided, cond, uncond, steered, scale)

        if sound is None:
            return fused(slice(None), cfg)
        return torch.cat([fused(slice(sound.start), cfg), fused(slice(sound.start, None), sound.cfg)], dim=-1)


def require_contrast(settings: Settings, has_negative: bool, same_as_positive: bool) -> None:
    """Eq. 1 makes TSG as strong as CFG's own term, so there must be one, and it must not be zero."""
    if settings.paired and not has_negative:
        raise TSGError(
            "The mode cfg+tsg needs a negative prompt even at cfg 1, and there is none. "
            "Give one, which may be empty, or set the mode to planned or direct."
        )
    if settings.paired and same_as_positive:
        raise TSGError(
            "The negative prompt equals the prompt. TSG takes its strength from their difference, even at "
            "cfg 1, so it would do nothing. Use another or an empty negative prompt, or set the mode to "
            "planned or direct."
        )
