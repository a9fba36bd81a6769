"""A vision-language model that ComfyUI's own CLIPLoader has loaded."""

import inspect
import re
import uuid
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from ....tsg_core.checker.vlm import YES_NO, answer_tokens, defuse
from ....tsg_core.errors import TSGError
from ....tsg_core.patching import shadowed
from .clips import as_tensor


class ClipVLM:
    def __init__(self, clip: Any) -> None:
        self._clip = clip
        self._network = _generator(clip)
        # A text-only model would drop the picture and answer anyway.
        if not (hasattr(self._network, "preprocess_embed") and self._takes_pictures()):
            raise TSGError(
                "This CLIP is not a vision-language model (VLM) that ComfyUI can ask about a picture. Load "
                "Qwen3-VL, Qwen3.5, Gemma 3 or Gemma 4 in Load CLIP, or disconnect clip and choose a model."
            )
        self.name = (
            f"{getattr(clip.cond_stage_model, 'clip_name', type(self._network).__name__)} from Load CLIP"
        )
        self.identity = uuid.uuid4().hex  # a CLIP does not say which file it came from

    def generate(
        self,
        prompt: str,
        frames: Sequence[Image.Image] = (),
        *,
        history: Sequence[tuple[str, str]] = (),
        max_new_tokens: int = 256,
    ) -> str:
        # ComfyUI's templates hold one turn, so earlier ones are quoted in it.
        earlier = "".join(f"{asked}\n\nYou replied:\n{replied}\n\n" for asked, replied in history)
        tokens = self._tokenize(earlier + prompt, frames)
        return str(self._clip.decode(self._generate(tokens, max_new_tokens))).strip()

    def answer_probabilities(
        self, frames: Sequence[Image.Image], questions: Sequence[str], answers: Sequence[str] = YES_NO
    ) -> list[list[float]]:
        ids = answer_tokens(answers, self._token_ids)
        rows = []

        def record(logits: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            probabilities = logits[0].float().softmax(-1)
            rows.append([float(probabilities[tokens].sum()) for tokens in ids])
            return logits.argmax(-1, keepdim=True)

        # clip.generate returns only tokens, so the logits are read on their way to its sampler.
        with (
            shadowed(self._network, "sample_token", record),
            shadowed(self._network, "preprocess_embed", self._encoding_once()),
        ):
            for question in questions:
                self._generate(self._tokenize(question, frames), 1)
        if len(rows) != len(questions):
            raise TSGError(f"{self.name} gives no answer probabilities here. Use the json protocol.")
        return rows

    def _generate(self, tokens: Any, length: int) -> Any:
        # Newer releases predict several of Qwen3.5's tokens at once, which bypasses `sample_token`.
        options = {"mtp": False} if "mtp" in inspect.signature(self._clip.generate).parameters else {}
        return self._clip.generate(tokens, do_sample=False, max_length=length, **options)

    def _tokenize(self, text: str, frames: Sequence[Image.Image]) -> Any:
        text = defuse(text, re.findall(r"<[^<>\s]+>", text)).replace("embedding:", "embedding :")
        image = as_tensor(frames) if frames else None
        return self._clip.tokenize(text, image=image, skip_template=False, min_length=1, thinking=False)

    def _takes_pictures(self) -> bool:
        streams = self._tokenize("", [Image.new("RGB", (64, 64))]).values()
        return any(isinstance(token[0], dict) for rows in streams for row in rows for token in row)

    def _token_ids(self, text: str) -> list[int]:
        tokenizer = getattr(self._clip.tokenizer, self._clip.tokenizer.clip).tokenizer
        frame = tokenizer("")["input_ids"]
        return [token for token in tokenizer(text)["input_ids"] if token not in frame]

    def _encoding_once(self) -> Any:
        """The vision tower, remembering its results."""
        encode = self._network.preprocess_embed
        seen: list[tuple[torch.Tensor, Any]] = []

        def once(embed: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
            for pixels, result in seen:
                if torch.equal(pixels, embed["data"]):
                    return result
            seen.append((embed["data"], encode(embed, *args, **kwargs)))
            return seen[-1][1]

        return once


def _generator(clip: Any) -> Any:
    """The part of a CLIP that generates text, or None."""
    modules = clip.cond_stage_model.modules() if hasattr(clip, "cond_stage_model") else ()
    return next((module for module in modules if hasattr(module, "sample_token")), None)
