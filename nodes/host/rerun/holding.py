"""Makes a sampler keep parts of a take, through the noise mask that ComfyUI's samplers already obey.

The take is encoded for each sampler at that sampler's own size, so that a second stage, a second expert and
a take from a file all work alike.
"""

import functools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import comfy.utils
import torch
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.models import TimedSpec
from ....tsg_core.takes.spans import Seconds
from ....tsg_core.takes.take import Take, converted, padded, resized
from ..models.families import family_of
from ..models.family import Clip, Family
from ..sampling.runs import SEEN
from .samplers import with_model

_SAME_SHAPE = 0.05  # how far two pictures' proportions may differ, since sizes are rounded


@dataclass(frozen=True, eq=False)
class Hold:
    spec: TimedSpec
    take: Take  # it starts with the clip, and may be shorter
    latents: Collection[int]  # the frames to keep
    free_seconds: Sequence[Seconds]  # in all others the sound is kept
    seen: Mapping[str, Sequence[bool | None]] | None = None  # for the plan to agree with
    _encoded: dict[tuple[Any, ...], Tensor] = field(default_factory=dict)  # two experts need the same

    def patch(self, source: Any, vae: Any, sound_vae: Any = None) -> Any:
        def attach(model: Any) -> None:
            # It comes last, so that the steering sees the latent just as the sampler before left it.
            model.add_wrapper_with_key(
                WrappersMP.OUTER_SAMPLE, "tsg_hold", functools.partial(self._sample, vae, sound_vae)
            )
            model.set_attachments(SEEN, self.seen)

        return with_model(source, attach)

    def _sample(
        self,
        vae: Any,
        sound_vae: Any,
        executor: Any,
        noise: Tensor,
        latent: Tensor,
        sampler: Any,
        sigmas: Tensor,
        mask: Tensor | None = None,
        *args: Any,
        **keywords: Any,
    ) -> Tensor:
        guider, shapes = executor.class_obj, keywords.get("latent_shapes") or [latent.shape]
        clip = Clip(self.spec, shapes, guider.conds["positive"][0], refined=True)
        family = family_of(guider.model_patcher)(guider.model_patcher, clip)
        streams = [stream.clone() for stream in comfy.utils.unpack_latents(latent, shapes)]
        kept = [torch.zeros_like(stream, dtype=torch.bool) for stream in streams]
        self._hold_picture(family, vae, streams[0], kept[0])
        if streams[1:] and sound_vae and self.take.audio:
            self._hold_sound(family, sound_vae, streams[1], kept[1])
        latent, keeps = (
            comfy.utils.pack_latents(each)[0] if each[1:] else each[0] for each in (streams, kept)
        )
        if not noise.any():  # A second expert adds none, but some models expect the kept frames to be noisy.
            fresh = torch.randn(noise.shape, generator=torch.Generator().manual_seed(0))
            noise = fresh.to(noise) * keeps.to(noise)
        given = torch.ones(latent.shape, device=guider.model_patcher.load_device) if mask is None else mask
        # A frame that the user's own mask keeps, such as an end image, is shown to the model as they meant.
        ours = kept[0] & (comfy.utils.unpack_latents(given, shapes)[0].to(latent.device) == 1)
        with family.keeping(guider.model_patcher, [at for at in range(shapes[0][2]) if ours[:, :, at].any()]):
            mask = given * (~keeps).to(given)
            result: Tensor = executor(noise, latent, sampler, sigmas, mask, *args, **keywords)
        return result

    def _hold_picture(self, family: Family, vae: Any, video: Tensor, kept: Tensor) -> None:
        places = {place: frame for place, frame in enumerate(family.timeline) if frame is not None}
        if len(places) != self.spec.clock().frames:
            raise TSGError(
                "A stage that adds frames cannot keep a part of a take. Put this node before that stage."
            )
        if (key := (id(vae), *video.shape[-2:])) not in self._encoded:
            height, width = (size * vae.spacial_compression_encode() for size in video.shape[-2:])
            own_height, own_width = self.take.images.shape[1:3]
            if not math.isclose(own_width / own_height, width / height, rel_tol=_SAME_SHAPE):
                raise TSGError(
                    f"The take is {own_width}x{own_height}, and the sampler makes {width}x{height}, which is "
                    "another shape. Give the sampler the take's size, and crop only after this node."
                )
            self._encoded[key] = vae.encode(resized(self.take.images[..., :3], height, width))
        for place, frame in places.items():
            if frame in self.latents:
                video[:, :, place], kept[:, :, place] = self._encoded[key][:, :, frame].to(video), True

    def _hold_sound(self, family: Family, vae: Any, sound: Tensor, kept: Tensor) -> None:
        assert self.take.audio
        if (key := (id(vae),)) not in self._encoded:
            waveform = converted(self.take.audio, getattr(vae, "audio_sample_rate", 44100), channels=2)
            # The VAE would crop both ends to whole blocks, which shifts the sound.
            block = vae.spacial_compression_encode()
            self._encoded[key] = vae.encode(
                padded(waveform, math.ceil(waveform.shape[-1] / block) * block).movedim(1, -1)
            )
        encoded, sound, kept = (
            each.movedim(family.sound_axis, 0) for each in (self._encoded[key], sound, kept)
        )
        for token in range(min(len(encoded), len(sound))):
            start, end = token / family.sound_rate, (token + 1) / family.sound_rate
            if not any(start < b and a < end for a, b in self.free_seconds):
                sound[token], kept[token] = encoded[token].to(sound), True
