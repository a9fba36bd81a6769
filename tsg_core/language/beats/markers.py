"""What opens a beat, and the marks that set a time apart from the words around it."""

import re
from dataclasses import dataclass

from ...logic.formula import Span
from .labels import ANY_LABEL, Label
from .stamps import Stamp

FLAGS = re.IGNORECASE | re.MULTILINE
_MARK = r"[^\w\n\[(<]"  # of a bullet, emphasis, a quotation or an emoji
# The start of a line, past a subtitle's number, its marks and a list's number.
LINE = rf"^(?:\d{{1,3}} ?\n)?{_MARK}{{0,12}}(?:\d\d?[.)] {_MARK}{{0,8}})?"
_CLAUSE = r"(?<=[.;!?:,|。、)\]\"”>])[ \t*_\"“]{0,8}"
_TITLE = (
    rf"\[?(?:{ANY_LABEL}|[^\W\d_]+(?:[ /&'-]{{1,3}}[^\W\d_]+){{0,3}})"
    r"(?:[*\] ]{0,3}[:,|–—-][* ]{0,4}|[*\] ]{0,4}(?=[\[(]))"
)
_BEFORE = re.compile(
    rf"(?:(?P<line>{LINE})(?P<title>{_TITLE})??|(?P<clause>{_CLAUSE})(?:{ANY_LABEL}[:, ]{{1,2}})??)?"
    r"(?P<bracket>[\[(] ?)?\Z",
    FLAGS,
)
_AFTER = re.compile(
    r"(?P<bracket> ?[\])]|,(?=[^\n()\[\]]{0,100}[\])]))?[* ]{0,3}(?P<mark>:|[-–—|→>]{1,2}|[ \t]{0,8}$)?"
    rf"(?:[* ]{{0,4}}[\[(]?{ANY_LABEL}[* ]{{0,3}}[:\])–—-])?",
    FLAGS,
)
_REACH = 60  # characters before a time in which its marker can start


@dataclass(frozen=True)
class Marker:
    """A beat's words follow its `head`, up to the next marker or else to `stop`."""

    head: Span
    stamp: Stamp | None = None
    stop: int | None = None
    label: Label | None = None
    is_sure: bool = False  # it is a beat even if the prompt has no other


def has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


@dataclass(frozen=True)
class Placed:
    """A time, and how it stands in its line."""

    stamp: Stamp
    head: Span  # with its marks and its label
    on_line: bool  # only marks or a title precede it
    has_title: bool  # `Intro (0-2s)`
    opens: bool  # a line or a clause
    in_brackets: bool
    has_mark: bool  # a colon, a dash or a bar follows it
    is_set_off: bool  # so that it cannot be part of a sentence

    @classmethod
    def of(cls, text: str, stamp: Stamp) -> "Placed":
        start, end = stamp.span
        before, after = _BEFORE.search(text, max(start - _REACH, 0), start), _AFTER.match(text, end)
        assert before is not None
        assert after is not None
        on_line, has_title, bracket = before["line"] is not None, bool(before["title"]), before["bracket"]
        closed = bool(bracket and after["bracket"])
        is_set_off = (
            after["mark"] == ":"
            or (closed and "[" in bracket)
            or (on_line and not has_title and (closed or after["mark"] is not None))
        )
        opens = on_line or before["clause"] is not None
        head = Span(before.start(), after.end())
        has_mark = bool((after["mark"] or "").strip())
        return cls(stamp, head, on_line, has_title, opens, bool(bracket), has_mark, is_set_off)

    @property
    def leads_line(self) -> bool:
        return self.on_line and not self.has_title

    @property
    def marker(self) -> Marker:
        stamp = self.stamp
        is_plain = stamp.has_unit and not stamp.is_doubtful and self.opens
        is_marked = self.is_set_off and bool(stamp.high or stamp.is_moment)
        starts_clip = bool(stamp.high) and stamp.low.is_start and not self.has_title
        return Marker(self.head, stamp, is_sure=is_plain and (is_marked or starts_clip))
