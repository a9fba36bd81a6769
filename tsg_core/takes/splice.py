"""Puts the redrawn spans of a take in place of the old ones. All else stays the take's own, bit for bit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..logic.runs import stretches
from ..models import TimedSpec
from .spans import Seconds
from .take import Take, Waveform, converted, padded, resized

MARGIN = 0.25  # seconds that are redrawn on each side of a span, so that the model can lead into it
WIDE_MARGIN = 0.75  # after a try that failed: the kept frames beside a fault can hold it in place
FADE = 0.125  # seconds beyond those, over which the redrawn take gives way to the old one


@dataclass(frozen=True)
class Redraw:
    spec: TimedSpec
    latents: frozenset[int]
    picture: bool = True
    sound: bool = True

    @classmethod
    def of(
        cls, spec: TimedSpec, spans: Sequence[Seconds], picture: bool, sound: bool, margin: float = MARGIN
    ) -> "Redraw":
        """A latent frame holds the time from the one before it to its own."""
        clock = spec.clock()
        latents = frozenset(
            at
            for at in range(clock.frames)
            for start, end in spans
            if start - margin + 1e-6 < clock.time(at) and clock.time(at - 1) < end + margin - 1e-6
        )
        return cls(spec, latents, picture, sound)

    @property
    def frames(self) -> list[range]:
        """Of the video."""
        indices = self.spec.model.frame_indices(self.spec.made_length)
        return [
            range(indices[run[0] - 1] + 1 if run[0] else 0, indices[run[-1]] + 1)
            for run in stretches(self.latents)
        ]

    @property
    def seconds(self) -> list[Seconds]:
        """The sound may outlast the picture, so a span that reaches the end has none."""
        fps, length = self.spec.fps, self.spec.made_length
        return [(run.start / fps, run.stop / fps if run.stop < length else math.inf) for run in self.frames]

    def _weights(self, count: int, rate: float) -> Tensor:
        """For the redrawn take, in each frame or sample."""
        middles, weights = (torch.arange(count, dtype=torch.float64) + 0.5) / rate, torch.zeros(count)
        for start, end in self.seconds:
            outside = torch.maximum(start - middles, middles - end)
            weights = weights.maximum((1 - outside / FADE).clamp(0, 1).float())
        return weights

    @property
    def changed(self) -> set[int]:
        """The frames that are no longer the take's own, in picture or in sound."""
        return set(self._weights(self.spec.made_length, self.spec.fps).nonzero().flatten().tolist())

    def spliced(self, take: Take, redrawn: Take) -> Take:
        images = self._images(take.images, redrawn.images) if self.picture else take.images
        if self.sound and take.audio and redrawn.audio:
            return Take(images, self._audio(take.audio, redrawn.audio))
        return Take(images, take.audio)

    def _images(self, old: Tensor, new: Tensor) -> Tensor:
        images, weights = old.clone(), self._weights(len(old), self.spec.fps).to(old)
        for at in self.changed:
            frame = resized(new[at : at + 1, ..., :3], *old.shape[1:3])[0].to(old)
            images[at, ..., :3] = torch.lerp(old[at, ..., :3], frame, weights[at])
        return images

    def _audio(self, old: Waveform, new: Waveform) -> Waveform:
        own, rate = old["waveform"], old["sample_rate"]
        redrawn = converted(new, rate, own.shape[1]).to(own)
        # Where the redrawn sound ends first, the old one fades back in.
        left = redrawn.shape[-1] - torch.arange(own.shape[-1])
        ending = (left / (0.01 * rate)).clamp(0, 1) if left[-1] <= 0 else torch.ones(1)
        weights = self._weights(own.shape[-1], rate).minimum(ending).to(own)
        return {"waveform": torch.lerp(own, padded(redrawn, own.shape[-1]), weights), "sample_rate": rate}
