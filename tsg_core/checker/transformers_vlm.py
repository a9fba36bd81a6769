"""A vision-language model run by transformers 4.57 or 5."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from ..devices import choose_device, dtype_for
from ..errors import TSGError
from .checkpoints import Checkpoint, Resident
from .opening import Continuation, cut_ending, own_endings
from .vlm import DEFAULT_MODEL, YES_NO, answer_tokens, defuse

# Each question in a batch holds its own copy of the frame's keys and values.
_QUESTIONS_PER_PASS = 8
# These replace the checkpoint's own: a penalty on repeats pushes a reply off the words that it must copy.
_GREEDY = {
    "do_sample": False,
    "num_beams": 1,
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    **dict.fromkeys(("temperature", "top_p", "top_k")),
}


def load_vlm(
    source: str | Path = DEFAULT_MODEL,
    device: str | torch.device | None = None,
    dtype: torch.dtype | None = None,
) -> "TransformersVLM":
    """A model from a hub id or a folder. A wrong one fails here; its weights are read at first use."""
    chosen = choose_device(device)
    return TransformersVLM(Checkpoint.find(source), chosen, dtype or dtype_for(chosen))


class TransformersVLM(Resident):
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        model_class = checkpoint.model_class("MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING")
        if model_class is None or checkpoint.config.is_encoder_decoder:
            raise TSGError(
                f"{checkpoint.source} is a {checkpoint.config.model_type} model, not a vision-language model "
                f"(VLM) that answers questions about pictures. Choose one such as {DEFAULT_MODEL}."
            )
        super().__init__(checkpoint, model_class, device, dtype)

    @property
    def guesses_on_empty_scenes(self) -> bool:
        """True of SmolVLM's 500M models, for which `yes_no` has a measured correction."""
        config = self.checkpoint.config
        return config.model_type in ("smolvlm", "idefics3") and config.get_text_config().hidden_size == 960

    @cached_property
    def processor(self) -> Any:
        processor = self.checkpoint.load_processor()
        if hasattr(processor, "tokenizer") and not processor.chat_template:
            processor.chat_template = processor.tokenizer.chat_template
        if not (hasattr(processor, "image_processor") and getattr(processor, "chat_template", None)):
            raise TSGError(
                f"{self.name} has no image processor or no chat template, so it cannot be asked about a "
                f"frame. Choose an instruction-tuned vision-language model (VLM) such as {DEFAULT_MODEL}."
            )
        # Models that tile photographs see video frames whole in training. Tiles would cost 13 times more.
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False
        return processor

    @property
    def decoder_layers(self) -> torch.nn.ModuleList:
        """The language model's blocks, in order."""
        depth = self.model.config.get_text_config().num_hidden_layers
        for name, module in self.model.named_modules():
            visual = "vision" in name or "visual" in name
            if isinstance(module, torch.nn.ModuleList) and len(module) == depth and not visual:
                return module
        raise TSGError(f"Cannot find the decoder layers of {self.name}. Choose another model.")

    def chat(self, prompt: str, images: int = 0, history: Sequence[tuple[str, str]] = ()) -> str:
        """The conversation in the model's own template, with one placeholder for each image."""
        control = self.processor.tokenizer.get_added_vocab()
        turns = [*(text for exchange in history for text in exchange), prompt]
        contents = [[{"type": "text", "text": defuse(text, control)}] for text in turns]
        contents[0][:0] = [{"type": "image"}] * images
        messages = [
            {"role": "assistant" if turn % 2 else "user", "content": content}
            for turn, content in enumerate(contents)
        ]
        # A model that thinks aloud first would not start its reply with the answer.
        options = {"enable_thinking": False} if "enable_thinking" in str(self.processor.chat_template) else {}
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=True, **options))

    def encode(self, chat: str, frames: Sequence[Image.Image] = ()) -> dict[str, Any]:
        """The model's inputs for one conversation, on the device."""
        start = self.processor.tokenizer.bos_token
        inputs = self.processor(
            text=[chat],
            images=[list(frames)] if frames else None,
            add_special_tokens=not (start and chat.startswith(start)),
            return_tensors="pt",
        )
        return dict(inputs.to(device=self.device, dtype=self.dtype))

    def complete(self, inputs: Mapping[str, Any], max_new_tokens: int = 256) -> str:
        """The greedy continuation of encoded inputs."""
        with self.running():
            tokens = self.model.generate(**inputs, **_GREEDY, max_new_tokens=max_new_tokens)
        reply = tokens[0, inputs["input_ids"].shape[1] :]
        return str(self.processor.tokenizer.decode(reply, skip_special_tokens=True)).strip()

    def generate(
        self,
        prompt: str,
        frames: Sequence[Image.Image] = (),
        *,
        history: Sequence[tuple[str, str]] = (),
        max_new_tokens: int = 256,
    ) -> str:
        return self.complete(self.encode(self.chat(prompt, len(frames), history), frames), max_new_tokens)

    def answer_probabilities(
        self, frames: Sequence[Image.Image], questions: Sequence[str], answers: Sequence[str] = YES_NO
    ) -> list[list[float]]:
        tokens = answer_tokens(answers, self.token_ids)
        chats = [self.chat(question, len(frames)) for question in questions]
        inputs = self.encode(chats[0], frames)
        with self.running():
            # Qwen remembers the last picture's position offset, and would apply it to a request without one.
            if hasattr(self.model.base_model, "rope_deltas"):
                self.model.base_model.rope_deltas = None
            if len(set(chats)) == 1:
                logits = self.forward(**inputs, logits_to_keep=1).logits[:, -1].expand(len(chats), -1)
            else:
                logits = self._branch(inputs, [self.token_ids(chat) for chat in chats])
            probabilities = logits.float().softmax(-1)
            return torch.stack([probabilities[:, ids].sum(-1) for ids in tokens], -1).tolist()

    def token_ids(self, text: str) -> list[int]:
        return list(self.processor.tokenizer.encode(text, add_special_tokens=False))

    def _branch(self, inputs: Mapping[str, Any], chats: Sequence[list[int]]) -> torch.Tensor:
        """Next-token logits [chats, vocabulary]. What the chats share, frames included, is run once."""
        endings = own_endings(chats)
        opening = cut_ending(inputs, endings[0])
        if opening is None:
            raise TSGError(
                f"{self.name} puts its pictures after the question. Use the json protocol with it."
            )
        after = Continuation(opening)
        with after.watching(self.model):
            cache = self.forward(**opening, use_cache=True, logits_to_keep=1)[self.cache_argument]
        batches = [endings[i : i + _QUESTIONS_PER_PASS] for i in range(0, len(endings), _QUESTIONS_PER_PASS)]
        return torch.cat([self._continue(copy.deepcopy(cache), after, batch) for batch in batches])

    def _continue(self, cache: Any, after: Continuation, endings: Sequence[list[int]]) -> torch.Tensor:
        # Padding on the right needs no mask: no token attends to later ones.
        width = max(map(len, endings))
        ids = torch.tensor([row + row[-1:] * (width - len(row)) for row in endings], device=self.device)
        cache.reorder_cache(torch.zeros(len(endings), dtype=torch.long, device=self.device))
        logits = self.forward(
            input_ids=ids,
            use_cache=True,
            logits_to_keep=width - min(map(len, endings)) + 1,
            **{self.cache_argument: cache},
            **after.inputs(ids),
        ).logits
        return torch.stack([logits[row, len(ending) - width - 1] for row, ending in enumerate(endings)])

    def forward(self, **inputs: Any) -> Any:
        # These two come and go between models and between versions of transformers.
        unknown = {"cache_position", "logits_to_keep"} - self._parameters
        return self.model(**{key: value for key, value in inputs.items() if key not in unknown})
