"""Parses plain-word lines and expands them to formulas."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from .cursor import Cursor
from .expressions import FormulaParser
from .formula import END, START, WHOLE, Always, And, Bound, Eventually, Formula, Hold, Interval, Not, Until
from .limits import MAX_PHASES
from .times import ordered, parse_time


@dataclass(frozen=True)
class Plain:
    """A plain-word line as it was written. The interval's span covers its words, such as `from 1s to 3s`."""

    form: Literal["throughout", "sometime", "appears", "leaves", "then"]
    subjects: tuple[Formula, ...]
    interval: Interval = WHOLE


def _when(cursor: Cursor) -> Interval | None:
    first = cursor.peek()
    low, high, word = START, END, "before" if first.kind == "U" else cursor.word()
    if word not in ("at", "before", "after", "from", "between"):
        return None
    cursor.take()
    if word == "at":
        low = high = parse_time(cursor)
    elif word == "before":
        high = parse_time(cursor)
    else:
        low = parse_time(cursor)
        if word != "after" and (cursor.accept_word("to") or cursor.accept("&", "U", "-", "..")):
            high = parse_time(cursor)
        elif word == "between":
            raise cursor.expected("`and`", "Give both times: between 2s and 3s.")
    interval = Interval(low, high, high_open=word == "before", nearest=word == "at", span=cursor.since(first))
    return ordered(cursor, interval)


def _phases(cursor: Cursor, parser: FormulaParser, first: Formula) -> Plain:
    subjects = [first]
    while token := cursor.accept_word("then"):
        if len(subjects) == MAX_PHASES:
            raise cursor.error(token.span, f"The limit is {MAX_PHASES} phases in a line. Use fewer.")
        subjects.append(parser.formula())
    return Plain("then", tuple(subjects))


def parse_plain(cursor: Cursor, parser: FormulaParser, subject: Formula) -> Plain | None:
    """Reads the words after `subject`, if this is a plain-word line."""
    if cursor.word() == "then":
        return _phases(cursor, parser, subject)
    if cursor.accept_word("sometime", "sometimes"):
        return Plain("sometime", (subject,), _when(cursor) or WHOLE)
    if verb := cursor.accept_word("appears", "appear", "leaves", "leave"):
        cursor.accept_word("sometime")
        form: Literal["appears", "leaves"] = "appears" if verb.text.lower()[0] == "a" else "leaves"
        return Plain(form, (subject,), _when(cursor) or WHOLE)
    word = cursor.accept_word("throughout")
    interval = _when(cursor) or (Interval(span=word.span) if word else None)
    return Plain("throughout", (subject,), interval) if interval else None


def share(index: int, count: int) -> Interval:
    """One of `count` equal parts of the clip. Only the last holds its end, so none share a frame."""
    low, high = Bound(Fraction(index, count)), Bound(Fraction(index + 1, count))
    return Interval(low, high, high_open=index + 1 < count)


def _alone(subject: Formula, subjects: tuple[Formula, ...]) -> Formula:
    # In `dog then no dog`, each phase already denies the other.
    others = [s for s in dict.fromkeys(subjects) if s not in (subject, Not(subject)) and Not(s) != subject]
    return And((subject, *map(Not, others))) if others else subject


def expand(plain: Plain) -> Formula:
    subject, subjects = plain.subjects[0], plain.subjects
    if plain.form == "then":
        return And(tuple(Hold(share(i, len(subjects)), _alone(s, subjects)) for i, s in enumerate(subjects)))
    if plain.form == "throughout":
        return Always(plain.interval, subject)
    if plain.form == "sometime":
        return Eventually(plain.interval, subject)
    before, after = (Not(subject), subject) if plain.form == "appears" else (subject, Not(subject))
    return And((before, Until(plain.interval, before, Always(WHOLE, after))))
