"""Turns a clip and a question into a model's inputs: as a video if it takes one, else as several images."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from ...errors import TSGError
from ...media.clip import Clip
from ..transformers_vlm import TransformersVLM
from ..vlm import DEFAULT_MODEL, defuse

# Qwen's processors refuse frames smaller than one merged patch.
_MIN_SIDE = 32
# Qwen's tokens grow with the area: 16 frames of this size already take 4,000.
_MAX_AREA = 832 * 480


def uniform_frames(clip: Clip) -> list[Image.Image]:
    """The clip's frames at one size, which is the same whichever way the clip runs."""
    width, height = max(frame.size for frame in clip.frames)
    scale = max(min(1, math.sqrt(_MAX_AREA / (width * height))), _MIN_SIDE / min(width, height))
    size = (round(width * scale), round(height * scale))
    return [frame if frame.size == size else frame.resize(size) for frame in clip.frames]


class VideoInputs:
    """Raises for a model that can see neither a video nor several images."""

    def __init__(self, vlm: TransformersVLM, clip: Clip) -> None:
        self._vlm = vlm
        self._frames = uniform_frames(clip)
        self._seconds = float(clip.seconds)
        self._as_video = self._takes_video()
        if not self._as_video and vlm.chat("?", 2) == vlm.chat("?", 1):
            raise self._unable("its chat template has room for one picture at most")

    def chat(self, question: str) -> str:
        if not self._as_video:
            return self._vlm.chat(question, len(self._frames))
        return self._render([{"type": "video"}], question)

    def encode(self, question: str, reverse: bool = False) -> dict[str, Any]:
        """Reversal changes only the pixels: the reversed clip's timestamps still count up."""
        frames = self._frames[::-1] if reverse else self._frames
        chat = self.chat(question)
        try:
            inputs = self._encode_video(chat, frames) if self._as_video else self._vlm.encode(chat, frames)
        except (ValueError, TypeError, IndexError) as error:
            raise self._unable(f"its processor says: {error}") from error
        room = getattr(self._vlm.checkpoint.config.get_text_config(), "max_position_embeddings", None)
        if room and (tokens := inputs["input_ids"].shape[1]) > room:
            raise self._unable(f"they and the question take {tokens:,} tokens, and it reads {room:,}")
        return inputs

    def _takes_video(self) -> bool:
        if getattr(self._vlm.processor, "video_processor", None) is None:
            return False
        return self._render([{"type": "video"}], "?").split() != self._render([], "?").split()

    def _render(self, media: list[dict[str, str]], question: str) -> str:
        processor = self._vlm.processor
        text = {"type": "text", "text": defuse(question, processor.tokenizer.get_added_vocab())}
        options = {"enable_thinking": False} if "enable_thinking" in str(processor.chat_template) else {}
        messages = [{"role": "user", "content": [*media, text]}]
        return str(processor.apply_chat_template(messages, add_generation_prompt=True, **options))

    def _encode_video(self, chat: str, frames: Sequence[Image.Image]) -> dict[str, Any]:
        from transformers.video_utils import VideoMetadata

        processor, count = self._vlm.processor, len(frames)
        rate = (count - 1) / self._seconds
        timing = VideoMetadata(count, rate, duration=self._seconds, frames_indices=list(range(count)))
        start = processor.tokenizer.bos_token
        inputs = processor(
            text=[chat],
            videos=[[np.stack([np.asarray(frame) for frame in frames])]],
            video_metadata=[timing],
            fps=rate,  # where transformers 4.57 looks for Qwen2.5-VL's timing
            do_sample_frames=False,
            input_data_format="channels_last",
            add_special_tokens=not (start and chat.startswith(start)),
            return_tensors="pt",
        )
        # Only pixels take the model's dtype: seconds for each frame would lose digits in bfloat16.
        dtypes = {key: self._vlm.dtype for key in inputs if key.startswith("pixel_values")}
        return {
            key: value.to(self._vlm.device, dtypes.get(key)) if hasattr(value, "to") else value
            for key, value in inputs.items()
        }

    def _unable(self, reason: str) -> TSGError:
        return TSGError(
            f"{self._vlm.name} cannot see {len(self._frames)} frames at once: {reason.rstrip('.')}. "
            f"Choose a model with video or multi-image input, such as {DEFAULT_MODEL}."
        )
