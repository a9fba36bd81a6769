"""The notation of formulas: its signs, and formulas written in it so that they parse back."""

import re
import unicodedata
from fractions import Fraction

from .clock import Clock
from .formula import (
    HALF_SECOND,
    WHOLE,
    Always,
    And,
    Atom,
    Bound,
    Constant,
    Eventually,
    Formula,
    Hold,
    Implies,
    Interval,
    Next,
    Not,
    Or,
    Until,
)

_SPELLINGS = {
    "!": "! ~ ¬ ∼ not",
    "&": "& && ∧ ⋀ /\\ and",
    "|": "| || ∨ ⋁ ∣ \\/ or",
    "->": "-> --> => ==> → ⟶ ⇒ ⟹ implies",
    "X": "X ○ ◯ next",
    "G": "G □ ◻ ☐ [] always globally",
    "F": "F ◇ ◊ ♢ ⋄ <> eventually finally",
    "U": "U until",
    "hold": "hold",
    "true": "true ⊤",
    "false": "false ⊥",
    **{mark: mark for mark in ("(", ")", "[", "]", ",", ";", "=", "@", "%", "/", ":", "-", "..")},
}
OPERATORS = {spelling: kind for kind, spellings in _SPELLINGS.items() for spelling in spellings.split()}
DOUBLE_QUOTES = '"＂“”„‟«»「」『』″'
# As names these are quoted, since beside another word they would be read as the language's own.
_RESERVED = """after appear appears as at before between f for from g leave leaves let never no sometime
    sometimes then throughout u x"""
_BINDING: dict[type, int] = {Implies: 0, Or: 1, And: 2, Until: 3}
_TIGHTEST = 4
_LETTERS: dict[type, str] = {Next: "X", Always: "G", Eventually: "F", Hold: "hold"}


def is_in_word(character: str) -> bool:
    # Marks and joiners belong to words in Indic and Arabic scripts, where `\w` misses them.
    return unicodedata.category(character)[0] in "LMN" or character in "_\u200c\u200d"


def quote(text: str) -> str:
    """A string literal that reads back as `text`, on one line."""
    escaped = "".join(f"\\{c}" if c in DOUBLE_QUOTES + "\\＼﹨" else c for c in " ".join(text.split()))
    return f'"{escaped}"'


def format_name(name: str) -> str:
    """A concept's name as spec text: bare if that reads as the name, else quoted."""
    parts = re.split("[-']", name)
    is_word = all(part[:1].isalpha() and all(map(is_in_word, part)) for part in parts)
    is_taken = name in OPERATORS or name.lower() in (*OPERATORS, *_RESERVED.split())
    return name if is_word and unicodedata.is_normalized("NFKC", name) and not is_taken else quote(name)


def _format_number(value: Fraction) -> str:
    if 10_000 % value.denominator:
        return str(value)
    return f"{float(value):.4f}".rstrip("0").rstrip(".")


def format_bound(bound: Bound) -> str:
    if bound.from_end:
        length = (
            f"{_format_number(bound.value)} frames" if bound.in_frames else f"{_format_number(bound.value)}s"
        )
        return f"{length} before the end"
    if bound.in_frames:
        return f"frame {_format_number(bound.value)}"
    if bound.in_seconds:
        return f"{_format_number(bound.value)}s"
    return str(bound.value) if bound.value.denominator < 5 else _format_number(bound.value)


def format_interval(interval: Interval, clock: Clock | None = None) -> str:
    """With a clock, `at` is written as the frame that it takes, and the like for other times."""
    low, high = (clock.resolve(bound) if clock else bound for bound in (interval.low, interval.high))
    if interval.nearest and clock:
        low = high = clock.bound(clock.offsets(interval)[0], low.in_seconds)
    opening, closing = "(" if interval.low_open else "[", ")" if interval.high_open else "]"
    return f"{opening}{format_bound(low)}, {format_bound(high)}{closing}"


def _says_nothing(formula: Formula, clock: Clock | None) -> bool:
    """Whether this is an implied absence with no frame to be absent in."""
    if not (clock and isinstance(formula, Always) and formula.interval.implied):
        return False
    first, last = clock.offsets(formula.interval)
    return first > last


def format_formula(formula: Formula, clock: Clock | None = None) -> str:
    def part(node: Formula, binding: int) -> str:
        text = format_formula(node, clock)
        return f"({text})" if _BINDING.get(type(node), _TIGHTEST) < binding else text

    def window(interval: Interval) -> str:
        return "" if interval == WHOLE else format_interval(interval, clock)

    match formula:
        case Constant(value):
            return "true" if value else "false"
        case Atom(name):
            return format_name(name)
        case Not(operand):
            return f"!{part(operand, _TIGHTEST)}"
        case And(operands) | Or(operands):
            operator = " & " if isinstance(formula, And) else " | "
            shown = [operand for operand in operands if not _says_nothing(operand, clock)] or operands
            return operator.join(part(operand, _BINDING[type(formula)] + 1) for operand in shown)
        case Implies(left, right):
            return f"{part(left, 1)} -> {part(right, 0)}"
        case Until(interval, left, right):
            return f"{part(left, _TIGHTEST)} U{window(interval)} {part(right, _BINDING[Until])}"
        case Hold(interval, operand, duration) if duration != HALF_SECOND:
            length = format_bound(clock.resolve(duration) if clock else duration)
            return f"hold{window(interval)} for {length} ({part(operand, 0)})"
        case _:
            return f"{_LETTERS[type(formula)]}{window(formula.interval)} {part(formula.operand, _TIGHTEST)}"
