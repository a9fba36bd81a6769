"""One guided step: the outer loop of Algorithm 3. ComfyUI and diffusers are adapters of it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import TSGError
from ..patching import uncompiled
from .prefix import Prefix
from .run import Frames, Steering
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
    cfg: float


class GuidedStep:
    """The host takes its conditional prediction from `conditional`, forms CFG, and gives that to `guide`."""

    def __init__(self, steering: Steering, index: int, hint: str = "") -> None:
        self.steering = steering
        self.ran = False
        self.index, self._hint = index, hint
        self._pair: tuple[Tensor, Tensor] | None = None

    def conditional(
        self, forward: Callable[[Pass], Tensor], cfg: float, frames: Frames | None = None
    ) -> Tensor:
        self.ran = True
        steered_pass = self.steering.steered_pass(self.index, self._hint, frames, cfg)
        with uncompiled():
            if not self.steering.settings.paired:
                with steered_pass:
                    return forward(Pass(steer=True))
            prefix = Prefix(self.steering.layers[0])
            with prefix.recording():
                cond = forward(Pass(steer=False, pair=prefix))
            with prefix.replaying(), steered_pass:
                self._pair = cond, forward(Pass(steer=True, pair=prefix))
        return cond.clone()  # Some rescalers work in place.

    def guide(
        self, guided: Tensor, unconditional: Callable[[], Tensor], cfg: float, sound: Sound | None = None
    ) -> Tensor:
        """Eq. 1. Hosts skip the negative pass at cfg 1, so it is asked for only when it is needed."""
        if self._pair is None:
            return guided
        cond, steered = self._pair
        predictions = guided, cond, unconditional(), steered
        if sound is None:
            return self.steering.fuse(*predictions, cfg)

        def fused(part: slice, scale: float) -> Tensor:
            guided, cond, uncond, steered = (prediction[..., part] for prediction in predictions)
            return self.steering.fuse(guided, cond, uncond, steered, scale)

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
