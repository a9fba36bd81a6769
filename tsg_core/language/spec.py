"""A spec: its prompt's beats, and its text, read line by line so that one bad line hides no other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import groupby

from ..errors import SpecError, TSGError
from ..logic.clock import DEFAULT_FPS, Clock
from ..logic.formula import Span, names_in
from ..logic.grid import Grid
from .beats.reader import Prompt, read_prompt
from .concepts import Concept
from .diagnostics import Diagnostic, diagnose
from .dialogue import dialogue_in, is_only_speech, without_dialogue
from .forms import ORDER, SOMETIME
from .lexer import Token, tokenize
from .limits import MAX_CHARACTERS, MAX_ERRORS
from .lines import Reader, in_reading_order
from .plain import Plain, Requirement
from .repairs import with_fixes
from .sentences import with_sentences
from .source import Source
from .statements import statements

_ERRORS_WITH_FIXES = 10  # each fix is tried out, which takes time
_UNTIMED = "The prompt has no beats and the spec has no line, so nothing is timed"
_ADD_TIMING = "Start a part of the prompt with its time, as in `2-4s: a cat walks in`, or write a spec."


@dataclass(frozen=True)
class Spec:
    text: str
    requirements: tuple[Requirement, ...] = field(compare=False, repr=False)  # the lines that parsed
    vocabulary: Mapping[str, Concept] = field(compare=False, repr=False)  # unused declarations too
    source: Source = field(compare=False, repr=False)
    tokens: tuple[Token, ...] = field(default=(), compare=False, repr=False)
    errors: tuple[SpecError, ...] = field(default=(), compare=False, repr=False)
    prompt: Prompt = field(default=Prompt(), repr=False)

    @classmethod
    def parse(cls, text: str, prompt: str = "") -> Spec:
        """Raises SpecError at the first fault."""
        if not isinstance(text, str):
            raise SpecError(f"A spec is text, not {type(text).__name__}. Pass a string.")
        spec = cls.read(text, prompt)
        if spec.errors:
            raise spec.errors[0]
        return spec

    @classmethod
    def read(cls, text: str, prompt: str = "") -> Spec:
        """Collects the faults in `errors`, and keeps the other lines."""
        if len(text) > MAX_CHARACTERS:
            return _too_long(f"The spec has {len(text):,} characters")
        read = read_prompt(prompt if prompt.strip() else "")
        source = Source(text, read.text)
        tokens, reader = with_sentences(source, tokenize(text)), Reader(source)
        errors = [source.error(source.of_prompt(read.error.span), read.error.message)] if read.error else []
        try:
            for beat in read.beats:
                reader.read_beat(beat)
        except SpecError as error:
            errors.append(error.with_traceback(None))
        for statement in in_reading_order(statements(tokens)):
            try:
                reader.read(statement)
            except SpecError as error:
                helped = with_fixes(source, statement, error) if len(errors) < _ERRORS_WITH_FIXES else error
                errors.append(helped.with_traceback(None))
            if reader.size > MAX_CHARACTERS:
                return _too_long(
                    "The spec is too long once each line is counted for each of its phases or visits"
                )
            if len(errors) == MAX_ERRORS:
                break
        requirements = reader.requirements()
        if not (requirements or errors or read.text):
            errors.append(SpecError("The spec has no requirement. Write one, such as: cat appears at 2s"))
        errors.sort(key=lambda error: (error.in_prompt, error.line, error.column))
        return cls(text, requirements, reader.vocabulary.concepts, source, tuple(tokens), tuple(errors), read)

    def with_prompt(self, prompt: str) -> Spec:
        """With this prompt's beats. Raises if that leaves nothing to steer or check."""
        read = read_prompt(prompt)
        is_timed = read.beats or read.error or read.warnings
        spec = Spec.parse(self.text, prompt) if is_timed and prompt != self.prompt.text else self
        spec.require_timing()
        return spec

    def require_timing(self) -> None:
        if not self.requirements:
            hints = [warning.message for warning in self.prompt.warnings[:1]]
            raise TSGError(" ".join([f"{_UNTIMED}. {_ADD_TIMING}", *hints]))

    def prompt_warnings(self) -> list[Diagnostic]:
        source = self.source
        return [
            Diagnostic.at(source, source.of_prompt(at), text, "warning") for at, text in self.prompt.warnings
        ]

    def for_checking(self, by_sight: bool = False) -> Spec:
        """Beats with no times are steered in equal shares, and held only to their order."""
        if self.prompt.text and not self.prompt.beats:
            self.require_timing()
        spec = self._without_speech() if by_sight else self
        beats = [line for line in spec.requirements if line.beat and line.plain]
        subjects = tuple(
            subject for subject, _ in groupby(line.plain.subject for line in beats if line.plain)
        )
        if self.prompt.timing != "order" or not beats:
            return spec
        plain = Plain(ORDER if subjects[1:] else SOMETIME, subjects)
        rest = (line for line in spec.requirements if not line.beat)
        return replace(spec, requirements=(*rest, replace(beats[0], formula=plain.formula, plain=plain)))

    def _without_speech(self) -> Spec:
        """Without the sentences that are only speech, and with no spoken words in the descriptions."""
        spoken = {name: each for name, each in self.vocabulary.items() if each.sentence and dialogue_in(name)}
        lines = [
            line
            for line in self.requirements
            if not (line.sentence in spoken and is_only_speech(line.sentence))
        ]
        used = names_in(*(line.formula for line in lines))
        vocabulary = {
            name: replace(each, description=without_dialogue(each.description)) if name in spoken else each
            for name, each in self.vocabulary.items()
            if name in used or name not in spoken
        }
        return replace(self, requirements=tuple(lines), vocabulary=vocabulary)

    @cached_property
    def concepts(self) -> tuple[str, ...]:
        """The names, in order of first use."""
        return tuple(names_in(*(line.formula for line in self.requirements)))

    def concept(self, name: str) -> Concept:
        return self.vocabulary[name]

    def on_grid(
        self, frames: int, seconds: float | Fraction, fps: float | Fraction = DEFAULT_FPS
    ) -> SpecGrid:
        """The spec on evenly spaced frames, of which the first and last are `seconds` apart.

        `fps` is the video's rate, and matters only to times written in video frames.
        """
        return SpecGrid(self, Clock.of(frames, seconds, fps))


NO_LINES = Spec("", (), {}, Source(""))  # for a prompt that holds all its timing


def _too_long(cause: str) -> Spec:
    error = SpecError(f"{cause}, and the limit is {MAX_CHARACTERS:,} characters. Shorten it.")
    return replace(NO_LINES, errors=(error,))


class SpecGrid(Grid):
    """A grid that knows the text of its lines, and so can say what is wrong with them."""

    def __init__(self, spec: Spec, clock: Clock) -> None:
        super().__init__(spec.requirements, clock)
        self.spec = spec

    def clash(self) -> tuple[Requirement, ...]:
        """Lines that cannot all hold; empty for a satisfiable spec."""
        return tuple(self.spec.requirements[place] for place in self.clashing)

    def diagnostics(self) -> list[Diagnostic]:
        spec = self.spec
        found = diagnose(spec.source, spec.requirements, spec.vocabulary, self.clock, self.clash)
        if spec.prompt.text and not (spec.requirements or spec.prompt.beats or spec.tokens):
            start = spec.source.of_prompt(Span(0, 0))
            found.append(Diagnostic.at(spec.source, start, f"{_UNTIMED}. {_ADD_TIMING}", "warning"))
        return [*found, *spec.prompt_warnings()]

    def warnings(self) -> list[str]:
        """What the spec says and its writer may not have meant, each with its line and its fix."""
        return [
            f"{'Prompt' if d.in_prompt else 'Spec'}, line {d.line}: {d.message}"
            for d in self.diagnostics()
            if d.severity == "warning"
        ]

    def require_usable(self) -> None:
        """Raises SpecError unless sampling toward this spec makes sense."""
        for diagnostic in self.diagnostics():
            if diagnostic.severity == "error":
                raise self.spec.source.error(diagnostic.span, diagnostic.message, *diagnostic.fixes)
