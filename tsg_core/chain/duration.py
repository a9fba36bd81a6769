"""A video of any duration: its clips, each with its own part of the spec and its own prompt."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from ..errors import TSGError
from ..language.beats.excerpt import Kept, excerpt
from ..language.beats.reader import closing_times
from ..language.concepts import Phrase
from ..language.dialogue import dialogue_in, shared_dialogue, silenced
from ..language.insertion import prompt_with_sentences
from ..language.prompt import is_in_prompt, lacking_sentences, unprompted
from ..language.shots import new_shots
from ..language.source import shorten
from ..language.spec import Spec
from ..logic.formula import And, names_in, without
from ..models import TimedSpec
from .joins import clip_ends
from .parts import Part
from .sentences import Share, Shares, sentence_times
from .whole import ChainedSpec


@dataclass(frozen=True, kw_only=True)
class FirstClip(Part):
    """What Temporal Spec gives for a duration. The user's own nodes make this clip, and copies the rest."""

    chain: ChainedSpec
    prompts: tuple[str, ...]  # one for each clip

    def for_prompt(self, prompt: str) -> tuple[TimedSpec, list[str]]:
        """A later clip's prompt is checked now, so that no clip is sampled in vain."""
        beats = self.spec.prompt.beats
        given, own = (" ".join(text.split()) for text in (prompt, self.prompts[0]))
        if any((beat.text in given) != (beat.text in own) for beat in beats):
            raise TSGError(
                "This is not the first clip's own prompt. Wire Temporal Spec's prompt output to this node, "
                "and put whatever rewrites the prompt before Temporal Spec."
            )
        for part, its_own in zip(self.chain.parts[1:], self.prompts[1:], strict=True):
            _require_named(part, its_own if beats else prompt)
        return super().for_prompt(prompt)


def whole_of(clip: TimedSpec, seconds: float) -> tuple[TimedSpec, list[int]]:
    """The finished video's spec, and where its clips end. `clip` has the length of the longest clip."""
    whole = replace(clip, length=max(round(seconds * clip.fps), 1) + 1)
    return whole, clip_ends(whole, clip.made_length, clip.model.overlap)


def first_clip(clip: TimedSpec, seconds: float) -> FirstClip:
    whole, ends = whole_of(clip, seconds)
    if ends[1:] and (untimed := _untimed_speech(whole.spec)):
        raise TSGError(
            f"“{shorten(untimed[0])}” is spoken in no beat, so every clip of the video would say it. Put it "
            "in a beat, as in: 2-5s: she says …"
        )
    if ends[1:] and (shared := closing_times(whole.spec.prompt)):
        raise TSGError(
            f"“{shared[0]}” is in no beat, so every clip of the video would count it from its own start. "
            "Move what happens then into a beat, or take the time out."
        )
    chain = ChainedSpec.of(whole, clip.made_length, clip.model.overlap, ends=ends)
    times, parts, prompts = sentence_times(whole, chain.links), [], []
    for part, shares, before in zip(chain.parts, times, [{}, *times], strict=False):
        shown = _with_shot_before(part, shares, before)
        words = {
            line: share.line.sentence if share.is_largest else silenced(share.line.sentence)
            for line, share in shown.items()
        }
        kept = [
            Kept(share.line.beat - 1, words[line], share.start, share.end)
            for line, share in sorted(shown.items())
            if share.line.beat and words[line]
        ]
        prompts.append(excerpt(whole.spec.prompt, kept, part.clock()))
        by_size = sorted(shown.items(), key=lambda each: each[1].is_largest)
        worded = {share.line.sentence: words[line] for line, share in by_size}
        parts.append(replace(part, spec=_showing(part.spec, worded, prompts[-1])))
    return FirstClip(**vars(parts[0]), chain=replace(chain, parts=parts), prompts=tuple(prompts))


def _untimed_speech(spec: Spec) -> list[str]:
    timed = {spoken.words for line in spec.requirements for spoken in dialogue_in(line.sentence)}
    return [spoken.words for spoken in shared_dialogue(spec.prompt) if spoken.words not in timed]


def _with_shot_before(part: Part, shares: Shares, before: Shares) -> Shares:
    """A clip that opens with a cut still starts on the last frames of the shot before, so it keeps that."""
    held = (part.model.overlap - 1) / part.clock().fps
    opening = [shot.line for shot in new_shots(part.spec, part.clock()) if shot.latest == held]
    ended = [share for line, share in before.items() if line not in shares and share.line.beat]
    if not (opening and ended):
        return shares
    last = max(ended, key=lambda share: share.end).line
    return {last.line: Share(last, Fraction(0), held, is_largest=False), **shares}


def _showing(spec: Spec, worded: Mapping[str, str], prompt: str) -> Spec:
    """With only the sentences that the clip's prompt will hold, in the words that it has for them."""
    vocabulary, lacking = dict(spec.vocabulary), lacking_sentences(spec, prompt)
    for name, concept in spec.vocabulary.items():
        if name in worded and worded[name] not in (name, ""):
            vocabulary[name] = replace(concept, phrases=(Phrase(worded[name]),), description=worded[name])
        elif concept.sentence and not worded.get(name) and (concept.beats or name in lacking):
            del vocabulary[name]
    gone, lines = spec.vocabulary.keys() - vocabulary.keys(), []
    for line in spec.requirements:
        assert isinstance(line.formula, And)
        if duties := tuple(filter(names_in, (without(duty, gone) for duty in line.formula.operands))):
            lines.append(replace(line, formula=And(duties)))
    return replace(spec, requirements=tuple(lines), vocabulary=vocabulary)


def _require_named(part: Part, prompt: str) -> None:
    spec = part.for_prompt(prompt)[0].spec
    text, banned = prompt_with_sentences(spec, prompt), unprompted(spec, prompt)
    for concept in map(spec.concept, spec.concepts):
        if not (concept.sentence or concept.name in banned or is_in_prompt(concept, text)):
            raise TSGError(
                f"Clip {part.number} must show {shorten(concept.name)}, and its prompt does not name it. "
                "Name it in the text that all the clips share, outside the beats."
            )
