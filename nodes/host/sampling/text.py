"""Conditioning that carries a spec and the tokens of its concepts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.models import TimedSpec
from ....tsg_core.steering.binding import Binding, bind

KEY = "tsg"


@dataclass(frozen=True, eq=False)
class BoundPrompt:
    spec: TimedSpec
    binding: Binding
    embeddings: tuple[Tensor, ...]  # as encoded, to notice a node that moves or mixes the tokens later


def encode(clip: Any, prompt: str, spec: TimedSpec) -> list[Any]:
    """What CLIPTextEncode gives, with a BoundPrompt under KEY."""
    if clip is None:
        raise TSGError("The clip input is empty. Load the model's text encoder with Load CLIP.")
    # The sampler checks again on the model's own frames; this spares the wait for the encoder.
    spec.grid().require_usable()
    tokens = clip.tokenize(prompt)
    try:
        binding = bind(spec.spec, pieces(clip, tokens), prompt)
    except TSGError as error:
        if not (known := getattr(clip.tokenizer, "only_words", None)):
            raise
        raise TSGError(f"{error}\nThis text encoder reads only these words: {', '.join(known)}.") from None
    conditioning = clip.encode_from_tokens_scheduled(tokens)
    bound = BoundPrompt(spec, binding, tuple(embedding for embedding, _ in conditioning))
    return [[embedding, {**extras, KEY: bound}] for embedding, extras in conditioning]


def pieces(clip: Any, tokens: Mapping[str, Any]) -> list[str]:
    """The text of each token that `clip.tokenize` made."""
    vocabulary = next(_vocabularies(clip.tokenizer), None)
    if len(tokens) != 1 or vocabulary is None:
        raise TSGError(
            f"TSG cannot find words in the tokens of this text encoder ({', '.join(tokens)}). "
            "In Load CLIP, choose the video model's own encoder and type, such as umt5_xxl and wan."
        )
    (rows,) = tokens.values()
    # A textual-inversion embedding is a tensor, and spells no word.
    return [
        vocabulary.get(id_, "<unk>") if isinstance(id_, int) else "<pad>" for row in rows for id_, *_ in row
    ]


def _vocabularies(tokenizer: Any, depth: int = 4) -> Iterator[Mapping[int, str]]:
    """ComfyUI wraps its tokenizers once, and other packs wrap them again."""
    if isinstance(vocabulary := getattr(tokenizer, "inv_vocab", None), Mapping):
        yield vocabulary
    elif depth:
        for inner in getattr(tokenizer, "__dict__", {}).values():
            yield from _vocabularies(inner, depth - 1)
