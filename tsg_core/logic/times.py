"""Parses times and intervals."""

import unicodedata
from fractions import Fraction

from .cursor import Cursor
from .formula import END, START, WHOLE, Bound, Interval
from .limits import MAX_DIGITS, MAX_SECONDS

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒"), Fraction(1)),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds", "毫秒"), Fraction(1, 1000)),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), Fraction(60)),
}
_ENDS = {"start": START, "beginning": START, "end": END}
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


def _bound(cursor: Cursor, decimal_comma: bool) -> tuple[Bound, bool]:
    """A time, and whether it was a bare number."""
    first = cursor.peek()
    if cursor.word(1 if cursor.word() == "the" else 0) in _ENDS:
        cursor.accept_word("the")
        return Bound(_ENDS[cursor.take().text.lower()].value, span=cursor.since(first)), False
    value = _amount(cursor, decimal_comma)
    if cursor.accept(":"):
        return Bound(60 * value + _number(cursor, decimal_comma), True, span=cursor.since(first)), False
    if unit := cursor.accept_word(*_SECONDS):
        return Bound(value * _SECONDS[unit.text.lower()], True, span=cursor.since(first)), False
    if cursor.accept("%") or cursor.accept_word("percent"):
        return Bound(value / 100, span=cursor.since(first)), False
    touching = cursor.peek().span.start == cursor.peek(-1).span.end
    if cursor.word() in ("frame", "frames") or (touching and cursor.word()):
        raise cursor.expected("a unit of time", f"{_HOW} For a frame, divide its number by the frame rate.")
    return Bound(value, span=cursor.since(first)), True


def _checked(cursor: Cursor, bound: Bound, bare: bool) -> Bound:
    assert bound.span is not None
    written = cursor.source[bound.span]
    if bound.in_seconds and bound.value > MAX_SECONDS:
        raise cursor.error(bound.span, f"This is past the limit of {MAX_SECONDS:,} seconds. {_HOW}")
    if not bound.in_seconds and bound.value > 1:
        fix = f"For seconds, write {written}s." if bare else "The clip ends at 100%."
        raise cursor.error(bound.span, f"{written} is a share of the clip, and cannot be above 1. {fix}")
    return bound


def parse_time(cursor: Cursor) -> Bound:
    """A time outside brackets, where a comma between digits can only be a decimal one."""
    return _checked(cursor, *_bound(cursor, decimal_comma=True))


def ordered(cursor: Cursor, interval: Interval) -> Interval:
    """Bounds in different units can only be compared on a grid, so those pass."""
    low, high = interval.low, interval.high
    if interval.span and low.in_seconds == high.in_seconds and low.value > high.value:
        raise cursor.error(interval.span, "This window ends before it starts. Put the earlier time first.")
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
    low = _checked(cursor, *_bound(cursor, decimal_comma=False))
    if not (cursor.accept(",", ";", "..", "-") or cursor.accept_word("to")):
        raise cursor.expected("a comma", "An interval has two bounds, as in [1s, 2.5s].")
    high = _checked(cursor, *_bound(cursor, decimal_comma=False))
    if not (closing := cursor.accept("]", ")")):
        raise cursor.expected("`]` or `)`", "Close the interval, as in [1s, 2.5s].")
    interval = Interval(low, high, opening.kind == "(", closing.kind == ")", span=cursor.since(opening))
    return ordered(cursor, interval)
