"""Conditioning that carries a spec and the tokens of its concepts."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ....tsg_core.errors import TSGError
from ....tsg_core.language.beats.reader import read_prompt
from ....tsg_core.language.insertion import near_twins, prompt_with_sentences
from ....tsg_core.language.spec import SpecGrid
from ....tsg_core.models import TimedSpec
from ....tsg_core.steering.binding import Binding, bind, require_room
from ..notices import tell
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
    text = with_sentences(spec, prompt)
    return encode_tokens(clip, clip.tokenize(text), text, spec)


def with_sentences(spec: TimedSpec, prompt: str) -> str:
    """The prompt and the timed sentences that it lacks, with their brackets kept from becoming weights."""
    spec, _ = spec.for_prompt(prompt)
    for _, warning in near_twins(spec.spec, prompt):
        tell(None, warning, warn=True)
    return prompt_with_sentences(spec.spec, prompt, lambda text: re.sub(r"[()]", r"\\\g<0>", text))


def encode_tokens(
    clip: Any, tokens: Tokens, prompt: str, spec: TimedSpec, *args: Any, **keywords: Any
) -> list[Any]:
    """The same for tokens that end with the prompt. Further arguments go to the encoder."""
    spec, warnings = spec.for_prompt(prompt)
    for warning in warnings:
        tell(None, warning, warn=True)
    # Both checks come first, which spares the wait for the encoder.
    grid = spec.grid()
    grid.require_usable()
    own = clip.tokenize(prompt)
    spelt = pieces(clip, own)
    binding = _bind(clip, spec, spelt, prompt)
    # ComfyUI cuts no prompt short, but the model has only learnt from so many tokens, the end token included.
    require_room(spec.spec, binding.tokens, spec.model.text_tokens and spec.model.text_tokens - 1)
    _report(grid, binding, prompt)
    conditioning = clip.encode_from_tokens_scheduled(tokens, *args, **keywords)
    if before := first_key(clip, own, tokens, conditioning):
        binding = _bind(clip, spec, [NO_WORD] * before + spelt, prompt)
    bound = BoundPrompt(spec, binding, tuple(embedding for embedding, _ in conditioning))
    return [[embedding, {**extras, KEY: bound}] for embedding, extras in conditioning]


def _report(grid: SpecGrid, binding: Binding, prompt: str) -> None:
    """Shows on the executing node what the user did not type, and what they may not have meant."""
    concepts = list(map(grid.spec.concept, binding.tokens))
    if any(concept.sentence and not concept.beats for concept in concepts):
        tell(None, f"Encoded: {prompt}")
    if read_prompt(prompt).beats and not (grid.spec.prompt.beats or any(each.sentence for each in concepts)):
        advice = "The prompt has beats, which are not steered. Pass it through Temporal Spec's prompt."
        tell(None, advice, warn=True)
    for note in binding.forms_taken():
        tell(None, note)
    for warning in grid.warnings():
        tell(None, warning, warn=True)


def _bind(clip: Any, spec: TimedSpec, spelt: list[str], prompt: str) -> Binding:
    if not spec.spec.requirements:  # nothing is asked of this clip or this prompt
        return Binding({})
    try:
        return bind(spec.spec, spelt, prompt, tokenize=lambda part: pieces(clip, clip.tokenize(part)))
    except TSGError as error:
        known = getattr(clip.tokenizer, "only_words", None)
        hint = f"\nThis text encoder reads only these words: {', '.join(known)}." if known else ""
        raise TSGError(f"{error}{hint}{rewritten_hint(prompt)}") from None
