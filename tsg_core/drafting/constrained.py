"""Greedy decoding that can only produce text which a regular expression matches."""

import copy
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import regex
import torch

from ..checker.transformers_vlm import TransformersVLM

Exchange = tuple[str, str]


class ConstrainedDecoder:
    """Every conversation opens with the same exchanges, which are run through the model once."""

    def __init__(self, vlm: TransformersVLM, opening: Sequence[Exchange]) -> None:
        self._vlm = vlm
        self._opening = list(opening)
        # Less one token, which a prompt's first letters might merge with.
        pairs = zip(self._ids("a", ()), self._ids("b", ()), strict=False)
        self._shared = [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)][:-1]
        self._cache: Any = None

    def reply(self, prompt: str, history: Sequence[Exchange], pattern: str, max_new_tokens: int) -> str:
        """It matches the pattern, unless the tokens run out or no token can continue it."""
        grammar, start, stops = regex.compile(pattern), len(self._shared), self._stops()
        fresh = self._ids(prompt, history)[start:]
        reply: list[int] = []
        with self._vlm.running():
            if self._cache is None:
                self._cache = self._run(self._shared, 0, None)[self._vlm.cache_argument]
            cache = copy.deepcopy(self._cache)
            for _ in range(max_new_tokens):
                ranked = self._run(fresh, start, cache).logits[0, -1].argsort(descending=True).tolist()
                token = self._first_allowed(ranked, reply, grammar, stops)
                if token is None:
                    break
                start, fresh = start + len(fresh), [token]
                reply.append(token)
        return self._text(reply).strip()

    def _first_allowed(
        self, ranked: list[int], reply: list[int], grammar: Any, stops: set[int]
    ) -> int | None:
        """The likeliest token that keeps to the grammar, or None to stop."""
        before = self._text(reply)
        complete = grammar.fullmatch(before.rstrip()) is not None
        pieces = self._pieces(reply, grammar)
        for token in ranked:
            if token in stops:
                if complete:
                    return None
            elif token in pieces or (
                (text := self._text([*reply, token])) != before and grammar.fullmatch(text, partial=True)
            ):
                return token
        return None

    def _pieces(self, reply: list[int], grammar: Any) -> set[int]:
        """The next tokens of allowed characters that take several, which mean nothing until the last."""
        pieces = set()
        for character in {c for c in grammar.pattern if not c.isascii()}:
            ids = self._vlm.token_ids(character)
            for done in range(min(len(ids) - 1, len(reply) + 1)):
                whole, begun = reply[: len(reply) - done], reply[len(reply) - done :]
                if begun == ids[:done] and grammar.fullmatch(self._text(whole) + character, partial=True):
                    pieces.add(ids[done])
        return pieces

    def _ids(self, prompt: str, history: Sequence[Exchange]) -> list[int]:
        chat = self._vlm.chat(prompt, history=[*self._opening, *history])
        return list(self._vlm.encode(chat)["input_ids"][0].tolist())

    def _text(self, tokens: list[int]) -> str:
        return str(self._vlm.processor.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _stops(self) -> set[int]:
        tokenizer = self._vlm.processor.tokenizer
        ends = self._vlm.model.generation_config.eos_token_id
        return {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}

    def _run(self, ids: list[int], start: int, cache: Any) -> Any:
        # Qwen would otherwise shift the positions by an offset left over from the last picture it saw.
        positions = torch.arange(start, start + len(ids), device=self._vlm.device)
        return self._vlm.forward(
            input_ids=torch.tensor([ids], device=self._vlm.device),
            position_ids=positions[None],
            cache_position=positions,
            use_cache=True,
            logits_to_keep=1,
            **{self._vlm.cache_argument: cache},
        )
