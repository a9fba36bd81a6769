"""The form that the model fills in, as a pattern to decode by and a parser for what comes back.

always: lighthouse
start: calm (a calm sea)
then: stormy (a stormy sea), gull or boat
at 4s: nothing
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from ..errors import TSGError
from .timing import gives_seconds, gives_shares
from .words import candidates, contains, fold

NO_TIMING = "no timing"
MAX_STAGES = 6
_MAX_ITEMS = 4
_LINE = re.compile(r"(always|start|then|at (\d{1,4}(?:\.\d{1,3})?) ?(s|%)[a-z]*) ?: ?(.*)")
_CONCEPT = re.compile(r"([^()]+?) ?(?:\(([^()]{1,120})\))?")
_OUTSIDE_BRACKETS = r"(?![^()]*\))"


class Fault(TSGError):
    """What is wrong with a reply, in words that the model can act on."""


@dataclass(frozen=True)
class Stage:
    shown: tuple[str, ...]
    choice: tuple[str, ...] = ()  # exactly one of these is shown too
    start: Fraction | None = None  # a share of the clip, if the prompt gives the time


@dataclass(frozen=True)
class Storyboard:
    """A concept is absent from each stage that does not show it."""

    always: tuple[str, ...]
    stages: tuple[Stage, ...]
    descriptions: Mapping[str, str]  # for every concept, by its words in the prompt


def pattern(prompt: str) -> str:
    """A regular expression for the replies that use only this prompt's words."""
    words = "|".join(map(re.escape, candidates(prompt)))
    concept = rf"(?:{words})(?: \([^\W\d_][\w '-]{{2,48}}\))?"
    item = rf"{concept}(?: or {concept}){{0,2}}"
    shown = rf"(?:nothing|{item}(?:, {item}){{0,{_MAX_ITEMS - 1}}})"
    openers = ["then"]
    openers += [r"at \d{1,3}(?:\.\d\d?)?s"] * gives_seconds(prompt) + [r"at \d\d?%"] * gives_shares(prompt)
    always = rf"always: {concept}(?:, {concept}){{0,2}}"
    stages = rf"start: {shown}(?:\n(?:{'|'.join(openers)}): {shown}){{1,{MAX_STAGES - 1}}}"
    return rf"\s?(?:{NO_TIMING}|{always}(?:\n{stages})?|{stages})"


def parse(reply: str, prompt: str, seconds: Fraction) -> Storyboard | None:
    """None if the model finds no timing. Markdown and remarks around the storyboard are passed over."""
    lines = [
        fold(re.sub(r'[*`"“”]', "", line)).lstrip("-•0123456789. ").rstrip(".") for line in reply.splitlines()
    ]
    matches = [match for line in lines if (match := _LINE.fullmatch(line))]
    if not matches:
        if NO_TIMING in fold(reply):
            return None
        raise Fault("The reply has no storyboard. Each line starts with always:, start:, then: or at 2s:.")
    reader = _Reader(prompt, seconds)
    always = [name for match in matches if match[1] == "always" for name in reader.always(match[4])]
    stages = [reader.stage(match, always) for match in matches if match[1] != "always"]
    if len(stages) > MAX_STAGES:
        raise Fault(f"The storyboard has {len(stages)} stages. Use at most {MAX_STAGES}.")
    if stages and stages[0].start:
        stages.insert(0, Stage(()))
    if not reader.descriptions:
        raise Fault("The storyboard shows nothing. Name what is seen, in words of the prompt.")
    return Storyboard(tuple(dict.fromkeys(always)), _distinct(stages), reader.descriptions)


def _distinct(stages: list[Stage]) -> tuple[Stage, ...]:
    """Without stages that only repeat the one before."""
    contents = [(set(stage.shown), set(stage.choice)) for stage in stages]
    return tuple(stage for i, stage in enumerate(stages) if i == 0 or contents[i] != contents[i - 1])


class _Reader:
    def __init__(self, prompt: str, seconds: Fraction) -> None:
        self._prompt = prompt
        self._seconds = seconds
        self.descriptions: dict[str, str] = {}

    def always(self, text: str) -> list[str]:
        items = self._items(text)
        if any(len(item) > 1 for item in items):
            raise Fault("The always line cannot hold a choice. Put the choice in a stage.")
        return [name for (name,) in items]

    def stage(self, line: re.Match[str], always: list[str]) -> Stage:
        items = self._items(line[4])
        shown = tuple(dict.fromkeys(item[0] for item in items if len(item) == 1 and item[0] not in always))
        choices = [item for item in items if len(item) > 1]
        if len(choices) > 1:
            raise Fault(f'"{line[0]}" holds several choices. A stage can hold one.')
        choice = choices[0] if choices else ()
        if certain := [name for name in choice if name in (*shown, *always)]:
            raise Fault(f'"{certain[0]}" is both certain and one side of a choice. Make it one or the other.')
        return Stage(shown, choice, self._start(line))

    def _start(self, line: re.Match[str]) -> Fraction | None:
        if not line[2] or not Fraction(line[2]):
            return None
        if not (gives_seconds if line[3] == "s" else gives_shares)(self._prompt):
            raise Fault(f'The prompt gives no such time as "{line[1]}". Start that line with then:.')
        start = Fraction(line[2]) / (self._seconds if line[3] == "s" else 100)
        if start > 1:
            raise Fault(f'"{line[1]}" is past the end of the clip, which lasts {float(self._seconds):g} s.')
        return start

    def _items(self, text: str) -> list[tuple[str, ...]]:
        """What commas separate; each has one concept, or several joined by `or`."""
        items = (item.strip() for item in re.split(f"(?:[,、]| and ){_OUTSIDE_BRACKETS}", text))
        return [
            tuple(dict.fromkeys(map(self._concept, re.split(f" or {_OUTSIDE_BRACKETS}", item))))
            for item in items
            if item not in ("", "nothing", "none")
        ]

    def _concept(self, text: str) -> str:
        match = _CONCEPT.fullmatch(text.strip())
        words = re.sub(r"^(?:an?|the|either) ", "", match[1]) if match else text
        if not (match and words.isprintable() and contains(self._prompt, words)):
            raise Fault(f'"{words}" is not in the prompt. Copy each name from the prompt, letter for letter.')
        # A description that drops the words may describe something else.
        description = (match[2] or "").strip()
        if description.isprintable() and contains(description, words) and not self.descriptions.get(words):
            self.descriptions[words] = description
        self.descriptions.setdefault(words, "")
        return words
