"""One clip shown to a model, forward and reversed, for a fixed set of questions."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...errors import TSGError
from ...media.clip import Clip
from ..checkpoints import VIDEO_MEMORY
from ..opening import Continuation, cut_ending, own_endings
from ..transformers_vlm import TransformersVLM
from ..vlm import YES_NO, answer_tokens
from .features import SharedFeatures
from .hooks import Steering, read_states
from .injection import Injection
from .inputs import VideoInputs


@dataclass(frozen=True)
class Reading:
    probabilities: tuple[float, ...]  # that the reply starts with each answer
    divergence: float | None  # |tau| / |h| at the source layer; None without injection


class Viewing:
    """Several questions share the passes over the frames. Do not use the model for anything else meanwhile.

    A reversed pass stops at the injection's source layer. With `whole_reversal` it does not, so that the
    reversed clip can be questioned too.
    """

    def __init__(
        self, vlm: TransformersVLM, clip: Clip, questions: Sequence[str], whole_reversal: bool = False
    ) -> None:
        self._vlm = vlm
        self._inputs = VideoInputs(vlm, clip)
        self._questions = list(dict.fromkeys(questions))
        self._whole_reversal = whole_reversal
        self._layers = list(vlm.decoder_layers)
        self._features = SharedFeatures(vlm.model)
        self._openings: dict[tuple[bool, int], tuple[Any, Continuation]] = {}
        chats = [vlm.token_ids(self._inputs.chat(question)) for question in self._questions]
        self._endings = dict(zip(self._questions, own_endings(chats), strict=True))

    def states(self, question: str, reverse: bool = False, depth: int | None = None) -> Tensor:
        """h_l for the first `depth` layers, [layers, hidden]."""
        layers = self._layers[:depth]
        with self._running():
            inputs = self._prepare(question, reverse, len(layers))
            return read_states(layers, partial(self._vlm.forward, **inputs))

    def read(
        self,
        question: str,
        answers: Sequence[str] = YES_NO,
        injection: Injection | None = None,
        reverse: bool = False,
    ) -> Reading:
        """How likely the reply is to start with each answer."""
        tokens = answer_tokens(answers, self._vlm.token_ids)
        steering = self._steering(question, injection, reverse)
        with self._running():
            inputs = self._prepare(question, reverse, len(self._layers))
            with self._steered(steering):
                logits = self._vlm.forward(**inputs, logits_to_keep=1).logits[0, -1]
        probabilities = logits.float().softmax(-1)
        totals = torch.stack([probabilities[ids].sum() for ids in tokens])
        return Reading(tuple(totals.tolist()), self._divergence(steering))

    def reply(
        self, question: str, injection: Injection | None = None, max_new_tokens: int = 256
    ) -> tuple[str, float | None]:
        """The greedy reply, and the divergence as in a Reading."""
        steering = self._steering(question, injection, reverse=False)
        inputs = self._inputs.encode(question)
        # Without a cache the prompt's last token would be run again, unsteered, for each new one.
        with self._running(), self._steered(steering):
            text = self._vlm.complete({**inputs, "use_cache": True}, max_new_tokens)
        return text, self._divergence(steering)

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        with self._vlm.running(VIDEO_MEMORY), self._features.applied():
            yield

    def _steering(self, question: str, injection: Injection | None, reverse: bool) -> Steering | None:
        if injection is None or injection.beta == 0:
            return None
        source = injection.profile.source
        opposite = self.states(question, not reverse, source + 1)[source]
        return Steering(source, injection.gains, opposite, injection.tokens == "every")

    def _steered(self, steering: Steering | None) -> contextlib.AbstractContextManager[None]:
        return steering.applied(self._layers) if steering else contextlib.nullcontext()

    def _divergence(self, steering: Steering | None) -> float | None:
        if steering is None:
            return None
        if steering.divergence is None or not steering.divergence.isfinite():
            raise TSGError(
                f"The states of {self._vlm.name} are NaN or infinite, so nothing can be injected. "
                "Run it in bfloat16 or on the CPU."
            )
        return float(steering.divergence)

    def _prepare(self, question: str, reverse: bool, depth: int) -> dict[str, Any]:
        """The inputs of a pass that ends on the prompt's last token and is good for `depth` layers."""
        if len(self._questions) == 1:
            return {**self._inputs.encode(question, reverse), "use_cache": False}
        key = (reverse, len(self._layers) if self._whole_reversal else depth)
        if key not in self._openings:
            self._openings[key] = self._open(*key)
        cache, after = self._openings[key]
        ids = torch.tensor([self._endings[question]], device=self._vlm.device)
        return {
            "input_ids": ids,
            "use_cache": True,
            **after.inputs(ids),
            self._vlm.cache_argument: copy.deepcopy(cache),
        }

    def _open(self, reverse: bool, depth: int) -> tuple[Any, Continuation]:
        """The keys and values of what the questions share, frames included, and the positions after it."""
        from transformers import DynamicCache

        first = self._questions[0]
        opening = cut_ending(self._inputs.encode(first, reverse), self._endings[first])
        if opening is None:
            raise TSGError(
                f"{self._vlm.name} puts its frames after the question. Ask one question at a time."
            )
        cache = opening[self._vlm.cache_argument] = DynamicCache(config=self._vlm.model.config)
        after = Continuation(opening)
        with after.watching(self._vlm.model):
            read_states(self._layers[:depth], partial(self._vlm.forward, **opening, use_cache=True))
        return cache, after
