"""Finds where each concept of a spec stands in a prompt."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from ..logic.formula import WHOLE, Always, And, Span, is_state, names_in, operands_of, without
from ..logic.negation import mentions
from .beats.labels import negative
from .beats.reader import plain, read_prompt
from .concepts import Concept
from .folding import fold
from .search import STOPS, PromptText
from .source import shorten
from .spec import Spec

Spell = Callable[[str], str]  # a text as an encoder's tokens spell it


def overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(span.start < other.end and other.start < span.end for other in others)


def sentence_text(concept: Concept) -> str:
    """What a timed sentence adds to the prompt. A `let` may have made it a name for other words."""
    words = concept.phrases[0].words
    return concept.name if concept.declared and fold(words) in fold(concept.name) else words


def _spelt(text: PromptText, sentence: str, spell: Spell) -> list[Span]:
    """An encoder may take weights out of a sentence, or the words that it does not know."""
    return list(text.find_sentence(sentence)) or list(text.find_sentence(spell(sentence).strip()))


def find_sentences(spec: Spec, text: PromptText, prompt: str, spell: Spell) -> dict[str, list[Span]]:
    """Where each timed sentence stands in `text`, which is `prompt` as `spell` gives it.

    A beat takes only its own place. Of the others the longest choose first, since one may be part of another.
    """
    concepts = [concept for concept in map(spec.concept, spec.concepts) if concept.sentence]
    everywhere = {concept.name: _spelt(text, sentence_text(concept), spell) for concept in concepts}
    found: dict[str, list[Span]] = {name: [] for name in everywhere}
    taken: list[Span] = []
    beats = read_prompt(prompt).beats if spec.prompt.beats else ()
    beats = beats if len(beats) == len(spec.prompt.beats) else spec.prompt.beats
    lead = len(text.text) - len(text.text.lstrip())
    for place, name in sorted((place, concept.name) for concept in concepts for place in concept.beats):
        free = [span for span in everywhere[name] if not overlaps(span, taken)]
        if len({span.start for span in free}) > 1:
            at = lead + len(spell(prompt[: beats[place].span.start]).strip())
            free.sort(key=lambda span: abs(span.start - at))
        taken += free[:1]
        found[name] += free[:1]
    in_beats, unwanted = taken, negative(plain(prompt)) if concepts else Span(0, 0)
    taken = [Span(*(lead + len(spell(prompt[:at]).strip()) for at in unwanted))] if unwanted.end else []
    for concept in sorted(concepts, key=lambda concept: -len(sentence_text(concept).rstrip(STOPS))):
        spans = [] if concept.beats else everywhere[concept.name]
        # A sentence of a beat may have a time of its own.
        for span in [span for span in spans if not overlaps(span, in_beats)] or spans:
            if not overlaps(span, taken):
                taken.append(span)
                found[concept.name].append(span)
    return {name: sorted(spans) for name, spans in found.items()}


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\\(", "(").replace("\\)", ")")


@lru_cache(maxsize=2)  # the editor asks about each of a spec's concepts in turn
def _searchable(prompt: str) -> PromptText:
    return PromptText(_normal(prompt))


def lacking_sentences(spec: Spec, prompt: str) -> list[str]:
    found = find_sentences(spec, _searchable(prompt), prompt, _normal)
    return [name for name, spans in found.items() if not spans]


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
    sentences = (sentence_text(spec.concept(name)) for name in spec.concepts if spec.concept(name).sentence)
    text = "\n".join([prompt, *sentences])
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
