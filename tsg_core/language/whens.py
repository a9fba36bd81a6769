"""Parses the words that say when: `2-4s`, `in the last second`, `by halfway`, `twice`."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from ..errors import SpecError
from ..logic.formula import END, HALF_SECOND, START, WHOLE, Bound, Interval
from .cursor import Cursor, Phrases, spelling
from .limits import MAX_VISITS
from .times import NUMBERS, TIME_OPENERS, UNITS, Amount, ordered, parse_amount, starts_time

# at: one frame. span: a stretch. stay: one written as `at 2s until 4s`. all: one that is to be filled, as
# after `for`. in: somewhere inside. by: up to then. edge: one end of the clip. whole: all of it.
# long: a duration. count: a number of visits.
Kind = Literal["at", "span", "stay", "all", "in", "by", "edge", "whole", "long", "count"]

_CLIPS = ("clip", "video", "shot", "scene", "film", "animation", "time", "duration", "length", "way")
_ALL_OF_IT = [
    f"{the}{size} {clip}" for the in ("", "the ") for size in ("whole", "entire", "full") for clip in _CLIPS
]
_WHOLE = Phrases(
    "always | throughout | constantly | continuously | at all times | all the time | all along | "
    "all the way | all the way through | the whole way through | in every frame | every frame | "
    "in all frames | from start to finish | start to finish | "
    + " | ".join(
        f"{lead} {words}"
        for lead in ("", "for", "in", "during", "throughout", "through")
        for words in _ALL_OF_IT
    )
    + "".join(f" | throughout the {clip}" for clip in _CLIPS)
)
_LEADS = {
    "at": "at | @ | around | about | on | right at",
    "after": "after | since | past | no earlier than",
    "from": "from | starting | starting at | starting from | beginning at",
    "between": "between",
    "before": "before | prior to",
    "until": "until | till | til | up to | up until",
    "by": "by | no later than",
    "within": "within",
    "in": "in | inside",
    "during": "during | over | through",
    "for": "for | throughout | for all of | all through | lasting",
    "near": "near | towards | toward",
    "just before": "just before | right before | shortly before | immediately before",
    "just after": "just after | right after | shortly after | immediately after",
}
_ROLES = {phrase.strip(): role for role, phrases in _LEADS.items() for phrase in phrases.split("|")}
_LEAD = Phrases(" | ".join(_ROLES))
_ROUGHLY = Phrases("about | around | roughly | approximately | exactly | at least | ~")
_TO = Phrases("to | - | -- | ~ | .. | -> | → | until | till | til | through | thru | up to | 到 | 至")
_AND = Phrases("and | and before | but before")
_OF_THE_CLIP = Phrases(" | ".join(f"{of} the {clip}" for of in ("of", "into", "through") for clip in _CLIPS))
_ONWARD = Phrases("onward | onwards | + | and after | and later | or later")
_STARTS, _FINISHES = ("start", "beginning", "outset", "opening"), ("end", "ending", "finish")
_EDGE = Phrases(" | ".join(f"{the} {end}" for the in ("", "the", "the very") for end in _STARTS + _FINISHES))
_AT_FIRST = Phrases("at first | initially | to begin with | to start with")
_FIRST, _LAST = ("first", "opening", "initial"), ("last", "final", "closing", "latter")
_ORDINALS = {"second": 1, "third": 2, "fourth": 3, "fifth": 4}
_PARTS = {"half": 2, "third": 3, "thirds": 3, "quarter": 4, "quarters": 4, "fifth": 5, "fifths": 5}
_OTHER_SPELLINGS = {"1 st": "first", "2 nd": "second", "3 rd": "third", "4 th": "fourth"}
_OTHER_SPELLINGS |= {"very first": "first", "very last": "last", "earlier": "first", "later": "last"}
_SIDE = Phrases(" | ".join((*_FIRST, *_LAST, *_ORDINALS, "middle", *_OTHER_SPELLINGS)))
_COUNTS = {"once": 1, "twice": 2, "thrice": 3}
_AT_LEAST, _OR_MORE = Phrases("at least"), Phrases("or more")
_TIMES = Phrases("times | time | separate times | or more times")
# Most words open no time, and are passed over at once.
TIME_WORDS = {
    *(word for phrases in (_WHOLE, _LEAD, _AT_FIRST, _SIDE) for word in phrases.by_first_word),
    *_COUNTS,
    *TIME_OPENERS,
}


@dataclass(frozen=True)
class When:
    kind: Kind
    interval: Interval = WHOLE  # its span covers all the words
    duration: Bound = HALF_SECOND
    count: int = 1


def _share(low: Fraction, high: Fraction) -> Interval:
    return Interval(Bound(low), Bound(high), high_open=high < 1)


def _part(cursor: Cursor, side: str) -> Interval | None:
    """`half`, `third` or `two thirds`, after a word such as `first`."""
    many = NUMBERS[word.text.lower()] if (word := cursor.accept_word(*NUMBERS)) else 1
    if not (word := cursor.accept_word(*_PARTS)):
        return _share(Fraction(1, 3), Fraction(2, 3)) if side == "middle" and many == 1 else None
    size = Fraction(many, _PARTS[word.text.lower()])
    low = 1 - size if side in _LAST else (1 - size) / 2 if side == "middle" else size * _ORDINALS.get(side, 0)
    return _share(low, low + size) if 0 <= low < low + size <= 1 else None


def _from_an_end(cursor: Cursor, side: str) -> Interval | None:
    """`2 seconds` or `second`, after `first` or `last`."""
    if starts_time(cursor):
        amount = parse_amount(cursor)
        if not (amount.unit and amount.digits):
            return None
        length = amount.bound(cursor)
    elif word := cursor.accept_word("second", "sec", "frame", "minute"):
        length = UNITS[word.text.lower()]
    else:
        return None
    if length.in_frames:  # the first frame is frame 0
        length = replace(length, value=max(length.value - 1, Fraction(0)), digits=None)
    if not length.value:
        end = START if side in _FIRST else END
        return Interval(end, end, nearest=True)
    if side in _FIRST:
        return Interval(START, length)
    is_share = not (length.in_seconds or length.in_frames)
    return Interval(Bound(1 - length.value) if is_share else replace(length, from_end=True), END)


def _named(cursor: Cursor) -> Interval | None:
    """`the first half`, `the last 2 seconds`, `the middle`."""
    start = cursor.index
    the = cursor.accept_word("the")
    side = cursor.accept_phrase(_SIDE)
    side = _OTHER_SPELLINGS.get(side, side)
    after_side, found = cursor.index, None
    if side in _FIRST + _LAST:
        found = _from_an_end(cursor, side)
    if side and not found:
        cursor.index = after_side
        found = _part(cursor, side) if the or cursor.word() in _PARTS or cursor.word() in NUMBERS else None
    if not found:
        cursor.index = start
    return found


def _edge(cursor: Cursor, role: str) -> When | None:
    start = cursor.index
    words = cursor.accept_phrase(_EDGE)
    if not words or cursor.accept_phrase(_TO):
        cursor.index = start
        return None
    at_start = words.endswith(_STARTS)
    if role == "near":
        return When(
            "in", _share(Fraction(0), Fraction(1, 3)) if at_start else _share(Fraction(2, 3), END.value)
        )
    return _held_at(at_start)


def _held_at(start: bool) -> When:
    """The frames of a `hold` that touches that end."""
    if start:
        return When("edge", Interval(START, replace(HALF_SECOND, snap="up")))
    return When("edge", Interval(replace(HALF_SECOND, from_end=True, snap="down"), END))


def _count(cursor: Cursor) -> When | None:
    start, first = cursor.index, cursor.peek()
    cursor.accept_phrase(_AT_LEAST)
    word = spelling(cursor.take())
    count = int(word) if word.isdecimal() and len(word) < 9 else NUMBERS.get(word)
    if word in _COUNTS:
        count = _COUNTS[word]
    elif count is None or not (cursor.accept_phrase(_TIMES) or cursor.accept_word("x")):
        cursor.index = start
        return None
    cursor.accept_phrase(_OR_MORE)
    if not 1 <= count <= MAX_VISITS:
        message = f"The number of times must be at least 1, and the limit is {MAX_VISITS}. Change it."
        raise cursor.error(cursor.since(first), message)
    return When("count", count=count)


def _borrowing(bare: Amount, other: Amount, turns_around: bool) -> Amount:
    """A unit covers both ends of a range. A number up to 1 stays a share where it can only be one."""
    if bare.unit or not other.unit or not other.digits or other.from_end:
        return bare
    is_percent = not (other.unit.in_seconds or other.unit.in_frames)
    is_share = bare.is_fraction or turns_around or (is_percent and 0 < bare.number < 1)
    return bare if is_share and bare.number <= 1 else replace(bare, unit=other.unit)


def _range(cursor: Cursor, role: str, low: Amount) -> Interval | None:
    start = cursor.index
    joined = bool(
        cursor.accept_phrase(_TO)
        or (role in ("from", "between", "after") and cursor.accept_phrase(_AND))
        or (role == "[" and cursor.accept(",", ";"))
    )
    if joined and starts_time(cursor):
        high = parse_amount(cursor, decimal_comma=role != "[")
        low, high = _borrowing(low, high, False), _borrowing(high, low, high.number < low.number)
        # In `picture frame 2-4s`, frame is part of the name.
        if role or low.digits is None or low.digits.start == low.span.start or low.unit == high.unit:
            return Interval(low.bound(cursor), high.bound(cursor))
    cursor.index = start
    if role == "between":
        raise cursor.expected("`and`", "Give both times: between 2s and 3s.")
    return None


def _stretch(role: str, interval: Interval, named: bool) -> When | None:
    low, high = interval.low, interval.high
    if role.startswith("just "):
        return _moment(role, low if role == "just before" else high)
    if interval.nearest:
        return _moment(role if role not in ("", "in", "for", "during") else "at", low)
    if named and role in ("after", "from", "before", "until", "by"):
        after = Interval(high, END, low_open=not interval.high_open)
        ahead = {"after": after, "from": Interval(low, END), "by": replace(interval, low=START)}
        return When("by" if role == "by" else "span", ahead.get(role, Interval(START, low, high_open=True)))
    kinds: dict[str, Kind] = {"for": "all", "in": "in", "within": "in", "near": "in"}
    return None if role in ("before", "until", "by") else When(kinds.get(role, "span"), interval)


def _beside(time: Bound, before: bool) -> When:
    """A short stretch on one side of a time: half a second, 8 frames or a tenth of the clip, by its unit."""
    if time == (END if before else START):
        return When("span", _held_at(start=not before).interval)
    step = HALF_SECOND.value if time.in_seconds else Fraction(8) if time.in_frames else Fraction(1, 10)
    value = max(time.value + (-step if before != time.from_end else step), Fraction(0))
    other = replace(time, value=value, span=None, digits=None)
    return When("span", Interval(other, time, high_open=True) if before else Interval(time, other))


def _moment(role: str, time: Bound) -> When | None:
    if role.startswith("just "):
        return _beside(time, before=role == "just before")
    if role in ("at", "near"):
        return When("at", Interval(time, time, nearest=True))
    if role in ("after", "from"):
        return When("span", Interval(time, END))
    if role in ("before", "until"):
        to_the_end = role == "until" and time == END
        return When("span", Interval(START, time, high_open=not to_the_end))
    if role in ("by", "within"):
        return When("by", Interval(START, time))
    return When("long", duration=time) if role == "for" and time.digits and not time.from_end else None


def _numbered(cursor: Cursor, role: str) -> When | None:
    """One time or a range of two."""
    if role and cursor.word() == "the" and (cursor.peek(1).kind == "number" or cursor.word(1) in NUMBERS):
        cursor.take()  # at the 2 second mark
    negative = role and cursor.peek().kind == "-" and cursor.peek(1).kind == "number"
    if not (negative or starts_time(cursor)):
        return None
    spelled = cursor.peek().kind == "word"
    try:
        amount = parse_amount(cursor, decimal_comma=role != "[")
    except SpecError:
        if role in ("", "[", "in", "during"):  # a name such as `3d printer`
            return None
        raise
    is_stay = role in ("at", "from") and spelling(cursor.peek()) in ("until", "till", "til")
    if interval := _range(cursor, role, amount):
        return When("stay", interval) if is_stay else _stretch(role, interval, False)
    cursor.accept_word("mark", "point")
    if cursor.accept_phrase(_ONWARD):
        role = "from"
    elif (not role and not amount.digits and amount.number == Fraction(1, 2)) or (
        role == "in" and amount.digits and amount.digits.start > amount.span.start
    ):  # halfway through
        role = "at"
    elif cursor.word() == "in" and amount.unit and not cursor.word(1):  # 2 seconds in
        cursor.take()
        role = role or "at"
    if role in ("", "[", "in", "during") or (not amount.unit and (spelled or role in ("for", "near"))):
        return None
    if role == "from":
        cursor.accept_word("on")
    found = _moment(role, amount.bound(cursor))
    return _from_a_start(cursor, found) if found and found.kind == "long" else found


def _from_a_start(cursor: Cursor, length: When) -> When:
    """`for 1s starting at 2s` is one stretch. With `after 2s`, the second may lie anywhere later."""
    before = cursor.index
    if _ROLES.get(cursor.accept_phrase(_LEAD)) == "from" and starts_time(cursor):
        start = parse_amount(cursor)
        if (
            start.unit
            and not cursor.accept_phrase(_TO)
            and length.duration.compares_with(low := start.bound(cursor))
        ):
            high = replace(length.duration, value=low.value + length.duration.value, span=None, digits=None)
            return When("stay", Interval(low, high))
    cursor.index = before
    return length


def _bracketed(cursor: Cursor) -> When | None:
    cursor.take()
    start = cursor.index
    first = cursor.peek()
    found = _numbered(cursor, "[")
    if not found and first.kind in ("word", "U"):
        cursor.index = start
        found = parse_when(cursor)
    return found if found and cursor.accept("]", ")") else None


def _when(cursor: Cursor) -> When | None:
    if cursor.peek().kind in ("[", "("):
        return _bracketed(cursor)
    start = cursor.index
    whole = cursor.accept_phrase(_WHOLE)
    if whole and (whole != "throughout" or not (cursor.word() == "the" or cursor.peek().kind == "number")):
        return When("whole")
    cursor.index = start
    if cursor.accept_phrase(_AT_FIRST):
        return _held_at(start=True)
    if count := _count(cursor):
        return count
    if role := _ROLES.get(cursor.accept_phrase(_LEAD), ""):
        cursor.accept_phrase(_ROUGHLY)
    if role in ("at", "in", "during", "near") and (edge := _edge(cursor, role)):
        return edge
    if interval := _named(cursor):
        return _stretch(role, interval, True)
    return _numbered(cursor, role)


def parse_when(cursor: Cursor) -> When | None:
    """Takes the words about time that stand here, if any do."""
    start, first = cursor.index, cursor.peek()
    if first.kind == "word" and cursor.word() not in TIME_WORDS:
        return None
    found = _when(cursor)
    while found and cursor.accept_phrase(_OF_THE_CLIP):
        pass
    if found and cursor.word(-1) in ("halfway", "midway"):
        cursor.accept_word("through")
    if not found or (cursor.word() == "of" and first.kind != "number"):  # the end of the road
        cursor.index = start
        return None
    return replace(found, interval=ordered(cursor, replace(found.interval, span=cursor.since(first))))
