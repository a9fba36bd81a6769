"""Finds a spec's concepts among the tokens that a pipeline makes of a prompt."""

from typing import Any

from ..logic.spec import Spec
from ..steering.binding import Binding, bind

TOKEN_LIMITS = {"wan": 512, "cogvideox": 226}


def bind_prompt(spec: Spec, prompt: str, tokenizer: Any, family: str, limit: int | None = None) -> Binding:
    """`limit` is the pipeline's `max_sequence_length`, whose last place goes to the end token."""
    if family == "wan":
        from diffusers.pipelines.wan.pipeline_wan import prompt_clean

        prompt = prompt_clean(prompt)
    pieces = tokenizer.convert_ids_to_tokens(tokenizer(prompt, verbose=False).input_ids)
    return bind(spec, pieces, prompt=prompt, limit=(limit or TOKEN_LIMITS[family]) - 1)
