"""ComfyUI's LTX-2.3 network, with both connectors, at a size that one core can train."""

from pathlib import Path
from random import Random
from typing import Any

import comfy.supported_models
import node_helpers
import torch
from comfy.ldm.lightricks.av_model import LTXAVModel
from torch import Tensor, nn

from tsg_core.testbed.world import BOXES, STATES, legal_frames

from ..training.flow import noised
from ..training.lessons import FlowModel, Streams, from_first_frame
from . import loading, world

FPS = 48  # 13 latent frames are 97 video frames, so a clip lasts 2 s
AUDIO_FRAMES = 51
CHANNELS = 12
SHIFT = 5.0
VIDEO_WIDTH, AUDIO_WIDTH = 32, 16
KEYS, FIRST_KEYS, SAMPLED_KEYS = 1024, 12, 6
AUDIO_CHANNELS = len(world.SOUNDS) * world.SOUND_CHANNELS
CONFIG = {
    "num_layers": 2,
    "in_channels": CHANNELS,
    "num_attention_heads": 2,
    "attention_head_dim": 16,
    "cross_attention_dim": VIDEO_WIDTH,
    "caption_channels": VIDEO_WIDTH,
    "audio_in_channels": AUDIO_CHANNELS,
    "audio_num_attention_heads": 2,
    "audio_attention_head_dim": 8,
    "audio_cross_attention_dim": AUDIO_WIDTH,
    "connector_num_layers": 1,
    "connector_num_attention_heads": 2,
    "connector_attention_head_dim": 16,
    "audio_connector_num_attention_heads": 2,
    "audio_connector_attention_head_dim": 8,
    "rope_type": "split",
    "causal_temporal_positioning": True,
    "use_middle_indices_grid": True,
    "cross_attention_adaln": True,
    "caption_proj_before_connector": True,
    "caption_projection_first_linear": False,
    # This gate reads the largest sigma in the batch, which would differ between training and sampling.
    "av_ca_timestep_scale_multiplier": 0.0,
}
TIMING = {"length": 97, "fps": FPS, "model": "ltx"}
SHAPES = (CHANNELS, 13, 1, 1), (AUDIO_CHANNELS, AUDIO_FRAMES, 1)
MOST_CLIPS = 8
DISTILLED = (1.0, 0.99375, 0.9875, 0.98125, 0.975, 0.909375, 0.725, 0.421875, 0.0)
KEEPS_FIRST_FRAME = True
RECIPES = {
    "cfg": world.Recipe("ltx-image", 4.0, "euler", [world.schedule(20, SHIFT)]),
    "template": world.Recipe("ltx-distilled", 1.0, "euler", [DISTILLED, (0.85, 0.725, 0.4219, 0.0)]),
}


def load(host: Any, file: Path) -> tuple[Any, Any]:
    weights, table = loading.read(file)
    model = loading.patcher(comfy.supported_models.LTXAV({"image_model": "ltxav", **CONFIG}), weights)
    narrow_audio(model.model.diffusion_model)
    return model, loading.word_encoder(table, KEYS, unprocessed_ltxav_embeds=True)


def _regions() -> Tensor:
    """An orthonormal picture of each box and of the light, [4, 8, 8]."""
    shown = legal_frames()[[STATES.index(frozenset([colour])) for colour in (*BOXES, "red")]].amax(1) > 0
    return shown / shown.sum((1, 2), keepdim=True).sqrt()


def encode(clips: Tensor) -> Tensor:
    """A frame is one token, which holds each region's colour with the pixels' ratio of signal to noise."""
    return torch.einsum("nctyx,ryx->nrct", clips, _regions()).flatten(1, 2)[..., None, None]


def decode(latents: Tensor) -> Tensor:
    regions = _regions()
    painted = torch.einsum("nrct,ryx->nctyx", latents[..., 0, 0].unflatten(1, (-1, 3)), regions)
    return torch.where(regions.any(0), painted, -1.0)


def conditioned(prompt: Any, first: Tensor | None) -> Any:
    return node_helpers.conditioning_set_values(prompt, {"frame_rate": FPS})


def label_sound(audio: Tensor) -> dict[str, Tensor]:
    """Whether each sound is mostly on around each frame: bool [clips, 13]."""
    levels = audio[..., 0].unflatten(1, (len(world.SOUNDS), -1)).mean(2)
    heard = levels @ nn.functional.one_hot(frame_of_audio()).float() > 0
    return dict(zip(world.SOUNDS, heard.unbind(1), strict=True))


def narrow_audio(network: Any) -> None:
    """The class fixes its audio latent at 8 x 16 values, more than this width can denoise."""
    network.num_audio_channels, network.audio_frequency_bins = AUDIO_CHANNELS, 1


def frame_of_audio() -> Tensor:
    """The frame of the world, 6 to a second, that each audio frame, 25 to a second, is nearest to."""
    return (torch.arange(AUDIO_FRAMES) * 6 / 25).round().long()


class Trainee(FlowModel):
    cfg, shift = 4.0, SHIFT

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(len(world.VOCABULARY), VIDEO_WIDTH + AUDIO_WIDTH)
        self.network = LTXAVModel(**CONFIG, operations=nn)
        narrow_audio(self.network)
        for name, parameter in self.network.named_parameters():
            if "scale_shift_table" in name:
                nn.init.normal_(parameter, std=0.1)
            elif name.endswith("learnable_registers"):
                parameter.data = torch.randn(parameter.shape[1]) + 0.3 * torch.randn(parameter.shape)
            elif "attn2" in name and "_norm" in name:
                nn.init.constant_(parameter, 1.5)  # A word must outweigh a thousand registers.

    def examples(self, rng: Random, clips: int) -> tuple[list[str], Streams]:
        scenes = [world.random_scene(rng, sound=True) for _ in range(clips)]
        video = encode(torch.stack([scene.clip for scene in scenes]))
        heard = torch.stack([scene.heard for scene in scenes])[..., frame_of_audio(), None]
        audio = heard.repeat_interleave(world.SOUND_CHANNELS, 1) * 2.0 - 1
        return [" ".join(scene.words) for scene in scenes], [video, audio]

    def velocity(self, noisy: Streams, sigma: Tensor, captions: list[str], first: Tensor | None) -> Streams:
        text, mask = self._connected(captions, 1.0)

        def predict(video: Tensor, levels: Tensor) -> Streams:
            streams = [video, noisy[1]]
            return list(
                self.network(streams, (levels, sigma), text, mask, frame_rate=FPS, transformer_options={})
            )

        return (
            predict(noisy[0], sigma) if first is None else from_first_frame(predict, noisy[0], sigma, first)
        )

    def loss(self, rng: Random, batch: int, progress: float) -> Tensor:
        captions, (video, audio) = self.examples(rng, batch)
        sigma = self.levels(torch.rand(batch))
        inputs, targets = zip(noised(video, sigma), noised(audio, sigma), strict=True)
        text, mask = self._connected(captions, min(1.0, 2 * progress))
        outputs = self.network(list(inputs), sigma, text, mask, frame_rate=FPS, transformer_options={})
        video_loss, audio_loss = map(nn.functional.mse_loss, outputs, targets)
        return video_loss + 0.3 * audio_loss

    def _connected(self, captions: list[str], share: float) -> tuple[Tensor, Tensor]:
        """The connectors' output on a sample of their 1,024 keys, and a mask that weights the sample.

        All the keys would cost many times the rest of the model. Each sampled register stands for the
        many that were left out, and that weight grows with `share`, so that the words are found first.
        """
        places = torch.cat([torch.arange(FIRST_KEYS), torch.randint(FIRST_KEYS, KEYS, (SAMPLED_KEYS,))])
        weight = torch.tensor((KEYS - FIRST_KEYS) / SAMPLED_KEYS).log()
        mask = ((places >= FIRST_KEYS) * share * weight).view(1, 1, 1, -1)
        tokens = torch.zeros(len(captions), len(places), dtype=torch.long)
        for row, caption in zip(tokens, map(str.split, captions), strict=True):
            row[: 1 + len(caption)] = torch.tensor(list(map(world.VOCABULARY.index, [world.START, *caption])))
        connectors = self.network.video_embeddings_connector, self.network.audio_embeddings_connector
        outputs = []
        for connector, x in zip(connectors, self.words(tokens).split(VIDEO_WIDTH, -1), strict=True):
            registers = connector.learnable_registers[places % connector.num_learnable_registers]
            x = torch.where(tokens[..., None] > 0, x, registers)
            rope = connector.precompute_freqs_cis(places.float()[None, None], out_dtype=x.dtype)
            for block in connector.transformer_1d_blocks:
                x = block(x, attention_mask=mask, pe=rope)
            outputs.append(nn.functional.rms_norm(x, x.shape[-1:], eps=1e-6))
        return torch.cat(outputs, -1), mask
