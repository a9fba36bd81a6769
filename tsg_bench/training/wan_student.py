"""The tiny Wan as a student."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

import torch
from diffusers import WanTransformer3DModel
from torch import Tensor

from tsg_core.errors import TSGError
from tsg_core.testbed.architectures import FLOW_SHIFT, RECIPES, build_transformer
from tsg_core.testbed.checkpoint import Checkpoint, load_checkpoint

from .lessons import FlowModel, Streams, from_first_frame, teach
from .scenes import random_scene


class _Wan(FlowModel):
    cfg = RECIPES["wan"].cfg
    shift = FLOW_SHIFT

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.transformer, self._encode = build_transformer(checkpoint), checkpoint.encode

    def examples(self, rng: Random, clips: int) -> tuple[list[str], Streams]:
        scenes = [random_scene(rng) for _ in range(clips)]
        return [scene.caption for scene in scenes], [torch.stack([scene.render() for scene in scenes])]

    def velocity(self, noisy: Streams, sigma: Tensor, captions: list[str], first: Tensor | None) -> Streams:
        text = torch.cat(list(map(self._encode, captions)))
        if first is None:
            return [self.transformer(noisy[0], sigma * 1000, text).sample]

        def predict(video: Tensor, levels: Tensor) -> Streams:
            _, height, width = self.transformer.config.patch_size
            tokens = video.shape[3] // height * (video.shape[4] // width)
            return [self.transformer(video, levels.repeat_interleave(tokens, 1) * 1000, text).sample]

        return from_first_frame(predict, noisy[0], sigma, first)


def student_of(
    teacher: str, lesson: str, seed: int, steps: int, batch: int, on_step: Callable[[float], None]
) -> Checkpoint:
    """`teacher` is a packaged model's name, or a file."""
    checkpoint = load_checkpoint(teacher)
    model = _Wan(checkpoint)
    if not isinstance(model.transformer, WanTransformer3DModel) or checkpoint.encoder:
        raise TSGError(f"{teacher} is not a Wan with a table of words. Give --teacher one, such as wan.")
    if lesson != "images" and checkpoint.lesson != "images":
        raise TSGError(
            f"The lesson {lesson} needs a teacher that takes CFG and start images, and {teacher} does not. "
            "Train one with --lesson images first, and give --teacher its file."
        )
    teach(model, lesson, seed, steps, batch, on_step)
    record = {"seed": seed, "steps": steps, "batch": batch, "device": "cpu", "lesson": lesson}
    return replace(checkpoint, transformer=model.transformer.state_dict(), training=record)
