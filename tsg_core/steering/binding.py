"""Map each concept of a spec to its tokens in the prompt (the sets P_c of Algorithm 3)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import TSGError
from ..language.concepts import Concept, Phrase
from ..language.insertion import prompt_with_sentences
from ..language.prompt import find_sentences, overlaps
from ..language.read_back import called
from ..language.source import shorten
from ..language.spec import Spec
from ..logic.formula import Span
from ..logic.notation import format_name, quote
from .phrases import Cover, alternatives, cover
from .pieces import Match, TokenText

Tokenize = Callable[[str], Sequence[str]]


def _quoted(words: Iterable[str], separator: str = ", ") -> str:
    return separator.join(f'"{word}"' for word in dict.fromkeys(words))


@dataclass(frozen=True)
class Binding:
    tokens: Mapping[str, tuple[int, ...]]  # each concept's text keys
    words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # one entry for each occurrence
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # its phrases that bound nothing
    phrases: Mapping[str, Cover] = field(default_factory=dict)  # where these are wider than its words
    forms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # other word forms, taken in its place
    ors: Mapping[int, frozenset[str]] = field(default_factory=dict)  # keys that join alternative concepts

    def forms_taken(self) -> list[str]:
        """A sentence for each concept that the prompt has only in another form."""
        return [
            f"The prompt lacks {name}, so {_quoted(words)} is steered." for name, words in self.forms.items()
        ]

    def cover(self, concept: str) -> Cover:
        """What planned mode steers on."""
        own = Cover(self.tokens[concept], tuple(dict.fromkeys(self.words.get(concept, ()))))
        return self.phrases.get(concept, own)

    def describe(self, concept: str | None = None) -> str:
        """What one concept, or each of them, is steered on."""
        if concept is None:
            return "; ".join(self.describe(name) for name in self.tokens)
        words = self.words.get(concept, ())
        counted = [
            f'"{word}"' + (f" x{words.count(word)}" if words.count(word) > 1 else "")
            for word in dict.fromkeys(words)
        ]
        if called(concept) != concept:
            return f'"{called(concept)}"'
        text = f"{concept} = {', '.join(counted) or f'tokens {list(self.tokens[concept])}'}"
        if concept in self.forms:
            text += " (another form of the word)"
        missing = self.missing.get(concept)
        return f"{text} but not {_quoted(missing)}, which the model does not see" if missing else text


def bind_text(spec: Spec, prompt: str, tokenize: Tokenize, limit: int | None = None) -> tuple[str, Binding]:
    """The text to encode, which is the prompt with the timed sentences that it lacks, and its binding."""
    text = prompt_with_sentences(spec, prompt)
    return text, bind(spec, tokenize(text), text, limit, tokenize)


def bind(
    spec: Spec,
    pieces: Sequence[str],
    prompt: str | None = None,
    limit: int | None = None,
    tokenize: Tokenize | None = None,
) -> Binding:
    """Find every concept among the token pieces that the host produced.

    `prompt` recovers what unknown tokens stand for. A host that truncates passes all the pieces, and as
    `limit` the number that it keeps. `tokenize` shows what the host makes of a part of the prompt.
    """
    if not spec.concepts:
        raise TSGError("The spec names no concept, so there is nothing to steer. Add one: dog throughout")
    text = TokenText(pieces, prompt)

    def spell(part: str) -> str:
        return TokenText(tokenize(part), part).text if tokenize else part

    search = _Search(spec, text, find_sentences(spec, text, prompt or text.text, spell))
    tokens, words, missing, faults = {}, {}, {}, []
    for name in spec.concepts:
        try:
            matches, missing[name] = search.bind(spec.concept(name), limit)
        except TSGError as fault:
            faults.append(str(fault))
            continue
        tokens[name] = tuple(sorted({token for match in matches for token in match.tokens}))
        words[name] = tuple(match.text for match in matches)
    if faults:
        raise TSGError("\n".join(faults))
    require_room(spec, tokens, limit)
    narrow = [name for name in tokens if not (spec.concept(name).chosen or spec.concept(name).sentence)]
    return Binding(
        tokens,
        words,
        {name: phrases for name, phrases in missing.items() if phrases},
        cover(pieces[:limit], tokens, narrow) | _whole_sentences(spec, pieces[:limit], tokens, words),
        {name: tuple(dict.fromkeys(words[name])) for name in tokens if name in search.inflected},
        alternatives(pieces[:limit], tokens),
    )


def require_room(spec: Spec, tokens: Mapping[str, Sequence[int]], limit: int | None) -> None:
    """Refuses timed sentences that reach past the tokens that the model reads."""
    ends = {name: max(own) + 1 for name, own in tokens.items() if spec.concept(name).sentence}
    if limit is not None and (cut := [name for name, end in ends.items() if end > limit]):
        reach, first = max(ends.values()), shorten(min(cut, key=ends.__getitem__))
        raise TSGError(
            f"With its timed sentences the prompt reaches token {reach}, and the model's limit is {limit}, "
            f'so "{first}" would be cut off. Shorten the prompt or the sentences by {reach - limit} tokens.'
        )


def _whole_sentences(
    spec: Spec,
    pieces: Sequence[str],
    tokens: Mapping[str, tuple[int, ...]],
    words: Mapping[str, Sequence[str]],
) -> dict[str, Cover]:
    """An encoder also leaves a sentence's meaning on the lone spaces in it, and on its full stop."""
    covers = {}
    for name, own in tokens.items():
        if spec.concept(name).sentence and not spec.concept(name).chosen:
            spaces = {at - 1 for at in own if at and pieces[at - 1] == "▁"}
            stops = {at + 1 for at in own if "".join(pieces[at + 1 : at + 2]) in (".", "。", "<0x2E>")}
            covers[name] = Cover(tuple(sorted({*own, *spaces, *stops})), tuple(dict.fromkeys(words[name])))
    return covers


class _Search:
    """Shares a prompt out among the concepts of a spec."""

    def __init__(self, spec: Spec, text: TokenText, sentences: Mapping[str, list[Span]]) -> None:
        self._text = text
        self._sentences = sentences
        self._in_sentences = [span for spans in self._sentences.values() for span in spans]
        phrases = {phrase.words for name in spec.concepts for phrase in spec.concept(name).phrases}
        self._exact = {words: text.find(words) for words in phrases}
        self.inflected: set[str] = set()  # the concepts that took another form of their words

    def _spans(self, concept: Concept, phrase: Phrase) -> list[Span]:
        own = self._sentences.get(concept.name)
        if own is not None and not concept.chosen:
            return own
        spans = self._exact[phrase.words]
        if not any(self._exact[each.words] for each in concept.phrases):
            # In `candle then candles`, neither may take the other's word.
            taken = {span for found in self._exact.values() for span in found}
            spans = [span for span in self._text.find_forms(phrase.words) if span not in taken]
            self.inflected.add(concept.name)
        if spans and phrase.occurrence:
            return [_occurrence(concept.name, phrase.words, phrase.occurrence, spans)]
        if own:
            return [span for span in spans if overlaps(span, own)] or spans
        # A timed sentence's words are held to its time, so other concepts keep out where they can.
        return [span for span in spans if not overlaps(span, self._in_sentences)] or spans

    def bind(self, concept: Concept, limit: int | None) -> tuple[list[Match], tuple[str, ...]]:
        """The usable matches in prompt order, and the phrases that have none."""
        found: set[Match] = set()
        usable: set[Match] = set()
        missing = []
        for phrase in concept.phrases:
            matches = [self._text.match(span) for span in self._spans(concept, phrase)]
            readable = [match for match in matches if _is_readable(match, self._text, concept)]
            seen = [m for m in readable if limit is None or concept.sentence or m.tokens[-1] < limit]
            found.update(matches)
            usable.update(seen)
            if not seen:
                missing.append(phrase.words)
        if not usable:
            raise TSGError(_why_unbound(concept, missing, found, self._text, limit))
        return sorted(usable, key=lambda match: match.tokens), tuple(missing)


def _is_readable(match: Match, text: TokenText, concept: Concept) -> bool:
    """Whether the encoder knows any of its words. A sentence's commas do not count."""
    return any(
        token in text.worded if concept.sentence else token not in text.unknown for token in match.tokens
    )


def _occurrence(name: str, words: str, occurrence: int, spans: Sequence[Span]) -> Span:
    if occurrence > len(spans):
        raise TSGError(
            f'The concept {name} asks for occurrence {occurrence} of "{words}", but the prompt has only '
            f"{len(spans)}. Choose a lower number, or leave it out to steer on all of them."
        )
    return spans[occurrence - 1]


def _why_unbound(
    concept: Concept, phrases: Sequence[str], found: set[Match], text: TokenText, limit: int | None
) -> str:
    name, wanted = concept.name, _quoted(phrases, " or ")
    cut_off = [match.tokens[-1] + 1 for match in found if _is_readable(match, text, concept)]
    if cut_off:
        return (
            f"The concept {name} is cut off: {wanted} reaches token {min(cut_off)} of the prompt, and the "
            f"model reads only the first {limit}. Shorten the prompt or move those words forward."
        )
    if found or (text.unknown and not all(phrase.isascii() for phrase in phrases) and "\ufffd" in text.text):
        return (
            f"The concept {name} cannot be steered: this text encoder has no tokens for {wanted}. "
            "Write the prompt and the concept in a language that it knows, such as English."
        )
    if concept.sentence and not concept.chosen:
        return (
            f'The timed sentence "{shorten(phrases[0])}" '
            "is not in the text that is encoded. Add it to the prompt word for "
            "word, and remove from it any syntax that the encoder reads, such as embedding:name."
        )
    near = [word for phrase in phrases for word in text.near(phrase)]
    hint = f" Did you mean {_quoted(near, ' or ')}?" if near else ""
    words = quote(near[0] if near else "words of the prompt")
    declare = f"write {words} in its `let` line"
    if not concept.declared:
        declare = f"name the words to steer on in the spec: let {format_name(name)} = {words}"
    return (
        f"The concept {name} is not in the prompt: it has no whole word {wanted}.{hint} Add it to the "
        f"prompt, or {declare}"
    )
