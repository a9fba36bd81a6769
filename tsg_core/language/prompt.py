"""Joins a spec to a prompt: adds its timed sentences, and finds where each concept stands."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from ..logic.formula import WHOLE, Always, And, Span, is_state, names_in, operands_of, without
from ..logic.negation import mentions
from .concepts import Concept
from .folding import fold
from .search import STOPS, PromptText
from .source import shorten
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


def is_in_prompt(concept: Concept, prompt: str) -> bool:
    return any(find_phrase(prompt, phrase.words) for phrase in concept.phrases)


def unprompted(spec: Spec, prompt: str) -> list[str]:
    """The concepts that must never show and that the prompt does not name, so that none can be steered."""
    wanted = {each.atom.name for line in spec.requirements for each in mentions(line.formula) if each.present}
    parts = (part for line in spec.requirements for part in operands_of(line.formula, And))
    states = (part.operand for part in parts if isinstance(part, Always) and part.interval == WHOLE)
    banned = {
        each.atom.name
        for state in states
        if is_state(state)
        for each in mentions(state)
        if each.branch is None
    }
    text = prompt_with_sentences(spec, prompt)
    return [
        name
        for name in spec.concepts
        if name in banned - wanted and not is_in_prompt(spec.concept(name), text)
    ]


def steerable(spec: Spec, prompt: str) -> tuple[Spec, list[str]]:
    """The spec without its `unprompted` concepts, and a note on each. The checker still looks for them."""
    if not (names := unprompted(spec, prompt)):
        return spec, []
    lines = [replace(line, formula=without(line.formula, names)) for line in spec.requirements]
    vocabulary = {name: concept for name, concept in spec.vocabulary.items() if name not in names}
    rest = replace(
        spec, requirements=tuple(line for line in lines if names_in(line.formula)), vocabulary=vocabulary
    )
    return rest, [
        f"The prompt does not name {shorten(name)}, so only the checker can keep it out." for name in names
    ]
