"""Holds a spec against its prompt: concepts that the prompt lacks, and text that stands in the wrong one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from ..errors import Fix, TSGError
from ..language.beats.as_sentences import beats_apart, sentences_of
from ..language.concepts import Concept
from ..language.diagnostics import Diagnostic
from ..language.insertion import near_twins, prompt_with_sentences
from ..language.limits import MAX_SENTENCES
from ..language.prompt import is_in_prompt, unprompted
from ..language.read_back import listed
from ..language.search import PromptText
from ..language.source import shorten
from ..language.spec import Spec
from ..logic.formula import Span
from . import beats, blocks, lanes
from .changes import commented_out, difference, insertion, new_lines, without_line
from .document import Document

_MAX_HELPED = 3  # concepts for which near words are sought and tried, which takes time
# Several words of an alphabet or several ideographs, and no time or operator.
_PROSE = re.compile(r"(?=.*(?:\w+\W+\w+\W+\w|[\u3040-\u9fff]{4}))[^\d&|#=\[]*")


def _joined(prompt: str, words: str) -> str:
    prompt = prompt.rstrip()
    return f"{prompt}{', ' if prompt[-1:].isalnum() else ' '}{words}".lstrip()


class Prompts:
    """The known prompts. Chained clips have one each, and a concept need only be in one of them."""

    def __init__(self, document: Document, prompts: Sequence[str] = ()) -> None:
        self._document = document
        self._prompts = prompts = [document.prompt] if document.prompt.strip() else [*dict.fromkeys(prompts)]
        self._only = prompts[0] if len(prompts) == 1 else None  # the one that a remedy may rewrite

    @cached_property
    def missing(self) -> list[str]:
        spec, prompt = self._document.spec, "\n".join(self._prompts)
        encoded, spared = prompt_with_sentences(spec, prompt), unprompted(spec, prompt)
        concepts = [spec.concept(name) for name in spec.concepts if self._prompts and name not in spared]
        return [each.name for each in concepts if not (each.sentence or is_in_prompt(each, encoded))]

    def _for_missing(self, concept: Concept) -> Iterator[Fix]:
        words = concept.phrases[0].words
        for near in () if concept.chosen else PromptText("\n".join(self._prompts)).near(words)[:2]:
            with suppress(TSGError):
                renamed = lanes.rename(self._document, concept.name, near).document
                # One that leaves the warning as it is, or makes one thing of two, is no help.
                is_mended = len(Prompts(renamed, self._prompts).missing) < len(self.missing)
                if is_mended and len(renamed.spec.concepts) == len(self._document.spec.concepts):
                    yield Fix(f"Use “{near}”", (difference(self._document.text, renamed.text),))
        if self._only is not None:
            yield Fix("Add it to the prompt", prompt=_joined(self._only, words))

    def warnings(self) -> Iterator[tuple[Diagnostic, list[Fix]]]:
        for index, name in enumerate(self.missing):
            concept = self._document.spec.concept(name)
            words = listed([f"“{shorten(each.words)}”" for each in concept.phrases], "or")
            message = f"The prompt has no {words}, so this cannot be steered."
            warning = Diagnostic.at(self._document.spec.source, concept.span, message, "warning")
            yield warning, list(self._for_missing(concept)) if index < _MAX_HELPED else []
        spec = self._document.spec
        for name, message in islice(near_twins(spec, "\n".join(self._prompts)), _MAX_HELPED):
            yield Diagnostic.at(spec.source, spec.concept(name).span, message, "warning"), []

    def for_beats(self, diagnostic: Diagnostic) -> Iterator[Fix]:
        with suppress(TSGError):
            if diagnostic.severity == "error" and (fitted := beats.fitted(self._document)):
                yield Fix("Fit the beats to the clip", prompt=fitted)

    def for_prose(self, diagnostic: Diagnostic) -> Iterator[Fix]:
        """A prompt that is pasted into the spec also brings lines that are true of the whole clip."""
        text, spec = self._document.text, self._document.spec
        start = text.rfind("\n", 0, diagnostic.span.start) + 1
        line = text[start:].partition("\n")[0]
        says_when = any(each.plain and each.line == diagnostic.line for each in spec.requirements)
        if says_when or not _PROSE.fullmatch(line) or not any(bar.edges for bar in self._document.bars):
            return
        if self._only is not None:
            prompt = self._only if line.strip() in self._only else _joined(self._only, line.strip())
            yield Fix("Move it to the prompt", (without_line(text, Span(start, start + len(line))),), prompt)
        yield Fix("Make it a sentence for the whole clip", (insertion(start, "throughout: "),))

    def offer(self) -> tuple[str, Fix] | None:
        return self._to_time_sentences() if self._document.prompt.strip() else self._to_take_beats()

    def _to_time_sentences(self) -> tuple[str, Fix] | None:
        """They go into the spec, so that prose stays prose, and one that is deleted there is shared again."""
        document, spec = self._document, self._document.spec
        if spec.errors or spec.prompt.beats[1:] or any(not line.beat for line in spec.requirements):
            return None
        own = spec.prompt.beats[0].text if spec.prompt.beats else document.prompt
        sentences = sentences_of(own, most=min(document.clock.last // 2, MAX_SENTENCES // 2))
        is_whole = all(bar.first == 0 and bar.last == document.clock.last for bar in document.bars)
        if not (sentences[1:] and is_whole):
            return None
        fix = Fix("Time its sentences", (new_lines(document, blocks.in_turn(document, sentences)),))
        return f"The prompt has {len(sentences)} sentences with no times.", fix

    def _to_take_beats(self) -> tuple[str, Fix] | None:
        """For a prompt that passes the spec by. The spec's other lines become comments."""
        document = self._document
        sentences, rest = beats_apart(self._only or "")
        timed = "\n".join(sentences)
        known = {line.formula for line in document.spec.requirements}
        lines = Spec.read(timed).requirements if timed else ()
        if all(line.formula in known for line in lines):
            return None
        old = [
            line
            for line in document.spec.requirements
            if line.formula not in {each.formula for each in lines}
        ]
        timed = "\n".join(line.source for line in lines if line.formula not in known)
        changes = [*(commented_out(document, line) for line in old), new_lines(document, timed)]
        count = f"{len(lines)} timed lines" if lines[1:] else "a timed line"
        return f"The prompt has {count}.", Fix("Use as the spec", tuple(changes), rest)
