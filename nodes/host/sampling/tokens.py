"""Which of a model's text keys each token of a prompt becomes."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from itertools import dropwhile
from typing import Any

from ....tsg_core.errors import TSGError

Tokens = Mapping[str, Any]  # from `clip.tokenize`: rows of (id, weight), under the encoder's name
NO_WORD = "<pad>"
_OWN_ENCODER = "In Load CLIP, choose the video model's own encoder and type, such as umt5_xxl and wan."


def pieces(clip: Any, tokens: Tokens) -> list[str]:
    """The text of each token, without the padding on the left that LTX's encoder drops."""
    vocabulary = next(_vocabularies(clip.tokenizer), None)
    if len(tokens) != 1 or vocabulary is None:
        raise TSGError(
            f"TSG cannot find words in the tokens of this text encoder ({', '.join(tokens)}). {_OWN_ENCODER}"
        )
    spell = _as_bytes if "Ġthe" in vocabulary.values() else str
    # An image or a textual-inversion embedding is not a number, and spells no word.
    ids = dropwhile(lambda id_: id_ is not None and vocabulary.get(id_) == NO_WORD, _ids(tokens))
    return [
        NO_WORD if id_ is None else spell(vocabulary[id_]) if id_ in vocabulary else "<unk>" for id_ in ids
    ]


def first_key(clip: Any, own: Tokens, encoded: Tokens, conditioning: list[Any]) -> int:
    """The key of the prompt's first piece, checked against what the encoder returned.

    `own` is the prompt alone. `encoded` may have labels and images before it, as on MiniMax H3.
    """
    embedding, extras = conditioning[0]
    keys, count = embedding.shape[1], len(pieces(clip, own))
    prompt, whole = _ids(own), _ids(encoded)
    if whole == prompt:
        # LTX 2.0's encoder appends keys. An encoder that returns a mask has kept its padding.
        keeps_padding = count < len(prompt) and "attention_mask" in extras
        if keys >= count and not keeps_padding:
            return 0
    elif whole[-len(prompt) :] == prompt and count == len(prompt):
        # An image is one token and many keys, so count from the end. Only its keys lack the tag 1.
        tags = extras.get("minimax_token_tags")
        # A marker stands on each side of an image. An embedding is a tensor, and one key of text.
        text_keys = len(whole) - 3 * sum(isinstance(entry, Mapping) for entry in _entries(encoded))
        if tags is not None and len(tags) == keys and tags.sum() == text_keys and tags[-count:].all():
            return int(keys - count)
    raise TSGError(
        f"TSG cannot tell which of the {keys} keys that this text encoder returned are the prompt's {count} "
        f"tokens, so it would steer the wrong words. Remove any <pad> from the prompt. {_OWN_ENCODER}"
    )


def _entries(tokens: Tokens) -> list[Any]:
    return [entry for rows in tokens.values() for row in rows for entry, *_ in row]


def _ids(tokens: Tokens) -> list[int | None]:
    return [entry if isinstance(entry, int) else None for entry in _entries(tokens)]


@functools.cache
def _byte_values() -> dict[str, int]:
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    return {character: byte for byte, character in bytes_to_unicode().items()}


def _as_bytes(piece: str) -> str:
    """A byte-level piece such as Ġdog, spelt as SentencePiece spells bytes. It may end in mid-character."""
    byte_of = _byte_values()
    return "".join(f"<0x{byte_of[c]:02X}>" for c in piece) if set(piece) <= byte_of.keys() else piece


def _vocabularies(tokenizer: Any, depth: int = 4) -> Iterator[Mapping[int, str]]:
    """ComfyUI wraps its tokenizers once, and other packs wrap them again."""
    if isinstance(vocabulary := getattr(tokenizer, "inv_vocab", None), Mapping):
        yield vocabulary
    elif depth:
        for inner in getattr(tokenizer, "__dict__", {}).values():
            yield from _vocabularies(inner, depth - 1)
