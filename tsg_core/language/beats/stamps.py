"""Times as prompts write them: `0-2s`, `00:01.5`, `from 0 to 2 seconds`, `0-2秒`."""

import re
from dataclasses import dataclass
from fractions import Fraction

from ...logic.formula import END, Bound, Span

# Four digits are a year, unless they count milliseconds.
_NUMBER = r"(?:(?:\d\d?:){1,2}\d\d|\d{1,3}|\d{4,5}(?=(?:\W\d{4,5})? ?ms))(?:[.,]\d{1,3})?(?![.:]?\d)"
_SECONDS = (
    r"s|secs?|second(?:s|es?|[io])?|seg(?:undos?)?|sek(?:und\w{0,2})?|сек(?:унд\w?)?|с"
    r"|giây|detik|saniye\w{0,4}|sn"
)
_UNIT = rf"(?:{_SECONDS}|ms|frames?)(?![a-zа-яé'’])|秒[钟鐘間]?|초에?|วินาที|ثانية|सेकंड|[帧%]"
TO = r" {0,2}(?:-{1,2}>|[-–—−‒‑~〜→]{1,2}|to|until|and|bis|à|a|до|到|至|から|에서|부터) {0,2}"
_AT = r"at|@|t ?="
_LEAD = rf"(?<![a-z])(?:{_AT}|from|between|de|da|von|от|в|从|從|第|seconds?|frames?) ?"


def pattern(between: str) -> re.Pattern[str]:
    """For one time, or for two with this between them."""
    return re.compile(
        rf"(?:(?P<lead>{_LEAD})|(?<![a-z\d])(?<!\d\.))~?(?P<low>{_NUMBER})(?: ?(?P<low_unit>{_UNIT}))?"
        # In `Shot 1 - 0-2s`, the range does not start at the shot's number.
        rf"(?:(?:{between})(?:(?P<high>{_NUMBER})(?: ?(?P<high_unit>{_UNIT})|(?! ?[-–] ?\d))"
        r"|(?P<end>(?:the )?end\b))|(?P<on>\+))?(?![a-z\d])",
        re.IGNORECASE,
    )


STAMP = pattern(TO)


@dataclass(frozen=True)
class Stamp:
    """A bound's `digits` say where its number stands, so that a drag can rewrite it."""

    span: Span
    low: Bound
    high: Bound | None
    has_unit: bool  # if not, the bounds are in seconds all the same
    is_moment: bool  # `at 2s` and `00:02` are, while `2s` may be a duration
    is_doubtful: bool  # it may be an age, a decade or a time of day: `20s-30s`, `80s`, `7:30`

    @classmethod
    def of(cls, found: re.Match[str]) -> "Stamp":
        lead, low = (found["lead"] or "").lower(), found["low"]
        units = [found["low_unit"], found["high_unit"], lead if lead.startswith(("sec", "frame")) else None]
        unit = next(filter(None, units), "")
        high = _bound(found, "high", found["high_unit"] or unit) if found["high"] else None
        is_decade = bool(re.fullmatch(r"[2-9]0s", low + (found["low_unit"] or "")))
        return cls(
            Span(*found.span()),
            _bound(found, "low", unit),
            END if found["end"] or found["on"] else high,
            has_unit=bool(unit) or ":" in low,
            is_moment=":" in low or unit == "초에" or bool(re.match(f"{_AT}|from|第|sec|frame", lead)),
            is_doubtful=is_decade or bool(re.match(r"(?!0+:)\d+:", low)),
        )

    @property
    def numbers(self) -> tuple[Fraction, Fraction]:
        """Its start and end, for comparing it with others of its timeline. An open end is far away."""
        return self.low.value, Fraction(10**6) if self.high is END else (self.high or self.low).value

    @property
    def size(self) -> Fraction:
        """As a duration or a proportion."""
        return self.high.value - self.low.value if self.high else self.low.value

    def meets(self, later: "Stamp") -> bool:
        """To within a second, since some count `0-2s` and then `3-5s`."""
        return later.low.value > self.low.value and abs(later.low.value - self.numbers[1]) <= 1

    def overlaps(self, other: "Stamp") -> bool:
        (low, high), (start, end) = self.numbers, other.numbers
        return low == start or (low < end and start < high)


def _bound(found: re.Match[str], side: str, unit: str) -> Bound:
    value, digits, unit = Fraction(0), Span(*found.span(side)), unit.strip().lower()
    for part in found[side].replace(",", ".").split(":"):
        value = 60 * value + Fraction(part)
    in_frames = unit.startswith(("frame", "帧"))
    value /= {"ms": 1000, "%": 100}.get(unit, 1)
    return Bound(value, not in_frames and unit != "%", in_frames, digits=digits, span=Span(*found.span()))


def stamps_in(text: str, start: int = 0, end: int | None = None) -> list[Stamp]:
    return [Stamp.of(found) for found in STAMP.finditer(text, start, len(text) if end is None else end)]
