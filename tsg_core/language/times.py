"""Parses single times, and the intervals that follow operators."""

import unicodedata
from dataclasses import dataclass, replace
from fractions import Fraction

from ..errors import Change, Fix
from ..logic.formula import END, WHOLE, Bound, Interval, Span
from ..logic.limits import MAX_SECONDS
from .cursor import Cursor, Phrases, spelling
from .limits import MAX_DIGITS

_SECOND = Bound(Fraction(1), in_seconds=True)
UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒", "秒钟", "초"), _SECOND),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds", "毫秒"), Bound(Fraction(1, 1000), True)),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), Bound(Fraction(60), True)),
    **dict.fromkeys(("frame", "frames", "帧"), Bound(Fraction(1), in_frames=True)),
    **dict.fromkeys(("%", "percent"), Bound(Fraction(1, 100))),
}
_UNITS_IN_FRONT = ("frame", "frames", "second", "seconds")
_COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty"""
NUMBERS = {word: value for value, word in enumerate(_COUNTING.split())} | {"thirty": 30}
_ENDS = {
    **dict.fromkeys(("start", "beginning"), Fraction(0)),
    **dict.fromkeys(("halfway", "midway", "midpoint"), Fraction(1, 2)),
    "end": Fraction(1),
}
TIME_OPENERS = {*NUMBERS, *_ENDS, *_UNITS_IN_FRONT, "the", "a", "an", "half"}
_ONE_OR_HALF = Phrases("a | an | half | half a | a half")
_AND_A_HALF = Phrases("and a half")
_BEFORE_THE_END = Phrases("before the end | from the end")
_HOW = "Write seconds (2.5s) or a share of the clip (0.5, 1/3, 30%)."


def _comma_joins_digits(cursor: Cursor) -> bool:
    before, comma, after = cursor.peek(-1), cursor.peek(), cursor.peek(1)
    touching = before.span.end == comma.span.start and comma.span.end == after.span.start
    return comma.kind == "," and touching and before.text.isdigit() and after.text.isdigit()


def _number(cursor: Cursor, decimal_comma: bool) -> Fraction:
    if cursor.peek().kind == "-":
        raise cursor.error(cursor.peek().span, "A time cannot be negative. Times count from 0, the start.")
    if not (token := cursor.accept("number")):
        raise cursor.expected("a time", f"{_HOW} The end of the clip is 1.")
    text = token.text
    if decimal_comma and _comma_joins_digits(cursor):
        cursor.take()
        decimals = cursor.take().text
        if len(decimals) == 3 and text != "0":
            message = "This may be a decimal comma or a thousands separator. Use a point, or drop the comma."
            raise cursor.error(cursor.since(token), message)
        text = f"{text}.{decimals}"
    digits, _, exponent = text.lower().partition("e")
    if len(digits) > MAX_DIGITS or len(exponent.lstrip("+-")) > 2:
        message = f"This number is past the limit of {MAX_DIGITS} digits and a two-digit exponent. Round it."
        raise cursor.error(cursor.since(token), message)
    return Fraction(unicodedata.normalize("NFKC", text).replace("⁄", "/"))


def _amount(cursor: Cursor, decimal_comma: bool) -> Fraction:
    first = cursor.peek()
    value = _number(cursor, decimal_comma)
    if cursor.accept("/"):
        divisor = _number(cursor, decimal_comma)
        if not divisor:
            raise cursor.error(cursor.since(first), f"This divides by zero. {_HOW}")
        return value / divisor
    if not cursor.peek().text.isascii() and cursor.peek().kind == "number":  # 2½
        return value + _number(cursor, False)
    return value


def _spelled(cursor: Cursor) -> Fraction | None:
    """A number in words. `a` and `half` count only before a unit."""
    start = cursor.index
    if cursor.word() in NUMBERS:
        value = Fraction(NUMBERS[cursor.take().text.lower()])
        return value + Fraction(1, 2) if cursor.accept_phrase(_AND_A_HALF) else value
    if (words := cursor.accept_phrase(_ONE_OR_HALF)) and cursor.word() in UNITS:
        return Fraction(1, 2) if "half" in words else Fraction(1)
    cursor.index = start
    return None


def _minutes_and_seconds(cursor: Cursor, value: Fraction, decimal_comma: bool) -> Fraction:
    value = 60 * value + _number(cursor, decimal_comma)
    colon, digits = cursor.peek(), cursor.peek(1)
    if colon.kind == ":" and digits.kind == "number" and digits.span.start == colon.span.end:  # 0:00:02
        cursor.take()
        return 60 * value + _number(cursor, decimal_comma)
    return value


@dataclass(frozen=True)
class Amount:
    """A time as it was written. In a range, a number without a unit may still take the other end's."""

    number: Fraction
    unit: Bound | None
    span: Span
    digits: Span | None = None  # None for `the end`
    from_end: bool = False
    is_fraction: bool = False  # as in 2/3

    def bound(self, cursor: Cursor) -> Bound:
        unit = self.unit or END
        value = self.number * unit.value
        written = cursor.source[self.span]
        if (unit.in_seconds or unit.in_frames) and value > MAX_SECONDS:
            raise cursor.error(self.span, f"This is past the limit of {MAX_SECONDS:,} seconds. {_HOW}")
        if not (unit.in_seconds or unit.in_frames) and value > 1:
            cause = f"{written} is a share of the clip, and cannot be above 1."
            if self.unit:
                raise cursor.error(self.span, f"{cause} The clip ends at 100%.")
            seconds = with_unit(written)
            raise cursor.error(self.span, f"{cause} For seconds, write {seconds}.")
        return replace(unit, value=value, from_end=self.from_end, span=self.span, digits=self.digits)


def with_unit(number: str) -> str:
    """The number, as seconds."""
    return f"{number} seconds" if number[-1].isalpha() else f"{number.rstrip('.')}s"


def starts_time(cursor: Cursor) -> bool:
    word = cursor.word(1 if cursor.word() == "the" else 0)
    if cursor.peek().kind == "number" or word in _ENDS or cursor.word() in NUMBERS:
        return True
    if cursor.word() in ("a", "an", "half"):
        return any(cursor.word(ahead) in UNITS for ahead in (1, 2))
    return cursor.word() in _UNITS_IN_FRONT and cursor.peek(1).kind == "number"


def parse_amount(cursor: Cursor, decimal_comma: bool = True) -> Amount:
    first = cursor.peek()
    if cursor.word(1 if cursor.word() == "the" else 0) in _ENDS:
        cursor.accept_word("the")
        return Amount(_ENDS[cursor.take().text.lower()], END, cursor.since(first))
    in_front = cursor.accept_word(*_UNITS_IN_FRONT) if cursor.peek(1).kind == "number" else None
    start = cursor.peek()
    if (number := _spelled(cursor)) is None:
        number = _amount(cursor, decimal_comma)
    digits = cursor.since(start)
    if in_front:
        return Amount(number, UNITS[in_front.text.lower()], cursor.since(first), digits)
    unit = None
    if cursor.peek().kind == ":" and cursor.peek(1).kind in ("number", "-") and start.kind == "number":
        cursor.take()
        number, unit = _minutes_and_seconds(cursor, number, decimal_comma), _SECOND
        digits = cursor.since(start)
        if cursor.word() == "s" and cursor.peek().span.start == digits.end:
            cursor.take()
    elif (word := spelling(cursor.peek())) in UNITS:
        cursor.take()
        unit = UNITS[word]
        if cursor.accept_phrase(_AND_A_HALF):
            number, digits = number + Fraction(1, 2), cursor.since(start)
    elif cursor.word() and cursor.word() not in ("到", "至") and cursor.peek().span.start == digits.end:
        raise cursor.expected("a unit of time", f"{_HOW} For a video frame, write frame 12.")
    from_end = bool(unit and cursor.accept_phrase(_BEFORE_THE_END))
    is_fraction = any(c == "/" or "FRACTION" in unicodedata.name(c, "") for c in cursor.source[digits])
    return Amount(number, unit, cursor.since(first), digits, from_end, is_fraction)


def parse_time(cursor: Cursor) -> Bound:
    """A time outside brackets, where a comma between digits can only be a decimal one."""
    return parse_amount(cursor).bound(cursor)


def ordered(cursor: Cursor, interval: Interval) -> Interval:
    """Bounds in different units can only be compared on a grid, so those pass."""
    low, high = interval.low, interval.high
    if (
        interval.span
        and replace(low, value=high.value) == high
        and low.value > high.value
        and not low.from_end
    ):
        fixes = []
        own_units = low.span != low.digits and high.span != high.digits
        a, b = (low.span, high.span) if own_units else (low.digits, high.digits)
        if a and b:
            fixes = [Fix("Swap the two times", (Change(*a, cursor.source[b]), Change(*b, cursor.source[a])))]
        message = "This window ends before it starts. Put the earlier time first."
        raise cursor.error(interval.span, message, *fixes)
    return interval


def starts_interval(cursor: Cursor, ahead: int = 0) -> bool:
    bracket = cursor.peek(ahead).kind
    return bracket == "[" or (bracket == "(" and cursor.peek(ahead + 1).kind in ("number", "-"))


def _refuse_decimal_comma(cursor: Cursor) -> None:
    kinds: list[str] = []
    while (token := cursor.peek(len(kinds))).kind not in ("]", ")", "[", "(", "end"):
        kinds.append(token.kind)
    if "," in kinds and sum(kind in (",", ";", "..") for kind in kinds) > 1:
        raise cursor.error(
            cursor.peek(kinds.index(",")).span,
            "An interval has two bounds, and a decimal comma cannot be told from the comma between them. "
            "Use a decimal point, as in [0.5, 1].",
        )


def parse_interval(cursor: Cursor) -> Interval:
    """The interval after an operator; the whole clip if there is none."""
    if not starts_interval(cursor):
        return WHOLE
    opening = cursor.take()
    _refuse_decimal_comma(cursor)
    low = parse_amount(cursor, decimal_comma=False).bound(cursor)
    if not (cursor.accept(",", ";", "..", "-") or cursor.accept_word("to")):
        raise cursor.expected("a comma", "An interval has two bounds, as in [1s, 2.5s].")
    high = parse_amount(cursor, decimal_comma=False).bound(cursor)
    if not (closing := cursor.accept("]", ")")):
        raise cursor.expected("`]` or `)`", "Close the interval, as in [1s, 2.5s].")
    interval = Interval(low, high, opening.kind == "(", closing.kind == ")", span=cursor.since(opening))
    return ordered(cursor, interval)
