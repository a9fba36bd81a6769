"""Joins a spec to a prompt: adds its timed sentences, and finds where each concept stands."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

from ..logic.formula import Span
from .concepts import Concept
from .folding import fold
from .search import STOPS, PromptText
from .spec import Spec


def overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(span.start < other.end and other.start < span.end for other in others)


def sentence_text(concept: Concept) -> str:
    """What a timed sentence adds to the prompt. A `let` may have made it a name for other words."""
    words = concept.phrases[0].words
    return concept.name if fold(words) in fold(concept.name) else words


def find_sentences(spec: Spec, text: PromptText) -> dict[str, list[Span]]:
    """Where each timed sentence stands. The longest choose first, since one may be part of another."""
    sentences = {
        name: sentence_text(spec.concept(name)) for name in spec.concepts if spec.concept(name).sentence
    }
    found: dict[str, list[Span]] = {name: [] for name in sentences}
    taken: list[Span] = []
    for name in sorted(sentences, key=lambda name: -len(sentences[name].rstrip(STOPS))):
        for span in text.find_sentence(sentences[name]):
            if not overlaps(span, taken):
                taken.append(span)
                found[name].append(span)
    return {name: sorted(spans) for name, spans in found.items()}


@lru_cache(maxsize=2)  # the editor asks about each of a spec's concepts in turn
def _searchable(prompt: str) -> PromptText:
    return PromptText(unicodedata.normalize("NFKC", prompt))


def _closed(text: str) -> str:
    if text.rstrip("\"'”’」』)")[-1:] in (*STOPS, *",;:，；："):
        return text
    return text + ("。" if "\u3040" <= text[-1] <= "\u9fff" else ".")


def lacking_sentences(spec: Spec, prompt: str) -> list[str]:
    found = find_sentences(spec, _searchable(prompt.replace("\\(", "(").replace("\\)", ")")))
    return [name for name, spans in found.items() if not spans]


def prompt_with_sentences(spec: Spec, prompt: str, escape: Callable[[str], str] = str) -> str:
    """The prompt, followed by each timed sentence that it lacks.

    `escape` keeps a sentence as text in a host whose prompts have a syntax of their own.
    """
    lacking = [escape(sentence_text(spec.concept(name))) for name in lacking_sentences(spec, prompt)]
    if not lacking:
        return prompt
    return " ".join(_closed(part) for part in (prompt.strip(), *lacking) if part)


def find_phrase(prompt: str, words: str) -> str | None:
    """The words as the prompt has them, in another form if it lacks this one."""
    text = _searchable(prompt)
    spans = text.find(words) or text.find_forms(words)
    return text[spans[0]] if spans else None


def contains(text: str, words: str) -> bool:
    """Whether these very words stand whole in the text."""
    return any(map(str.isalnum, words)) and bool(_searchable(text).find(words))
