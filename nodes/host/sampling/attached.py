"""A text encoder that carries a spec, for nodes that tokenise and encode the prompt themselves."""

from __future__ import annotations

from typing import Any

import comfy.sd

from ....tsg_core.errors import TSGError
from ....tsg_core.models import TimedSpec
from .text import encode_tokens, with_sentences

_ONLY_THE_POSITIVE = "Connect TSG Attach Spec only to the node that encodes the positive prompt."


class _PromptTokens(dict[str, Any]):
    prompt: str


class TimedCLIP(comfy.sd.CLIP):  # type: ignore[misc]
    """It sees the tokens that are really encoded, so nothing about them has to be assumed."""

    def __init__(self, clip: Any, spec: TimedSpec) -> None:
        if clip is None:
            raise TSGError("The clip input is empty. Load the model's text encoder with Load CLIP.")
        self.__dict__.update(vars(clip.clone()))
        self._spec = spec

    def clone(self, *args: Any, **keywords: Any) -> TimedCLIP:
        return TimedCLIP(self._plain(*args, **keywords), self._spec)

    def tokenize(self, text: str, *args: Any, **keywords: Any) -> dict[str, Any]:
        text = with_sentences(self._spec, text)
        tokens = _PromptTokens(super().tokenize(text, *args, **keywords))
        tokens.prompt = text
        return tokens

    def encode_from_tokens_scheduled(self, tokens: Any, *args: Any, **keywords: Any) -> list[Any]:
        if not isinstance(tokens, _PromptTokens):
            raise TSGError(
                "This node builds tokens of its own, so TSG cannot find the spec's words in them. "
                "Encode the prompt with TSG Text Encode or with one of the model's stock nodes."
            )
        try:
            return encode_tokens(self._plain(), tokens, tokens.prompt, self._spec, *args, **keywords)
        except TSGError as error:
            raise TSGError(f"{error}\n{_ONLY_THE_POSITIVE}") from None

    def generate(self, *_: Any, **__: Any) -> Any:
        raise TSGError(f"This node writes text, and needs the loader's own clip. {_ONLY_THE_POSITIVE}")

    def _plain(self, *args: Any, **keywords: Any) -> Any:
        return super().clone(*args, **keywords)
