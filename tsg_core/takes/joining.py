"""Joins the clips of a chain into one take."""

import torch
from torch import Tensor

from ..chain import ChainedSpec
from ..errors import TSGError
from .take import Take, Waveform, converted, padded

_FADE = 0.01  # seconds; a sudden step in a wave is a click


class Joined:
    """The video so far. It has its whole size from the start, and lies in the computer's memory."""

    def __init__(self, chain: ChainedSpec) -> None:
        self._chain, self.clips = chain, 0
        self._images = torch.empty(0)
        self._audio: Waveform | None = None

    def add(self, clip: Take) -> None:
        link = self._chain.links[self.clips]
        if len(clip.images) != link.length:
            raise TSGError(
                f"Clip {self.clips + 1} should have {link.length} frames and has {len(clip.images)}. Sample "
                "one clip at a time, and interpolate or trim frames only after the clips are joined."
            )
        if not self.clips:
            self._images = clip.images.new_empty(self._chain.length, *clip.images.shape[1:], device="cpu")
        require_same_size(self._images, clip.images, self.clips + 1)
        shared = self._chain.overlap if self.clips else 0
        self._images[link.start + shared : link.end] = clip.images[shared : link.end - link.start]
        self.clips += 1
        if clip.audio:
            self._audio = (
                with_sound_of(self._chain, self.clips, self._audio, clip.audio) if self._audio else clip.audio
            )

    def _sound(self, start: int, end: int) -> Waveform | None:
        if not self._audio:
            return None
        rate = self._audio["sample_rate"]
        first, last = (round(frame * rate / self._chain.fps) for frame in (start, end))
        return {"waveform": padded(self._audio["waveform"], last)[..., first:].clone(), "sample_rate": rate}

    @property
    def tail(self) -> Take:
        """What the next clip takes over."""
        start, end = self._chain.links[self.clips].start, self._chain.links[self.clips - 1].end
        return Take(self._images[start:end].clone(), self._sound(start, end))

    @property
    def whole(self) -> Take:
        return Take(self._images, self._sound(0, self._chain.length))


def require_same_size(earlier: Tensor, images: Tensor, number: int) -> None:
    if earlier.shape[1:] != images.shape[1:]:
        sizes = [f"{frames.shape[2]}x{frames.shape[1]}" for frames in (images, earlier)]
        raise TSGError(
            f"Clip {number} is {sizes[0]} and the video so far is {sizes[1]}. Give all clips one size."
        )


def with_sound_of(chain: ChainedSpec, number: int, earlier: Waveform, audio: Waveform) -> Waveform:
    """The sound so far, followed by that of this clip."""
    link, rate, so_far = chain.links[number - 1], earlier["sample_rate"], earlier["waveform"]
    frames = link.start, link.start + chain.overlap, link.end
    start, join, end = (round(frame * rate / chain.fps) for frame in frames)
    later = converted(audio, rate, so_far.shape[1])
    return {"waveform": joined_sound(so_far, later, start, join, end, rate), "sample_rate": rate}


def joined_sound(earlier: Tensor, later: Tensor, start: int, join: int, end: int, rate: int) -> Tensor:
    """Both are [..., samples]. The later one begins at `start`, takes over at `join`, and stops at `end`.

    These count from the start of the whole video, so that rounding does not add up from clip to clip.
    """
    fade, reach = round(_FADE * rate), min(earlier.shape[-1], join)
    # One that ends early is left short, so that the next join fades it where it really ends.
    stop = max(min(start + later.shape[-1], end), join)
    earlier, later = padded(earlier, join), padded(later.to(earlier), stop - start)
    ramp = torch.linspace(0, 1, fade).to(earlier)
    earlier[..., max(reach - fade, 0) : reach] *= ramp.flip(0)[-reach:]
    rises = max(reach - fade, start) - start  # within the shared frames, if they are long enough
    later[..., :rises] = 0
    later[..., rises : rises + fade] *= ramp[: later.shape[-1] - rises]
    later[..., : join - start] += earlier[..., start:]
    return torch.cat([earlier[..., :start], later], -1)
