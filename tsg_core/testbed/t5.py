"""The real, frozen text encoder of the `wan-t5` model. It is downloaded on first use."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from ..errors import TSGError, require

NAME = "google-t5/t5-small"
WIDTH = 512
KEYS = 48
_GAIN = 5.0  # brings the encoder's outputs to about unit size


@cache
def _load() -> tuple[Any, Any]:
    transformers = require("transformers", "The T5 testbed model")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
        encoder = transformers.T5EncoderModel.from_pretrained(NAME, use_safetensors=True)
    except OSError as error:
        raise TSGError(
            f"This model reads its prompt with {NAME} (240 MB), which could not be loaded: {error}\n"
            "Connect to Hugging Face once, or use the model wan, which needs no download."
        ) from error
    return tokenizer, encoder.eval().requires_grad_(False)


def _ids(prompt: str) -> list[int]:
    return list(_load()[0](prompt, truncation=True, max_length=KEYS).input_ids)


def pieces(prompt: str) -> list[str]:
    return list(_load()[0].convert_ids_to_tokens(_ids(prompt)))


def encode(prompt: str) -> Tensor:
    """[KEYS, WIDTH], padded with zeros as Wan pads."""
    states = _load()[1](torch.tensor([_ids(prompt)])).last_hidden_state[0]
    return torch.nn.functional.pad(_GAIN * states, (0, 0, 0, KEYS - len(states)))
