"""Conditioning that carries a spec and the tokens of its concepts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.models import TimedSpec
from ....tsg_core.steering.binding import Binding, bind
from .enhancer import rewritten_hint
from .tokens import NO_WORD, Tokens, first_key, pieces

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
    return encode_tokens(clip, clip.tokenize(prompt), prompt, spec)


def encode_tokens(
    clip: Any, tokens: Tokens, prompt: str, spec: TimedSpec, *args: Any, **keywords: Any
) -> list[Any]:
    """The same for tokens that end with the prompt. Further arguments go to the encoder."""
    # Both checks come first, which spares the wait for the encoder.
    spec.grid().require_usable()
    own = clip.tokenize(prompt)
    spelt = pieces(clip, own)
    binding = _bind(clip, spec, spelt, prompt)
    conditioning = clip.encode_from_tokens_scheduled(tokens, *args, **keywords)
    if before := first_key(clip, own, tokens, conditioning):
        binding = _bind(clip, spec, [NO_WORD] * before + spelt, prompt)
    bound = BoundPrompt(spec, binding, tuple(embedding for embedding, _ in conditioning))
    return [[embedding, {**extras, KEY: bound}] for embedding, extras in conditioning]


def _bind(clip: Any, spec: TimedSpec, spelt: list[str], prompt: str) -> Binding:
    try:
        return bind(spec.spec, spelt, prompt)
    except TSGError as error:
        known = getattr(clip.tokenizer, "only_words", None)
        hint = f"\nThis text encoder reads only these words: {', '.join(known)}." if known else ""
        raise TSGError(f"{error}{hint}{rewritten_hint(prompt)}") from None
