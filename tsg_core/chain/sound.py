"""Joins the sound of chained clips."""

import torch
from torch import Tensor

_FADE = 0.01  # seconds; a sudden step in a wave is a click


def _fitted(waveform: Tensor, samples: int) -> Tensor:
    """A model's sound is a little longer or shorter than its picture."""
    return torch.nn.functional.pad(waveform, (0, samples - waveform.shape[-1]))


def joined_sound(earlier: Tensor, later: Tensor, start: int, join: int, end: int, rate: int) -> Tensor:
    """Both are [..., samples]. The later one begins at `start`, takes over at `join`, and stops at `end`.

    These count from the start of the whole video, so that rounding does not add up from clip to clip.
    """
    fade, reach = round(_FADE * rate), min(earlier.shape[-1], join)
    # One that ends early is left short, so that the next join fades it where it really ends.
    stop = max(min(start + later.shape[-1], end), join)
    earlier, later = _fitted(earlier, join), _fitted(later.to(earlier), stop - start)
    ramp = torch.linspace(0, 1, fade).to(earlier)
    earlier[..., max(reach - fade, 0) : reach] *= ramp.flip(0)[-reach:]
    rises = max(reach - fade, start) - start  # within the shared frames, if they are long enough
    later[..., :rises] = 0
    later[..., rises : rises + fade] *= ramp[: later.shape[-1] - rises]
    later[..., : join - start] += earlier[..., start:]
    return torch.cat([earlier[..., :start], later], -1)
