"""ComfyUI's MiniMax H3 network, with its token refiner, at a size that one core can train."""

from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any

import comfy.supported_models
import node_helpers
import torch
from comfy.ldm.minimax import model as h3
from torch import Tensor, nn

from ..training.flow import noised, shifted
from ..training.lessons import FlowModel, Streams
from . import loading, world

FRAMES = 12  # 39 video frames; the model has no length of 13 latent frames
AUDIO_FRAMES = 2  # of silence; at their real rate they would outnumber the video's tokens
FOLD = 2
SHIFT, AUDIO_SHIFT = 12.0, 3.0
TRAINING_SHIFT = 5.0
CONFIG = {
    "hidden_size": 64,
    "ffn_hidden_size": 128,
    "num_layers": 3,
    "token_refiner_num_layers": 1,
    "num_attention_heads": 4,
    "attention_head_dim": 24,
    "rope_inv_freq_len": 3,
    "latents_dim": 3 * FOLD**2,
    "audio_latents_dim": 2,
    "text_dim": 32,
    "timestep_input_dim": 32,
    "time_embed_hidden_size": 64,
    "time_embed_dim": 32,
}
_VIDEO, _TEXT, _AUDIO = range(3)  # the network's tags
# A row's noise level is the video's, the sound's, or a keyframe's.
_TAGS_AND_CLOCKS = {"text": (_TEXT, 0), "video": (_VIDEO, 0), "audio": (_AUDIO, 1), "cond": (_VIDEO, 2)}
TIMING = {"length": 39, "fps": 24.0, "model": "minimax-h3"}
SHAPES = (3 * FOLD**2, FRAMES, 4, 4), (CONFIG["audio_latents_dim"], 2, AUDIO_FRAMES)
MOST_CLIPS = 1
KEEPS_FIRST_FRAME = False  # a start image is a keyframe in the conditioning
RECIPES = {
    "cfg": world.Recipe("minimax-image", 4.0, "res_multistep", [world.schedule(20, SHIFT)]),
    "guided": world.Recipe("minimax-guided", 1.0, "res_multistep", [world.schedule(20, SHIFT)]),
    "template": world.Recipe("minimax-4step", 1.0, "res_multistep", [world.schedule(4, SHIFT)]),
}


def load(host: Any, file: Path) -> tuple[Any, Any]:
    weights, table = loading.read(file)
    config = comfy.supported_models.MiniMaxH3({"image_model": "minimax_h3", **CONFIG})
    return loading.patcher(config, weights), loading.word_encoder(table)


def encode(clips: Tensor) -> Tensor:
    """The same pixels in fewer rows and columns, so that a frame is 4 tokens."""
    return nn.functional.pixel_unshuffle(clips.transpose(1, 2), FOLD).transpose(1, 2)


def decode(latents: Tensor) -> Tensor:
    return nn.functional.pixel_shuffle(latents.transpose(1, 2), FOLD).transpose(1, 2)


def conditioned(prompt: Any, first: Tensor | None) -> Any:
    keyframes = {} if first is None else {"minimax_keyframes": [keyframe(first)]}
    return node_helpers.conditioning_set_values(prompt, keyframes)


def keyframe(first: Tensor) -> dict[str, Any]:
    return {"resolved_frame_index": 0, "latent": first}


def label_sound(audio: Tensor) -> dict[str, Tensor]:
    """It was trained on silence."""
    return {}


class Trainee(FlowModel):
    cfg, shift = 4.0, SHIFT

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(len(world.VOCABULARY), CONFIG["text_dim"])
        self.network = h3.MiniMaxH3Model(**CONFIG, operations=nn)
        self.network.rope.inv_freq.copy_(torch.tensor([0.3, 0.09, 0.02]))
        self._waiting: dict[int, list[world.Scene]] = defaultdict(list)

    def examples(self, rng: Random, clips: int) -> tuple[list[str], Streams]:
        scenes = self._equally_long(rng, clips)
        video = encode(torch.stack([scene.clip[:, :FRAMES] for scene in scenes]))
        return [" ".join(scene.words) for scene in scenes], [video, torch.zeros(clips, *SHAPES[1])]

    def velocity(self, noisy: Streams, sigma: Tensor, captions: list[str], first: Tensor | None) -> Streams:
        """ComfyUI's sampler carries the sound on the video's noise schedule, and so does a lesson."""
        own_sigma = h3.time_shift_sigma(sigma, SHIFT, AUDIO_SHIFT).view(-1, 1, 1, 1)
        audio, stretch = noisy[1] * own_sigma / sigma.view(-1, 1, 1, 1), SHIFT / AUDIO_SHIFT - 1
        seen, heard = self.forward(noisy[0], audio, self._text(captions), sigma, first)
        return [seen, (1 + stretch * own_sigma) * heard - stretch * audio]

    def _text(self, captions: list[str]) -> Tensor:
        tokens = [list(map(world.VOCABULARY.index, caption.split())) or [0] for caption in captions]
        return self.words.forward(torch.tensor(tokens))

    def loss(self, rng: Random, batch: int, progress: float) -> Tensor:
        captions, (video, audio) = self.examples(rng, batch)
        sigma = shifted(torch.rand(batch), TRAINING_SHIFT)
        audio_sigma = h3.time_shift_sigma(sigma, SHIFT, AUDIO_SHIFT)
        inputs, targets = zip(noised(video, sigma), noised(audio, audio_sigma), strict=True)
        outputs = self.forward(*inputs, self._text(captions), sigma)
        video_loss, audio_loss = map(nn.functional.mse_loss, outputs, targets)
        return video_loss + 0.05 * audio_loss

    def _equally_long(self, rng: Random, batch: int) -> list[world.Scene]:
        """The model has no padding, so a batch's captions must have one length."""
        while True:
            scene = world.random_scene(rng, sound=False)
            self._waiting[len(scene.words)].append(scene)
            if len(self._waiting[len(scene.words)]) == batch:
                return self._waiting.pop(len(scene.words))

    def forward(
        self, video: Tensor, audio: Tensor, text: Tensor, sigma: Tensor, first: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The network's own forward pass, which takes one clip, for many: their rows lie end to end."""
        net, clips = self.network, len(video)
        keyframes = [] if first is None else [keyframe(first)]
        layout = h3.PackedLayout(text.shape[1], *video.shape[2:], AUDIO_FRAMES, keyframes)
        parts = [
            net.token_refiner(net.condition_proj(text.flatten(0, 1)), _within_clips(clips)),
            *(net.video_patch_proj(h3.patchify_video(given["latent"])) for given in keyframes),
            net.audio_patch_proj(audio.permute(0, 2, 3, 1)),
            net.video_patch_proj(h3.patchify_video(video)),
        ]
        x = torch.cat([part.reshape(clips, -1, net.hidden_size) for part in parts], 1).flatten(0, 1)
        kinds = [kind for start, stop, kind in layout.segments for _ in range(start, stop)]
        tags, clocks = torch.tensor([_TAGS_AND_CLOCKS[kind] for kind in kinds]).T
        own_times = 1 - sigma, 1 - h3.time_shift_sigma(sigma, SHIFT, AUDIO_SHIFT)
        times = net.time_embedder(torch.cat([*own_times, own_times[0].clamp(min=h3.VISUAL_COND_TIMESTEP)]))
        time_rows = torch.arange(clips)[:, None] + clips * clocks
        options = _within_clips(clips, net.rope_freqs(layout.position_ids, x.device))
        for block in net.blocks:
            x = block(x, times, [(0, len(x), (3 * time_rows + tags).flatten())], None, options)
        everything = (0, len(x), time_rows.flatten())
        seen, heard = (y.unflatten(0, (clips, -1)) for y in net.final_layer(x, times, everything, everything))
        frames, height, width = video.shape[2:]
        seen = h3.unpatchify_video(
            seen[:, -kinds.count("video") :], frames, height // 2, width // 2, video.shape[1]
        )
        return -seen, -heard[:, tags == _AUDIO].unflatten(1, (2, -1)).permute(0, 3, 1, 2)


def _within_clips(clips: int, angles: Tensor | None = None) -> dict[str, Any]:
    """Options under which each clip attends to itself. Rotating here keeps the gradient."""

    def attend(kernel: Any, q: Tensor, k: Tensor, v: Tensor, *_: Any, **__: Any) -> Tensor:
        q, k, v = (x[0].unflatten(1, (clips, -1)).transpose(0, 1) for x in (q, k, v))
        if angles is not None:
            q, k = _rotated(q, angles), _rotated(k, angles)
        return (
            nn.functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2).flatten(0, 1)[None]
        )

    return {"optimized_attention_override": attend}


def _rotated(x: Tensor, angles: Tensor) -> Tensor:
    half = angles.shape[-1] // 2
    a, b, rest = x.split([half, half, x.shape[-1] - 2 * half], -1)
    cos, sin = angles[:, :half].cos(), angles[:, :half].sin()
    return torch.cat([a * cos - b * sin, a * sin + b * cos, rest], -1)
