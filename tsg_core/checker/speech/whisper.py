"""Whisper, run by transformers."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...devices import choose_device, dtype_for
from ...errors import TSGError, require
from ...language.folding import UNSPACED
from ...media.sound import RATE, Samples
from ..checkpoints import Checkpoint, Resident
from .listener import DEFAULT_SPEECH_MODEL, Word

_TICK = 0.02  # seconds for each of the encoder's positions
# On noise or music alone Whisper invents a sentence, but gives its no-speech token at least this much.
_NO_SPEECH = 0.5
_FAVOURED = 50
_SILENT = 1e-4
_TOKENS_A_SECOND = 8  # more than anyone says; it ends a transcript that repeats itself
_SMOOTHING = 7  # ticks
_LEAD, _TAIL = 0.1, 0.25  # seconds of a word before its first token's peak of attention, and after its last's
_STARTS_WORD = re.compile(rf"\s|[{UNSPACED}]")


def load_whisper(
    source: str | Path = DEFAULT_SPEECH_MODEL, device: str | torch.device | None = None
) -> "Whisper":
    """A model from a hub id or a folder. A wrong one fails here; its weights are read at first use."""
    chosen = choose_device(device)
    return Whisper(Checkpoint.find(source), chosen, dtype_for(chosen))


class Whisper(Resident):
    """transformers' word times stretch a line over the silence around it, so they are found here."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        if checkpoint.config.model_type != "whisper":
            raise TSGError(
                f"{checkpoint.source} is a {checkpoint.config.model_type} model, not a Whisper. Choose one "
                f"such as {DEFAULT_SPEECH_MODEL}."
            )
        model_class = checkpoint.model_class("MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING")
        super().__init__(checkpoint, model_class, device, dtype, attention="eager")  # it returns its weights

    @cached_property
    def processor(self) -> Any:
        return self.checkpoint.load_processor()

    def words(self, samples: Samples, language: str = "") -> list[Word]:
        if not len(samples) or np.abs(samples).max() < _SILENT:
            return []
        seconds = len(samples) / RATE
        with self.running():
            heard = self._encoded(samples)
            opening, no_speech = self._opening(heard, language)
            tokens = self._transcript(heard, opening, seconds) if no_speech < _NO_SPEECH else []
            times = self._times(heard, opening, tokens, seconds) if tokens else []
        return self._grouped(tokens, times, seconds)

    def likelihoods(self, samples: Samples, texts: Sequence[str], language: str = "") -> list[float]:
        tokenizer, found = self.processor.tokenizer, []
        with self.running():
            heard = self._encoded(samples)
            opening, _ = self._opening(heard, language)
            for text in texts:
                tokens = [*tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id]
                tokens = tokens[: self.model.config.max_target_positions - len(opening)]
                logits = self._decoded(heard, opening + tokens[:-1]).logits[0, len(opening) - 1 :]
                found.append(float(logits.float().log_softmax(-1)[range(len(tokens)), tokens].sum()))
        return found

    def _encoded(self, samples: Samples) -> Any:
        features = self.processor.feature_extractor(samples, sampling_rate=RATE, return_tensors="pt")
        return self.model.get_encoder()(features.input_features.to(self.device, self.dtype))

    def _decoded(self, heard: Any, tokens: Sequence[int], **options: Any) -> Any:
        ids = torch.tensor([tokens], device=self.device)
        return self.model(encoder_outputs=heard, decoder_input_ids=ids, **{"use_cache": False, **options})

    def _opening(self, heard: Any, language: str) -> tuple[list[int], float]:
        """The tokens that ask for a transcript with no times, and the probability that nobody speaks."""
        token = self.processor.tokenizer.convert_tokens_to_ids
        start, no_times = token("<|startoftranscript|>"), token("<|notimestamps|>")
        first = self._decoded(heard, [start]).logits[0, 0].float().softmax(-1)
        no_speech = float(first[no_times - 1])  # checkpoints name this token in two ways
        languages = getattr(self.model.generation_config, "lang_to_id", None)
        if not languages:  # it knows only English
            return [start, no_times], no_speech
        codes = require("transformers.models.whisper.tokenization_whisper", "Hearing").TO_LANGUAGE_CODE
        # Told to hear one language in another, it would translate, so the expected one is only favoured.
        expected, odds = languages.get(f"<|{codes.get(language.lower())}|>"), first.tolist()
        spoken = max(languages.values(), key=lambda each: odds[each] * (_FAVOURED if each == expected else 1))
        return [start, spoken, token("<|transcribe|>"), no_times], no_speech

    def _transcript(self, heard: Any, opening: Sequence[int], seconds: float) -> list[int]:
        """Greedy, and without the tokens for sounds that are no speech."""
        end, banned = (
            self.processor.tokenizer.eos_token_id,
            self.model.generation_config.suppress_tokens or [],
        )
        tokens: list[int] = []
        cache = None
        for _ in range(_TOKENS_A_SECOND * (int(seconds) + 2)):
            step = self._decoded(
                heard, tokens[-1:] or opening, use_cache=True, **{self.cache_argument: cache}
            )
            logits, cache = step.logits[0, -1, : end + 1].clone(), step[self.cache_argument]
            logits[[token for token in banned if token < end]] = -torch.inf
            if (token := int(logits.argmax())) == end:
                break
            tokens.append(token)
        return tokens

    def _times(self, heard: Any, opening: list[int], tokens: list[int], seconds: float) -> list[float]:
        """Where the heads that follow the speech look most, as each token is chosen."""
        layers: Sequence[Tensor] = self._decoded(
            heard, opening + tokens, output_attentions=True
        ).cross_attentions
        upper = [
            (layer, head)
            for layer in range(len(layers) // 2, len(layers))
            for head in range(layers[0].shape[1])
        ]
        heads = getattr(self.model.generation_config, "alignment_heads", None) or upper
        ticks = max(int(seconds / _TICK), 1)
        weights = torch.stack(
            [layers[layer][0, head, len(opening) - 1 : -1, :ticks] for layer, head in heads]
        )
        weights = torch.nn.functional.avg_pool1d(weights.float().mean(0), _SMOOTHING, 1, _SMOOTHING // 2)
        return [_TICK * tick for tick in _rising_path(weights.cpu())]

    def _grouped(self, tokens: Sequence[int], times: Sequence[float], seconds: float) -> list[Word]:
        words: list[Word] = []
        pending: list[int] = []  # a character may take several tokens
        for token, time in zip(tokens, times, strict=True):
            pending.append(token)
            text = self.processor.tokenizer.decode(pending, clean_up_tokenization_spaces=False)
            if "\ufffd" in text and len(pending) < 4:
                continue
            pending, end = [], min(time + _TAIL, seconds)
            if not words or _STARTS_WORD.match(text):
                words.append(Word(text, max(time - _LEAD, 0), end))
            else:  # a full stop is "said" somewhere in the silence after its word
                last = words[-1]
                words[-1] = Word(
                    last.text + text, last.start, end if any(map(str.isalnum, text)) else last.end
                )
        return words


def _rising_path(weights: Tensor) -> list[int]:
    """For [tokens, ticks], a tick for each token, none earlier than the last, of most weight in all."""
    totals, choices = torch.zeros(weights.shape[1]), []
    for row in weights:
        best, choice = totals.cummax(0)
        totals = best + row
        choices.append(choice)
    path = [int(totals.argmax())]
    for choice in reversed(choices[1:]):
        path.append(int(choice[path[-1]]))
    return path[::-1]
