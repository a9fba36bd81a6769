"""Finds a spec's concepts among the tokens that a pipeline makes of a prompt."""

from typing import Any

from ..logic.spec import Spec
from ..steering.binding import Binding, bind
from .families import FAMILIES


def bind_prompt(spec: Spec, prompt: str, tokenizer: Any, family: str, limit: int | None = None) -> Binding:
    """`limit` is the pipeline's `max_sequence_length`, whose last place goes to the end token."""
    prompt = FAMILIES[family].cleaned(prompt)
    pieces = tokenizer.convert_ids_to_tokens(tokenizer(prompt, verbose=False).input_ids)
    limit = limit or FAMILIES[family].model.text_tokens
    return bind(spec, pieces, prompt=prompt, limit=limit and limit - 1)
