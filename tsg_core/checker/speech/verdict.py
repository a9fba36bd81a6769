"""Judges each spoken line by what was heard, and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ...language.dialogue import Spoken, dialogue_in, shared_dialogue
from ...language.plain import Requirement
from ...language.read_back import in_seconds
from ...language.source import shorten
from ...language.spec import Spec
from ...logic.clock import Clock
from ...media.sound import Audio, windows
from ..findings import Finding, Outcome
from .listener import WINDOW, Listener, Word
from .matching import Match, corrected, letters, matches

SLACK = 0.3  # seconds; a word's time is not known more closely
_STEP = 20  # seconds from one window to the next, so that each word is heard well inside one
_MARGIN = (WINDOW - _STEP) / 2
# Where the transcript differs from the line, how much less likely the line may be, as a log ratio.
_MISHEARD, _OTHER_WORDS = 2.5, 6.0


@dataclass(frozen=True)
class Due:
    """A spoken line, and when it is wanted."""

    spoken: Spoken
    line: Requirement | None  # None in the prompt's shared text
    start: float
    end: float
    in_order: bool = False  # it has no time, and follows the line before

    def finding(self, outcome: Outcome, words: str, found: tuple[float, float] | None = None) -> Finding:
        line, beat = (self.line.line, self.line.beat) if self.line else (0, 0)
        return Finding("speech", line, beat, outcome, words, (self.start, self.end), found)

    @property
    def quoted(self) -> str:
        return f"“{shorten(self.spoken.words)}”"


def language_of(due: Sequence[Due]) -> str:
    """The one that the lines name, or English if they are written in its letters. Else it is left open."""
    languages = {
        (each.spoken.language or "english" * letters(each.spoken.words).isascii()).lower() for each in due
    }
    return languages.pop() if len(languages) == 1 else ""


def lines_due(spec: Spec, clock: Clock) -> list[Due]:
    due = []
    for line in spec.requirements:
        if line.plain and line.sentence:
            has_time = not (line.beat and spec.prompt.timing == "order")
            start, end = clock.edges(line.plain.interval) if has_time else (0, clock.seconds)
            due += [
                Due(spoken, line, float(start), float(end), not has_time)
                for spoken in dialogue_in(line.sentence)
            ]
    timed = {letters(each.spoken.words) for each in due}
    shared = (spoken for spoken in shared_dialogue(spec.prompt) if letters(spoken.words) not in timed)
    return due + [Due(spoken, None, 0, float(clock.seconds)) for spoken in shared]


@dataclass
class Hearing:
    listener: Listener
    sound: Audio
    seconds: float
    language: str

    def __post_init__(self) -> None:
        self.words: list[Word] = []
        self._used: list[int] = []  # the words that have served a line, in the order of those lines
        self._windows: list[list[Word]] = []  # all that each one heard, in the clip's seconds
        self._heard_in: list[int] = []  # for each word, its window
        for start, samples in windows(self.sound, self.seconds, WINDOW, _STEP):
            heard = self.listener.words(samples, self.language)
            heard = [Word(text, start + begins, start + ends) for text, begins, ends in heard]
            # Each window takes over from the one before in the middle of their overlap.
            while start and self.words and self.words[-1].start >= start + _MARGIN:
                self.words.pop()
                self._heard_in.pop()
            reached = self.words[-1].start + 0.1 if self.words else 0
            own = [word for word in heard if not start or word.start >= max(start + _MARGIN - 0.1, reached)]
            self.words += own
            self._heard_in += [len(self._windows)] * len(own)
            self._windows.append(heard)

    def _doubt(self, line: str, match: Match) -> float:
        """How much better the transcript fits the sound than the line does in its place."""
        if match.likeness == 1:
            return 0.0
        own, number = self.words[match.places.start : match.places.stop], self._heard_in[match.places.start]
        around = self._windows[number]
        before = "".join(word.text for word in around[: around.index(own[0])])
        after = "".join(word.text for word in around[around.index(own[0]) + len(own) :])
        texts = [before + text + after for text in ("".join(w.text for w in own), corrected(line, own))]
        ((_, samples),) = islice(windows(self.sound, self.seconds, WINDOW, _STEP), number, number + 1)
        as_heard, as_written = self.listener.likelihoods(samples, texts, self.language)
        return as_heard - as_written

    def _span(self, match: Match) -> tuple[float, float]:
        return round(self.words[match.places[0]].start, 2), round(self.words[match.places[-1]].end, 2)

    def judge(self, due: Due, tolerance: float) -> Finding:
        def off(match: Match) -> float:
            start, end = self._span(match)
            return max(due.start - start, end - due.end, 0)

        line = due.spoken.words
        doubts = {
            match: self._doubt(line, match)
            for match in matches(line, self.words)
            if set(self._used).isdisjoint(match.places)
        }
        if said := [match for match in doubts if doubts[match] <= _MISHEARD]:
            last = self._used[-1] if due.in_order and self._used else -1
            nearest = min(said, key=lambda match: (match.places[0] < last, off(match), match.places[0]))
            if nearest.places[0] < last:
                words = f"{due.quoted} is heard at {in_seconds(self._span(nearest)[0])}, before its turn."
                return due.finding("not satisfied", words, self._span(nearest))
            self._used += nearest.places
            return _timed(due, *self._span(nearest), on_time=off(nearest) <= max(SLACK, tolerance))
        if unsure := [match for match in doubts if doubts[match] <= _OTHER_WORDS]:
            heard = self._text(self.words[unsure[0].places.start : unsure[0].places.stop])
            words = f"{heard} is heard at {in_seconds(self._span(unsure[0])[0])}, which may be {due.quoted}."
            return due.finding("cannot tell", words, self._span(unsure[0]))
        if other := [word for word in self.words if due.start < word.end and word.start < due.end]:
            words = f"{self._text(other)} is heard at {in_seconds(other[0].start)}, in place of {due.quoted}."
            return due.finding("not satisfied", words, (round(other[0].start, 2), round(other[-1].end, 2)))
        return due.finding("not satisfied", f"{due.quoted} is never heard.")

    @staticmethod
    def _text(words: Sequence[Word]) -> str:
        return f"“{shorten(''.join(word.text for word in words))}”"


def _timed(due: Due, start: float, end: float, on_time: bool) -> Finding:
    speaker = due.spoken.speaker
    speaks = f"{speaker[0].upper()}{speaker[1:]} speaks" if speaker else f"{due.quoted} is spoken"
    if on_time:
        words = f"{due.quoted} is heard from {in_seconds(round(start, 1))} to {in_seconds(round(end, 1))}."
    elif due.start - start > end - due.end:
        words = f"{speaks} at {in_seconds(round(start, 1))}, {in_seconds(round(due.start - start, 1))} early."
    else:
        words = f"{speaks} until {in_seconds(round(end, 1))}, {in_seconds(round(end - due.end, 1))} late."
    return due.finding("satisfied" if on_time else "not satisfied", words, (start, end))
