"""Reads a line as one of the forms in the table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from ..logic.formula import END, START, WHOLE, Formula, Interval, Span
from .concepts import Vocabulary
from .cursor import Cursor, spelling
from .expressions import PLAIN_WORDS, FormulaParser
from .forms import FORMS, Form, pattern
from .lexer import Token
from .limits import MAX_PHASES
from .meanings import Plain
from .phases import phase_spans
from .source import Source
from .statements import is_bullet, is_temporal
from .times import UNITS, starts_interval
from .whens import When, parse_when

_FIRST_RELEASE_WORDS = {
    *("throughout", "sometime", "sometimes", "appears", "appear", "leaves", "leave"),
    *("at", "before", "after", "until", "from", "between", "to", "and", "the", "start", "beginning", "end"),
    *("-", "..", ",", "/", ":", *UNITS),
}
_PHASE = "(first ,?)? A (is|are|first)? (STRETCH|<long>|<in>)?"
_TOO_MANY_PHASES = f"The limit is {MAX_PHASES} phases in a line. Use fewer."
_pattern = cache(pattern)


@dataclass(frozen=True)
class Word:
    """A token, or all the tokens of one time."""

    text: str
    tokens: Sequence[Token]
    when: When | None = None


def _operator_times(cursor: Cursor) -> int:
    """How many tokens from here are an operator with its own interval or duration, if it has them."""
    if not is_temporal(cursor.peek()) or cursor.peek().text.lower() == "always":
        return 0
    count = 0
    if starts_interval(cursor, 1):
        while cursor.peek(count).kind not in ("]", ")", "end"):
            count += 1
    if cursor.peek().kind == "hold" and cursor.word(count + 1) == "for":
        count += 1
    return count and count + 1


def words_of(cursor: Cursor, shares: bool = False) -> list[Word]:
    words = []
    while cursor.peek().kind != "end":
        start = cursor.index
        if count := _operator_times(cursor):
            cursor.index += count
            words.append(Word("_", cursor.tokens[start : cursor.index]))
        elif when := parse_when(cursor, shares):
            words.append(Word(f"<{when.kind}>", cursor.tokens[start : cursor.index], when))
        else:
            token = cursor.take()
            words.append(Word(re.sub(r"^<|\s", "_", spelling(token)), [token]))
    return words


class Line:
    """Words, as the text that wordings are matched against."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.text = "".join(f"{word.text} " for word in words)

    def between(self, start: int, end: int) -> Sequence[Word]:
        return self.words[self.text.count(" ", 0, start) : self.text.count(" ", 0, end)]

    def group(self, found: re.Match[str], name: str) -> Sequence[Word]:
        return self.between(*found.span(name)) if found.groupdict().get(name) else []

    def split(self, joiner: str) -> list[Sequence[Word]]:
        """The parts between joiners. Once there is a joiner, a comma is one too."""
        own, other = _pattern(joiner).pattern, _pattern("THEN|,").pattern
        cuts = list(re.finditer(f"(?<= )(?:({own})|{other})", self.text))
        if not any(cut[1] for cut in cuts):
            return []
        edges = [0, *(edge for cut in cuts for edge in cut.span()), len(self.text)]
        return [self.between(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _moment(words: Sequence[Word]) -> Interval:
    """When a change happens."""
    when = next((word.when for word in words if word.when), When("whole"))
    if when.kind != "edge":
        return when.interval
    end = END if when.interval.high == END else START
    return Interval(end, end, nearest=True, span=when.interval.span)


def _fitted(form: Form, line: Line, found: re.Match[str], subjects: tuple[Formula, ...]) -> Plain:
    if events := [name for name in ("first", "second") if name in found.groupdict()]:
        return Plain(form.name, subjects, tuple(_moment(line.group(found, name)) for name in events))
    after = line.between(found.end("a"), len(line.text))
    whens = {word.when.kind: word.when for word in after if word.when}
    stretch = next((when for kind, when in whens.items() if kind not in ("whole", "long")), None)
    plain = Plain(form.name, subjects, ((stretch or whens.get("whole") or When("whole")).interval,))
    only = stretch is not None and any(word.text in ("only", "just", "exactly") for word in after)
    duration = whens["long"].duration if "long" in whens else plain.duration
    return replace(plain, only=only, duration=duration, count=stretch.count if stretch else 1)


class _Reader:
    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self._source = source
        self._vocabulary = vocabulary

    def _subject(self, words: Sequence[Word]) -> Formula:
        cursor = Cursor(self._source, [token for word in words for token in word.tokens])
        parser = FormulaParser(cursor, self._vocabulary, long_names=True)
        formula = parser.formula()
        if cursor.peek().kind != "end":
            raise cursor.expected("a word about time", parser.leftover_fix())
        return formula

    def _listed(self, form: Form, line: Line) -> Plain | None:
        parts = [Line(words) for words in line.split(form.joiner)]
        found = [match for part in parts if (match := _pattern(_PHASE).fullmatch(part.text))]
        if not parts or len(found) < len(parts):
            return None
        whens = [part.words[-1].when for part in parts]
        if any(whens) != (form.name == "spans"):
            return None
        places = [
            Span(part.words[0].tokens[0].span.start, part.words[-1].tokens[-1].span.end) for part in parts
        ]
        if len(parts) > MAX_PHASES:
            raise self._source.error(places[MAX_PHASES], _TOO_MANY_PHASES)
        subjects = tuple(
            self._subject(part.group(match, "a")) for part, match in zip(parts, found, strict=True)
        )
        return Plain(
            form.name, subjects, phase_spans(self._source, whens, places) if any(whens) else (WHOLE,)
        )

    def read(self, line: Line) -> Plain | None:
        for form in FORMS.values():
            if form.joiner and (plain := self._listed(form, line)):
                return plain
            for wording in form.wordings:
                if found := _pattern(wording).fullmatch(line.text):
                    groups = filter(None, (line.group(found, name) for name in "abc"))
                    return _fitted(form, line, found, tuple(map(self._subject, groups)))
        return None


def _phases(cursor: Cursor, parser: FormulaParser, first: Formula) -> Plain:
    subjects = [first]
    while token := cursor.accept_word("then"):
        if len(subjects) == MAX_PHASES:
            raise cursor.error(token.span, _TOO_MANY_PHASES)
        subjects.append(parser.formula())
    return Plain("then", tuple(subjects))


def after_formula(cursor: Cursor, parser: FormulaParser, subject: Formula) -> Plain | None:
    """Reads the words after `subject`, if they are all of the first release.

    This reading goes first, so that no newer word can change the meaning of a line that was valid then.
    """
    if cursor.word() == "then":
        return _phases(cursor, parser, subject)
    start, rest = cursor.index, cursor.tokens[cursor.index :]
    if cursor.peek().kind != "U" and cursor.word() not in PLAIN_WORDS:
        return None
    newer = (i for i, t in enumerate(rest) if t.kind != "number" and spelling(t) not in _FIRST_RELEASE_WORDS)
    if (known := next(newer, None)) is not None:
        cursor.index += known  # the place to blame, unless the line has a newer reading
        return None
    line = Line([Word("_", ()), *words_of(cursor, shares=True)])
    for form in (FORMS[name] for name in ("appears", "leaves", "sometime", "throughout")):
        for wording in form.wordings:
            if (found := _pattern(wording).fullmatch(line.text)) and found["a"] == "_ ":
                return _fitted(form, line, found, (subject,))
    cursor.index = start
    return None


def trimmed(tokens: Sequence[Token]) -> Sequence[Token]:
    """Without a bullet in front, or a full stop behind."""
    start, end = int(is_bullet(tokens[0]) and len(tokens) > 1), len(tokens)
    while end > start + 1 and spelling(tokens[end - 1]) in (".", "..", "!", ";", ","):
        end -= 1
    return tokens[start:end]


def in_words(cursor: Cursor, vocabulary: Vocabulary) -> Plain | None:
    """Reads a whole line as a form, with names of any number of words."""
    words, reader = words_of(cursor), _Reader(cursor.source, vocabulary)
    if words[0].when and words[1:]:  # At 2s, a dog enters
        words = [*words[2 if words[1].text in (",", ":", "-") else 1 :], words[0]]
    return reader.read(Line(words))
