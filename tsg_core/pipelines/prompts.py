"""Finds a spec's concepts among the tokens that a pipeline makes of a prompt."""

from typing import Any

from ..language.prompt import steerable
from ..language.spec import Spec
from ..steering.binding import Binding, bind_text
from .families import FAMILIES


def bind_prompt(spec: Spec, prompt: str, tokenizer: Any, family: str, limit: int | None = None) -> Binding:
    """The binding in the prompt as it is encoded, which is with the timed sentences that it lacks.

    `limit` is the pipeline's `max_sequence_length`, whose last place goes to the end token.
    """

    def tokenize(text: str) -> list[str]:
        ids = tokenizer(FAMILIES[family].cleaned(text), verbose=False).input_ids
        return list(tokenizer.convert_ids_to_tokens(ids))

    limit = limit or FAMILIES[family].model.text_tokens
    spec, _ = steerable(spec, prompt)
    return bind_text(spec, prompt, tokenize, limit and limit - 1)[1] if spec.requirements else Binding({})
