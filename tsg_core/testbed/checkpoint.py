"""The testbed's weight files. Reading one needs torch and safetensors, not diffusers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..errors import TSGError
from ..files import write_whole
from . import t5
from .words import known_words, tokenize

VERSION = 2  # adds `encoder`
PACKAGED = Path(__file__).with_name("weights")
ARCHITECTURES = ("wan", "cogvideox")
_WORDS = "word_embedding"
_HEADER = "tsg_testbed"


@dataclass(frozen=True)
class Checkpoint:
    architecture: str
    config: dict[str, Any]  # the arguments of diffusers' transformer class
    transformer: dict[str, Tensor]  # under diffusers' names
    words: Tensor  # [vocabulary, text width]; the padding's row is zero. Empty beside an encoder.
    training: dict[str, Any]  # seed, steps, batch, device and, for a student, its lesson
    encoder: str | None = None  # the name of a real text encoder, in place of `words`

    @property
    def lesson(self) -> str | None:
        """What it was taught after its first training, if anything."""
        return self.training.get("lesson")

    def encode(self, prompt: str) -> Tensor:
        """[1, text keys, text width]"""
        return t5.encode(prompt)[None] if self.encoder else self.words[torch.tensor([tokenize(prompt)])]

    def pieces(self, prompt: str) -> list[str]:
        """The text of each token that `encode` reads."""
        return t5.pieces(prompt) if self.encoder else [f"▁{word}" for word in known_words(prompt)]

    def save(self, path: str | Path) -> None:
        tensors = {**self.transformer, _WORDS: self.words}
        header = {
            "version": VERSION,
            "architecture": self.architecture,
            "config": self.config,
            "training": self.training,
            "encoder": self.encoder,
        }
        halves = {
            name: tensor.detach().to("cpu", torch.float16).contiguous() for name, tensor in tensors.items()
        }
        write_whole(path, save(halves, {_HEADER: json.dumps(header)}))


def packaged_names() -> list[str]:
    return sorted(path.stem for path in PACKAGED.glob("*.safetensors"))


def load_checkpoint(model: str | Path = "wan") -> Checkpoint:
    """A packaged model by name, or a file written by `tsg train`. The tensors are float32."""
    path = PACKAGED / f"{model}.safetensors" if model in packaged_names() else Path(model)
    fix = f"Give a file written by `tsg train`, or one of: {', '.join(packaged_names())}."
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_HEADER])
            if header["version"] > VERSION:
                raise TSGError(f"{path} was written by a newer ComfyUI-TSG. Update the pack to read it.")
            tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
        if header["architecture"] not in ARCHITECTURES:
            raise KeyError(header["architecture"])
        if (encoder := header.get("encoder")) not in (None, t5.NAME):  # a file chooses no download
            raise KeyError(encoder)
        words = tensors.pop(_WORDS)
        return Checkpoint(
            header["architecture"], header["config"], tensors, words, header["training"], encoder
        )
    except OSError as error:
        raise TSGError(f"Cannot read the model {path}: {error}. {fix}") from error
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise TSGError(f"{path} is not a testbed model, or it is damaged. {fix}") from error
