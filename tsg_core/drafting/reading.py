"""What the spec language's own grammar can read of a prompt, with no model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest

from ..errors import SpecError
from ..language.beats.as_sentences import beats_apart
from ..language.cursor import Cursor
from ..language.forms import APPEARS, HOLD, LEAVES, SENTENCE, THROUGHOUT, VISITS
from ..language.inflection import ends_in_s
from ..language.lexer import tokenize
from ..language.line_words import Word, words_of
from ..language.names import find_verb
from ..language.plain import Plain
from ..language.source import Source
from ..language.spec import Spec
from ..language.time_cues import has_timing
from ..language.words import PRONOUNS
from ..logic.formula import WHOLE, Atom, Interval, Not, equal_part
from ..logic.notation import format_bound, format_name, quote
from .candidates import names_something

_SENTENCE_END = re.compile(r"[.!?;:](?:\s+|$)|[。！？；\n]")
_BREAKS = (",", "and", "then", "but", "while", "when", "finally", "first")
_MAX_NAME = 3  # words; a longer run is a description with the name somewhere in it


@dataclass(frozen=True)
class Reading:
    lines: tuple[str, ...]
    complete: bool  # no word about time is left unread, so no model is needed
    prompt: str  # to encode with the spec


@dataclass(frozen=True)
class _Event:
    """A clause that is in no form of the language, with the time that the prompt gives it."""

    text: str
    time: str
    interval: Interval
    sentence: str


def _is_name(words: str) -> bool:
    """Whether the words name a thing. In prose, much else happens to stand before a word about time."""
    each = words.lower().split()
    return len(each) <= _MAX_NAME and not has_timing(words) and all(map(names_something, each))


def _form(line: str) -> Plain | None:
    """The line's form, if it is one that prose can be trusted to mean."""
    parsed = Spec.read(line)
    if parsed.errors or not (plain := parsed.requirements[0].plain) or plain.form is SENTENCE:
        return None
    # In a prompt, `rain from 1s to 3s` also means that it stops, as a timed sentence does.
    is_loose = plain.form in (THROUGHOUT, HOLD) and plain.interval != WHOLE and not plain.only
    if (is_loose and not isinstance(plain.subject, Not)) or (plain.form is VISITS and plain.count == 1):
        return None
    return plain if all(map(_is_name, parsed.vocabulary)) else None


def _stripped(words: Sequence[Word]) -> Sequence[Word]:
    while words and words[0].text in _BREAKS:
        words = words[1:]
    while words and words[-1].text in _BREAKS:
        words = words[:-1]
    return words


def _clauses(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Cuts a sentence between its times, at the break nearest to the time that it parts from its words."""
    times = [index for index, word in enumerate(words) if word.when]
    start = 0
    for time, following in pairwise(times):
        if breaks := [index for index in range(time + 1, following) if words[index].text in _BREAKS]:
            cut = breaks[0] if _stripped(words[start:time]) else breaks[-1]
            yield _stripped(words[start:cut])
            start = cut
    yield _stripped(words[start:])


@dataclass
class _Reader:
    lines: list[str] = field(default_factory=list)
    events: list[_Event] = field(default_factory=list)
    sequences: list[str] = field(default_factory=list)  # `then` lines whose phases are whole clauses
    unread: bool = False
    _changes: dict[str, int] = field(default_factory=dict)  # the line on which a name appears or leaves
    _sentence: str = ""

    def _text(self, words: Sequence[Word]) -> str:
        return self._sentence[words[0].tokens[0].span.start : words[-1].tokens[-1].span.end] if words else ""

    def _add(self, line: str, plain: Plain) -> None:
        """`cat appears at 1s` and `cat leaves at 4s` would clash as two lines, so they are joined."""
        if plain.form in (APPEARS, LEAVES) and isinstance(plain.subject, Atom):
            name, span = plain.subject.name, plain.interval.span
            change = f"{plain.form.name} {line[span.start : span.end] if span else ''}".strip().lower()
            if (earlier := self._changes.get(name.lower())) is not None:
                joined = f"{self.lines[earlier]} and {change}"
                self.lines[earlier] = joined if _form(joined) else self.lines[earlier]
                self.unread |= self.lines[earlier] != joined
                return
            self._changes[name.lower()] = len(self.lines)
            line = f"{format_name(name)} {change}"
        elif plain.form is THROUGHOUT and plain.interval == WHOLE and isinstance(plain.subject, Atom):
            line = f"{format_name(plain.subject.name)} throughout"
        self.lines.append(line)

    def _subject(self, words: Sequence[Word]) -> str:
        """The words before the first verb."""
        spelt = [word.text for word in words]
        verbs = [index for index, word in enumerate(spelt) if index and word in ("is", "are")]
        verb = min([*verbs, find_verb(spelt) or len(spelt)])
        return self._text(words[:verb])

    def _changes_in(self, words: Sequence[Word]) -> Iterator[str]:
        """The ways in which a clause may say that something appears or leaves."""
        for stop in range(2, min(len(words), _MAX_NAME + 5) + 1):
            yield self._text(words[:stop])  # a cat walks in [and joins it]
            if words[0].text in PRONOUNS and len(self._changes) == 1:  # it leaves
                yield f"{format_name(*self._changes)} {self._text(words[1:stop])}"
        if ands := [index for index, word in enumerate(words) if word.text == "and"]:
            has_verb = ands[0] > 1 and ends_in_s(words[ands[0] - 1].text)  # a crow [caws and] leaves
            subject = self._subject(words[: ands[0] - has_verb])
            yield f"{subject} {self._text(words[ands[-1] + 1 :])}"

    def _timed(self, before: Sequence[Word], time: Word, after: Sequence[Word]) -> bool:
        assert time.when is not None
        commas = [index for index, word in enumerate(before) if word.text == ","]
        words = _stripped(before[commas[-1] :] if commas else before) or _stripped(after)
        if not words:
            return False
        when, text = self._text([time]), self._text(words)
        for line in (f"{change} {when}" for change in self._changes_in(words)):
            if (plain := _form(line)) and plain.form in (APPEARS, LEAVES):
                self._add(line, plain)
                return True
        if time.when.kind in ("whole", "count"):
            line = f"{self._subject(words)} {when}"
            if plain := _form(line):
                self._add(line, plain)
            return plain is not None
        in_the_middle = _stripped(before) and after and after[0].text != ","
        if time.when.kind in ("by", "long") or in_the_middle or has_timing(self._text(after) + " " + text):
            return False
        self.events.append(_Event(text, when, time.when.interval, self._sentence))
        return True

    def _sequence(self, words: Sequence[Word]) -> bool:
        """`A man stands by the window, then sits down`"""
        cuts = [-1, *(i for i, word in enumerate(words) if word.text in ("then", "finally")), len(words)]
        phases = [self._text(_stripped(words[a + 1 : b])) for a, b in pairwise(cuts)]
        if len(phases) < 2 or not all(phases) or any(map(has_timing, phases)):
            return False
        self.sequences.append(" then ".join(map(quote, phases)))
        return True

    def _clause(self, words: Sequence[Word]) -> bool:
        if plain := _form(line := self._text(words)):
            self._add(line, plain)
            return True
        times = [index for index, word in enumerate(words) if word.when]
        if len(times) == 1:
            return self._timed(words[: times[0]], words[times[0]], words[times[0] + 1 :])
        return not times and self._sequence(words)

    def read(self, sentence: str) -> None:
        self._sentence = sentence
        if plain := _form(sentence):
            return self._add(sentence, plain)
        try:
            words = words_of(Cursor(Source(sentence), tokenize(sentence)))
        except SpecError:  # a number that is no time
            self.unread |= has_timing(sentence)
            return None
        for clause in _clauses(words):
            if any(word.when for word in clause) or has_timing(self._text(clause)):
                self.unread |= not self._clause(clause)
        return None


def _gives_numbers(interval: Interval) -> bool:
    return any(
        (bound.in_seconds or bound.in_frames) and not bound.snap for bound in (interval.low, interval.high)
    )


def _sentences(events: Sequence[_Event]) -> list[str] | None:
    """Timed sentences for clauses that give seconds, or a `then` line for `... in the first half, and ...`.

    Other parts of the clip are left to the model: prose that names them says much that no grammar reads.
    """
    if not all(_gives_numbers(event.interval) for event in events):
        is_parallel = len(events) > 1 and len({event.sentence for event in events}) == 1
        if is_parallel and all(
            event.interval == equal_part(i, len(events)) for i, event in enumerate(events)
        ):
            return [" then ".join(quote(event.text) for event in events)]
        return None
    lines = []
    for event, following in zip_longest(events, events[1:]):
        if event.interval.nearest:  # a moment starts something, which lasts until the next thing does
            until = f" to {format_bound(following.interval.low)}" if following else ""
            event = replace(event, time=f"from {format_bound(event.interval.low)}{until}")
        lines.append(f"{event.time.lower()}: {event.text}")
    return lines


def read_timing(prompt: str) -> Reading:
    Spec.parse("true", prompt)  # refuses two timelines
    lines, rest = beats_apart(prompt)
    if lines and rest == prompt:
        return Reading(tuple(lines), True, prompt)
    reader = _Reader(lines)
    for sentence in _SENTENCE_END.split(rest):
        if tokenize(sentence := sentence.strip()):
            reader.read(sentence)
    # Whole clauses make good concepts only if they tell the whole story. Else the model may do better.
    sentences = _sentences(reader.events)
    whole = reader.lines + reader.sequences + (sentences or [])
    complete = not reader.unread and sentences is not None and not Spec.read("\n".join(whole)).errors
    return Reading(tuple(whole if complete else reader.lines), complete, rest)
