"""Map each concept of a spec to its tokens in the prompt (the sets P_c of Algorithm 3)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import TSGError
from ..logic.spec import Spec
from .phrases import Cover, cover
from .pieces import Match, TokenText


def _quoted(words: Iterable[str], separator: str = ", ") -> str:
    return separator.join(f'"{word}"' for word in dict.fromkeys(words))


@dataclass(frozen=True)
class Binding:
    tokens: Mapping[str, tuple[int, ...]]  # each concept's text keys
    words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # one entry for each occurrence
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # its phrases that bound nothing
    phrases: Mapping[str, Cover] = field(default_factory=dict)  # where these are wider than its words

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
        text = f"{concept} = {', '.join(counted) or f'tokens {list(self.tokens[concept])}'}"
        missing = self.missing.get(concept)
        return f"{text} but not {_quoted(missing)}, which the model does not see" if missing else text


def bind(spec: Spec, pieces: Sequence[str], prompt: str | None = None, limit: int | None = None) -> Binding:
    """Find every concept among the token pieces that the host produced.

    `prompt` recovers what unknown tokens stand for. A host that truncates passes all the pieces, and as
    `limit` the number that it keeps.
    """
    if not spec.concepts:
        raise TSGError("The spec names no concept, so there is nothing to steer. Add one: dog throughout")
    text = TokenText(pieces, prompt)
    tokens, words, missing, faults = {}, {}, {}, []
    for name in spec.concepts:
        phrases = [(phrase.words, phrase.occurrence) for phrase in spec.concept(name).phrases]
        try:
            matches, missing[name] = _bind_concept(name, phrases, text, limit)
        except TSGError as fault:
            faults.append(str(fault))
            continue
        tokens[name] = tuple(sorted({token for match in matches for token in match.tokens}))
        words[name] = tuple(match.text for match in matches)
    if faults:
        raise TSGError("\n".join(faults))
    covers = cover(pieces[:limit], tokens, [name for name in tokens if not spec.concept(name).chosen])
    return Binding(tokens, words, {name: phrases for name, phrases in missing.items() if phrases}, covers)


def _bind_concept(
    name: str, phrases: Sequence[tuple[str, int | None]], text: TokenText, limit: int | None
) -> tuple[list[Match], tuple[str, ...]]:
    """The usable matches in prompt order, and the phrases that have none."""
    found: set[Match] = set()
    usable: set[Match] = set()
    missing = []
    for words, occurrence in phrases:
        matches = _occurrences(name, words, occurrence, text)
        readable = [match for match in matches if not text.unknown.issuperset(match.tokens)]
        seen = [match for match in readable if limit is None or match.tokens[-1] < limit]
        found.update(matches)
        usable.update(seen)
        if not seen:
            missing.append(words)
    if not usable:
        raise TSGError(_why_unbound(name, missing, found, text, limit))
    return sorted(usable, key=lambda match: match.tokens), tuple(missing)


def _occurrences(name: str, words: str, occurrence: int | None, text: TokenText) -> list[Match]:
    matches = text.find(words)
    if occurrence is None or not matches:
        return matches
    if occurrence > len(matches):
        raise TSGError(
            f'The concept {name} asks for occurrence {occurrence} of "{words}", but the prompt has only '
            f"{len(matches)}. Choose a lower number, or leave it out to steer on all of them."
        )
    return [matches[occurrence - 1]]


def _why_unbound(
    name: str, phrases: Sequence[str], found: set[Match], text: TokenText, limit: int | None
) -> str:
    wanted = _quoted(phrases, " or ")
    cut_off = [match.tokens[-1] + 1 for match in found if not text.unknown.issuperset(match.tokens)]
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
    near = [word for phrase in phrases for word in text.near(phrase)]
    hint = f" Did you mean {_quoted(near, ' or ')}?" if near else ""
    declared = name if name.isidentifier() else "name"
    return (
        f"The concept {name} is not in the prompt: it has no whole word {wanted}.{hint} Add it to the "
        f'prompt, or name the words to steer on in the spec: let {declared} = "{near[0] if near else "..."}"'
    )
