"""ComfyUI's own Wan 2.1 and 2.2, with their VACE, Fun and camera variants."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import torch
from comfy.ldm.wan.model import CameraWanModel, VaceWanModel, WanModel
from comfy.model_base import WAN22, BaseModel
from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.models import WAN
from ....tsg_core.patching import Kernel, shadowed
from .attention import route
from .context_windows import HANDLER
from .family import Family, Options, Routes, network_of

if TYPE_CHECKING:
    from ....tsg_core.language.spec import SpecGrid
    from ....tsg_core.steering.base import BaseSteering, Frames
    from ....tsg_core.steering.prefix import Prefix

_CLASS = "diffusion_model.__class__"
# The other variants add tokens or branches whose frames this adapter does not know.
_NETWORKS = (WanModel, VaceWanModel, CameraWanModel)


class Wan(Family):
    name = "Wan 2.1 or 2.2 (text-to-video, image-to-video, first-and-last-frame, VACE, Fun, camera)"
    model = WAN
    text_attention = r"blocks\.(\d+)\.cross_attn"
    takes_windows = True

    @staticmethod
    def accepts(patcher: Any) -> bool:
        return issubclass(_unpatched_class(patcher), WanModel)

    @staticmethod
    def size(network: Any) -> tuple[int, int]:
        return len(network.blocks), int(network.num_heads)

    def _timed(self) -> tuple[SpecGrid, Frames]:
        """VACE's reference images are the latent's first frames."""
        positive = self.clip.positive
        pairs = zip(positive.get("vace_frames") or (), positive.get("vace_mask") or (), strict=False)
        references = max((_vace_references(*pair) for pair in pairs), default=0)
        grid, own = self._frame_for_frame(self.clip.shapes[0][2] - references)
        return grid, [*[None] * references, *own]

    def frames(self, window: list[int] | None) -> Frames:
        """Fun Control's reference image is a frame of tokens that the latent lacks."""
        reference = self.network.ref_conv is not None and bool(self.clip.positive.get("reference_latents"))
        return [*[None] * reference, *super().frames(window)]

    @contextmanager
    def keeping(self, patcher: Any, places: Collection[int]) -> Iterator[None]:
        """Wan 2.2 5B is shown kept frames clean, but has only learnt that of its first.

        The later ones are shown as noisy as the rest, as ComfyUI shows them to the other Wans.
        """
        model, later = patcher.model, [at for at in places if at]
        timed, injected = model.process_timestep, model.scale_latent_inpaint

        def timestep(level: Tensor, x: Tensor, denoise_mask: Tensor, **rest: Any) -> Any:
            noisy = denoise_mask.index_fill(2, torch.tensor(later, device=denoise_mask.device), 1)
            return timed(level, x, denoise_mask=noisy, **rest)

        def inject(**given: Any) -> Tensor:
            shown: Tensor = injected(**given).clone()
            shown[:, :, later] = BaseModel.scale_latent_inpaint(model, **given)[:, :, later]
            return shown

        with ExitStack() as patches:
            if later and isinstance(model, WAN22) and HANDLER not in patcher.model_options:
                patches.enter_context(shadowed(model, "process_timestep", timestep))
                patches.enter_context(shadowed(model, "scale_latent_inpaint", inject))
            yield

    @classmethod
    def check(cls, patcher: Any, positive: Options) -> None:
        if (kind := patcher.object_patches.get(_CLASS, _unpatched_class(patcher))) not in _NETWORKS:
            variant = type(patcher.model).__name__.partition("_")[2] or kind.__name__
            variant = kind.__name__ if _CLASS in patcher.object_patches else variant
            raise TSGError(f"TSG cannot steer Wan's {variant} variant. Load a {cls.name}.")
        for key in ("time_dim_concat", "context_latents"):
            if positive.get(key) is not None:
                raise TSGError(
                    f"The conditioning has reference latents ({key}), which add tokens that belong to no "
                    "frame, so TSG cannot time the video. Use a start image, or VACE with a reference image."
                )

    def routes(self, steering: BaseSteering, options: Options, frames: Frames) -> Routes:
        def attend(layer: int, kernel: Kernel, q: Tensor, k: Tensor, v: Tensor, _: Options) -> Tensor:
            return steering.cross(layer, q, k, v, kernel=kernel)

        blocks = [(layer, self.network.blocks[layer]) for layer in steering.layers]
        if steering.settings.planned:  # A forbidden word would otherwise come in through VACE's own blocks.
            beside = getattr(self.network, "vace_layers_mapping", {}).items()
            blocks += [(layer, self.network.vace_blocks[i]) for layer, i in beside if steering.selects(layer)]
        for layer, block in blocks:
            yield route(block.cross_attn, functools.partial(attend, layer), block.cross_attn.norm_k)

    @contextmanager
    def share(self, prefix: Prefix, options: Options) -> Iterator[None]:
        if hasattr(self.network, "vace_blocks"):  # They change each block's output in place.
            yield
            return
        replacements = options.setdefault("patches_replace", {}).setdefault("dit", {})
        for layer in range(prefix.first):
            key = ("double_block", layer)
            replacements[key] = functools.partial(_shared_block, prefix, layer, replacements.get(key))
        with prefix.once(self.network.blocks[prefix.first].self_attn):
            yield


def _unpatched_class(patcher: Any) -> type:
    """Until this clone is loaded, the network that it shares may still wear another clone's patches."""
    kind: type = patcher.object_patches_backup.get(_CLASS, type(network_of(patcher)))
    return kind


def _vace_references(frames: Tensor, mask: Tensor) -> int:
    """How many frames in front are reference images. The conditioning does not say.

    Kept frames have a zero mask too, but only a reference has a second half that no VAE has encoded.
    """
    unencoded = frames[0, frames.shape[1] // 2 :].transpose(0, 1).flatten(2)
    flat = (unencoded == unencoded[..., :1]).flatten(1).all(1).tolist()
    kept = (mask[0] == 0).transpose(0, 1).flatten(1).all(1).tolist()
    return len(list(itertools.takewhile(all, zip(flat, kept, strict=False))))


def _shared_block(
    prefix: Prefix, layer: int, replaced: Callable[..., Options] | None, inputs: Options, extra: Options
) -> Options:
    def compute() -> Any:
        return (replaced(inputs, extra) if replaced else extra["original_block"](inputs))["img"]

    return {"img": prefix.block(layer, compute, inputs["img"])}
