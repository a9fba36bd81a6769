"""The one grammar of a line: the first form in the table that has a wording for it, or else a formula."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..errors import SpecError
from ..logic.formula import END, HALF_SECOND, START, WHOLE, Formula, Interval, Span, all_of
from .concepts import Vocabulary
from .cursor import Cursor, spelling
from .expressions import FormulaParser
from .forms import APPEARS, FORMS, SPANS, THROUGHOUT, VISIT
from .lexer import Token
from .limits import MAX_PHASES
from .line_words import Line, Word, words_of
from .names import find_verb
from .phases import phase_spans
from .plain import Form, Plain
from .source import Source
from .statements import is_bullet
from .subjects import Subject, SubjectReader
from .whens import When
from .wordings import pattern
from .words import BE_OR_HAVE

_PHASE = "(first ,?)? A (is|are|first)? (STRETCH|<long>|<in>)?"


def trimmed(tokens: Sequence[Token]) -> Sequence[Token]:
    """Without a bullet in front, or a full stop behind."""
    start, end = int(is_bullet(tokens[0]) and len(tokens) > 1), len(tokens)
    while end > start + 1 and spelling(tokens[end - 1]) in (".", "..", "!", ";", ","):
        end -= 1
    return tokens[start:end]


def _line(cursor: Cursor) -> tuple[Line, bool]:
    """The words with a leading time moved to the end, and whether they said `together`, which is left out."""
    words = words_of(cursor)
    if words[0].when and words[1:]:  # At 2s, a dog enters
        words = [*words[2 if words[1].text in (",", ":", "-") else 1 :], words[0]]
    texts = [word.text for word in words]
    together = "together" in texts and "and" in texts[: max(texts.index("together") - 1, 0)]
    not_both = texts[:2] in (["not", "both"], ["never", "both"]) and "and" in texts
    return Line([word for word in words if not (together and word.text == "together")]), together or not_both


def _wording(form: Form, line: Line) -> re.Match[str] | None:
    return next(filter(None, (pattern(wording).fullmatch(line.text) for wording in form.wordings)), None)


def denies_a_name(cursor: Cursor) -> bool:
    """Whether the line only keeps a name out, as `after 1s no rain` does."""
    try:
        line, _ = _line(cursor)
    except SpecError:  # a sentence may hold numbers that are no times
        return False
    found = next(filter(None, (_wording(form, line) for form in FORMS.values())), None)
    if not found or not (found.groupdict().get("not") or pattern("never|NO|FORBID").match(line.text)):
        return False
    subject = [spelling(word.tokens[0]) for word in line.group(found, "a")]
    name = subject[len(lead[0].split()) :] if (lead := pattern("NO|FORBID").match(found["a"])) else subject
    is_prose = name == ["one"] or any(word in (",", ".", ";") or word in BE_OR_HAVE for word in name)
    return bool(name) and not is_prose and find_verb(name) is None


def _when(words: Sequence[Word]) -> When:
    return next((word.when for word in words if word.when), When("whole"))


def _moment(when: When) -> Interval:
    """When a change happens."""
    if when.kind != "edge":
        return when.interval
    end = END if when.interval.high == END else START
    return Interval(end, end, nearest=True, span=when.interval.span)


class _PlainReader:
    def __init__(self, cursor: Cursor, vocabulary: Vocabulary) -> None:
        self._source = cursor.source
        self._line, together = _line(cursor)
        self._subjects = SubjectReader(cursor.source, vocabulary, together)

    def read(self) -> Plain | None:
        for form in FORMS.values():
            if form.joiner and (plain := self._list(form)):
                return plain
            if found := _wording(form, self._line):
                return self._filled(form, found)
        return None

    def _list(self, form: Form) -> Plain | None:
        parts = [Line(words) for words in self._line.split(form.joiner)]
        found = [match for part in parts if (match := pattern(_PHASE).fullmatch(part.text))]
        whens = [part.words[-1].when for part in parts if part.words]
        if not parts or len(found) < len(parts) or any(whens) != (form is SPANS):
            return None
        places = [
            Span(part.words[0].tokens[0].span.start, part.words[-1].tokens[-1].span.end) for part in parts
        ]
        if len(parts) > MAX_PHASES:
            raise self._source.error(
                places[MAX_PHASES], f"The limit is {MAX_PHASES} phases in a line. Use fewer."
            )
        subjects = (
            self._subjects.read(part.group(match, "a")) for part, match in zip(parts, found, strict=True)
        )
        intervals = phase_spans(self._source, whens, places) if any(whens) else (WHOLE,)
        return Plain(form, tuple(subject.formula for subject in subjects), intervals)

    def _filled(self, form: Form, found: re.Match[str]) -> Plain:
        group = partial(self._line.group, found)
        subject = self._subjects.read(group("a"), group("never"), group("not"))
        until = next((word.tokens[0] for word in group("a") if word.tokens[0].text.lower() == "until"), None)
        if until and pattern("APPEAR|ARRIVE|LEAVE").search(self._line.text, found.end("a")):
            message = "`until` takes a time here. For one thing after another, write `cat followed by dog`."
            raise self._source.error(until.span, message)
        if form.changes:
            return self._changing(form, subject, group)
        further = [self._subjects.read(group(name)).formula for name in "bc" if group(name)]
        after = self._line.between(found.end("a"), len(self._line.text))
        whens = {word.when.kind: word.when for word in after if word.when}
        stretch = next((when for kind, when in whens.items() if kind not in ("whole", "long")), None)
        return Plain(
            form,
            (subject.formula, *further),
            ((stretch or whens.get("whole") or When("whole")).interval,),
            only=stretch is not None and any(word.text in ("only", "just", "exactly") for word in after),
            duration=whens["long"].duration if "long" in whens else HALF_SECOND,
            count=stretch.count if stretch else 1,
            listed=subject.listed,
        )

    def _changing(self, form: Form, subject: Subject, group: Callable[[str], Sequence[Word]]) -> Plain:
        first = _when(group("first"))
        if subject.negation:
            return self._unchanging(form, subject, subject.negation, first.interval)
        moments = [_moment(when) for when in (first, _when(group("second")))][: len(form.changes)]
        if group("stay"):
            moments = self._stay(first, _when(group("stay")))
            if form is VISIT and moments[1].low == END:  # it stays until the end
                form, moments = APPEARS, moments[:1]
        return Plain(form, (subject.formula,), tuple(moments), listed=subject.listed)

    def _unchanging(self, form: Form, subject: Subject, negation: Token, interval: Interval) -> Plain:
        """What does not appear is absent for that time, and what does not leave is present."""
        if len(form.changes) > 1 or not subject.denied:
            message = "It is unclear which part of the line this denies. Give that part a line of its own."
            raise self._source.error(negation.span, message)
        return Plain(
            THROUGHOUT, (subject.formula if form.changes[0] else all_of(*subject.denied),), (interval,)
        )

    def _stay(self, first: When, stay: When) -> list[Interval]:
        """The two moments of `at 2s for 1s`, or of `at 2s until 4s`."""
        start, end = (stay if stay.kind == "stay" else first).interval.low, stay.interval.high
        if stay.kind == "long" and stay.duration.compares_with(start):
            end = replace(stay.duration, value=start.value + stay.duration.value, span=None, digits=None)
        elif stay.kind == "long" or (stay.kind == "span" and not stay.interval.low.is_start):
            assert stay.interval.span is not None
            message = (
                "The end of the visit cannot be worked out. Give both times: appears at 2s and leaves at 3s."
            )
            raise self._source.error(stay.interval.span, message)
        spans = first.interval.span or start.span, stay.interval.span
        return [
            Interval(time, time, nearest=True, span=span)
            for time, span in zip((start, end), spans, strict=True)
        ]


def read_line(source: Source, tokens: Sequence[Token], vocabulary: Vocabulary) -> Plain | Formula:
    tokens = trimmed(tokens)
    if plain := _PlainReader(Cursor(source, tokens), vocabulary).read():
        return plain
    cursor = Cursor(source, tokens)
    parser = FormulaParser(cursor, vocabulary)
    formula = parser.formula()
    if cursor.peek().kind == "end":
        return formula
    if cursor.peek(1).kind == "end" and cursor.word() in ("at", "before", "after", "from", "between"):
        cursor.take()
        raise cursor.expected("a time", "Write seconds (2.5s), a range (2-4s) or a part (the first half).")
    raise cursor.expected("the end of the line", parser.leftover_fix())
