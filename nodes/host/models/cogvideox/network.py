"""diffusers' CogVideoX transformer on ComfyUI's layers and attention, so that ComfyUI can offload it."""

from typing import Any

import torch
from comfy.ldm.modules.attention import optimized_attention
from comfy.patcher_extension import WrapperExecutor, WrappersMP, get_all_wrappers
from diffusers import CogVideoXTransformer3DModel
from diffusers.models.attention_processor import CogVideoXAttnProcessor2_0
from diffusers.models.embeddings import get_3d_rotary_pos_embed
from diffusers.pipelines.cogvideo.pipeline_cogvideox import get_resize_crop_region_for_grid
from torch import Tensor, nn

from .....tsg_core.patching import Redirect, shadowed
from ..family import Options


class _Processor(CogVideoXAttnProcessor2_0):  # type: ignore[misc]
    def __call__(
        self,
        attn: Any,
        hidden_states: Tensor,
        encoder_hidden_states: Tensor,
        attention_mask: Tensor | None = None,
        image_rotary_emb: Any = None,
        transformer_options: Options | None = None,
    ) -> Any:
        def attend(q: Tensor, k: Tensor, v: Tensor, scale: float | None) -> Any:
            layout = {"skip_reshape": True, "skip_output_reshape": True}
            return optimized_attention(q, k, v, attn.heads, **layout, transformer_options=transformer_options)

        with Redirect(attend):
            return super().__call__(
                attn, hidden_states, encoder_hidden_states, attention_mask, image_rotary_emb
            )


def _managed(layer: nn.Module, operations: Any, **placement: Any) -> Any:
    """The ComfyUI layer of the same shape, whose weights may lie on another device or in another dtype."""
    if isinstance(layer, nn.Linear):
        return operations.Linear(layer.in_features, layer.out_features, layer.bias is not None, **placement)
    if isinstance(layer, nn.Conv2d):
        sizes = layer.in_channels, layer.out_channels, layer.kernel_size, layer.stride
        return operations.Conv2d(*sizes, bias=layer.bias is not None, **placement)
    if isinstance(layer, nn.LayerNorm):
        return operations.LayerNorm(layer.normalized_shape, layer.eps, layer.elementwise_affine, **placement)
    return layer


class Network(nn.Module):
    patch_size_t = None

    def __init__(self, config: Options, dtype: torch.dtype, device: Any, operations: Any, **_: Any) -> None:
        super().__init__()
        self.dtype = dtype
        with torch.device("meta"):
            self.transformer = CogVideoXTransformer3DModel.from_config(config)
        self.config = self.transformer.config
        self.num_attention_heads = self.config.num_attention_heads
        self.transformer.set_attn_processor(_Processor())
        for path, parent in list(self.transformer.named_modules()):
            for name, layer in list(parent.named_children()):
                # Under fp8 only the blocks' matrices are rounded. The rest is small and sensitive.
                bulk = isinstance(layer, nn.Linear) and (".attn1" in path or ".ff." in path)
                own = dtype if bulk or dtype.itemsize > 1 else torch.float32
                setattr(parent, name, _managed(layer, operations, device=device, dtype=own))
        # The 2b's sin/cos table is computed, not stored. As a buffer, partial loading would leave it behind.
        self.positions: Tensor | None = None
        if not self.config.use_rotary_positional_embeddings:
            without_blocks = CogVideoXTransformer3DModel.from_config(config, num_layers=0)
            self.positions = without_blocks.patch_embed.pos_embedding
            del self.transformer.patch_embed.pos_embedding

    @property
    def blocks(self) -> Any:
        return self.transformer.transformer_blocks

    def _rotary(self, x: Tensor) -> Any:
        config, patch = self.config, self.config.patch_size
        if not config.use_rotary_positional_embeddings:
            return None
        grid = x.shape[3] // patch, x.shape[4] // patch
        crop = get_resize_crop_region_for_grid(
            grid, config.sample_width // patch, config.sample_height // patch
        )
        return get_3d_rotary_pos_embed(config.attention_head_dim, crop, grid, x.shape[2], device=x.device)

    def forward(
        self,
        x: Tensor,
        timestep: Tensor,
        context: Tensor,
        transformer_options: Options | None = None,
        **keywords: Any,
    ) -> Any:
        options = transformer_options or {}
        wrappers = get_all_wrappers(WrappersMP.DIFFUSION_MODEL, options)
        executor = WrapperExecutor.new_class_executor(self._forward, self, wrappers)
        return executor.execute(x, timestep, context, options, **keywords)

    def _forward(self, x: Tensor, timestep: Tensor, context: Tensor, options: Options, **_: Any) -> Any:
        """`x` is [batch, channels, frames, height, width]; diffusers has frames before channels."""
        positions = None if self.positions is None else self.positions.to(x)
        with shadowed(self.transformer.patch_embed, "pos_embedding", positions):
            (velocity,) = self.transformer(
                hidden_states=x.transpose(1, 2),
                encoder_hidden_states=context,
                timestep=timestep,
                image_rotary_emb=self._rotary(x),
                attention_kwargs={"transformer_options": options},
                return_dict=False,
            )
        return velocity.transpose(1, 2)
