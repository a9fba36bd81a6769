"""Everything that the browser draws for a spec, as JSON. web/src/protocol.ts has its types."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ..errors import SpecError
from ..logic.diagnostics import Diagnostic
from ..logic.english import listed, read_back
from ..logic.expressions import PLAIN_WORDS
from ..logic.formula import Atom, Span, walk
from ..logic.grid import Grid
from ..logic.lexer import Token
from ..logic.printer import format_formula, format_name
from .document import MAX_BARS, Document

Json = dict[str, Any]

_MAX_DIAGNOSTICS = 100
_MAX_FORMULA = 300
_KEYWORDS = PLAIN_WORDS | {"let", "as", "no", "for", "to", "the", "start", "end", "x", "g", "f", "u"}
_TOKEN_KINDS = {
    **dict.fromkeys(("!", "&", "|", "->", "X", "G", "F", "U", "hold", "true", "false", "=", "@"), "operator"),
    **dict.fromkeys(("(", ")", "[", "]", ","), "bracket"),
    **dict.fromkeys(("number", "%", "/"), "number"),
    "string": "string",
    "comment": "comment",
}


class BrowserOffsets:
    """Browsers count UTF-16 units, in which an emoji or a rare ideograph is two."""

    def __init__(self, text: str) -> None:
        self._wide = [index for index, character in enumerate(text) if character > "\uffff"]

    def __call__(self, span: Span) -> Json:
        start, end = (offset + bisect_left(self._wide, offset) for offset in span)
        return {"start": start, "end": end}


@dataclass(frozen=True)
class _Findings:
    diagnostics: list[Diagnostic]
    clash: Sequence[int] = ()  # line numbers
    example: dict[str, list[bool]] | None = None


def _examine(document: Document) -> _Findings:
    source = document.parsed.source
    found = [Diagnostic.of(source, error) for error in document.errors]
    if not document.spec.requirements:
        return _Findings(found)
    try:
        grid = Grid(document.spec, document.clock)
        diagnostics = grid.diagnostics()
        if found:  # a concept may be used on a line that does not parse yet
            diagnostics = [each for each in diagnostics if each.severity == "error"]
        found = sorted(found + diagnostics, key=lambda each: each.span)
        if any(each.severity == "error" for each in found):
            # A bad window also makes a line impossible, but then the window is what to mark.
            spans = {each.span for each in found}
            return _Findings(found, [line.line for line in grid.clash() if line.span in spans])
        return _Findings(found, example=grid.example())
    except SpecError as error:
        return _Findings(list(dict.fromkeys([*found, Diagnostic.of(source, error)])))


def _status(document: Document, findings: _Findings) -> Json:
    errors = [each for each in findings.diagnostics if each.severity == "error"]
    if len(findings.clash) > 1:
        kind, message = "clash", f"Lines {listed([str(line) for line in findings.clash])} clash"
    elif findings.clash:
        kind, message = "clash", f"Line {findings.clash[0]} is impossible"
    elif errors:
        count = "An error" if len(errors) == 1 else f"{len(errors)} errors, the first"
        kind, message = "error", f"{count} on line {errors[0].line}"
    elif not document.spec.requirements:
        kind, message = "empty", "Add a concept, type a line or pick a template"
    else:
        kind, message = "ok", "This spec can be met"
    if len(document.bars) > MAX_BARS:
        message += f". Only the first {MAX_BARS} bars are drawn"
    return {"kind": kind, "message": message}


def _tokens(document: Document) -> Iterator[tuple[Token, str, str | None]]:
    """Each token that has a colour, with its kind and, for a name, its concept."""
    nodes = (node for requirement in document.spec.requirements for node in walk(requirement.formula))
    names = {node.span: node.name for node in nodes if isinstance(node, Atom)}
    names |= {document.spec.concept(name).span: name for name in document.lanes}
    for token in document.parsed.tokens:
        if token.span in names:
            yield token, "concept", names[token.span]
        elif token.kind == "word" and token.text.lower() in _KEYWORDS:
            yield token, "keyword", None
        elif token.kind == "word" and token.text in document.lanes:
            yield token, "concept", token.text
        elif token.kind in _TOKEN_KINDS:
            yield token, _TOKEN_KINDS[token.kind], None


def _lines(document: Document, findings: _Findings, offsets: BrowserOffsets) -> Iterator[Json]:
    for requirement in document.spec.requirements:
        formula = format_formula(requirement.formula, document.clock) if requirement.plain else None
        yield {
            "line": requirement.line,
            "span": offsets(requirement.span),
            "english": read_back(requirement, document.clock),
            "formula": formula
            and (formula if len(formula) <= _MAX_FORMULA else f"{formula[:_MAX_FORMULA]}…"),
            "locked": document.is_locked(requirement),
            "clash": requirement.line in findings.clash,
        }


def _bars(document: Document, findings: _Findings, offsets: BrowserOffsets) -> Iterator[Json]:
    groups: dict[int, int] = {}
    for index, bar in enumerate(document.bars[:MAX_BARS]):
        span = (bar.place and bar.place[0].node.span) or bar.requirement.span
        yield {
            "id": index,
            "group": groups.setdefault(id(bar.place[0]), index) if bar.place else index,
            "lane": document.lanes.index(bar.concept),
            **{name: getattr(bar, name) for name in ("kind", "present", "first", "last", "run", "branch")},
            "line": bar.requirement.line,
            "span": offsets(span),
            "locked": bar.place is None,
            "clash": bar.requirement.line in findings.clash,
        }


def _runs(row: Sequence[bool]) -> Iterator[Json]:
    for present, run in groupby(range(len(row)), key=row.__getitem__):
        frames = list(run)
        if present:
            yield {"first": frames[0], "last": frames[-1]}


def view(document: Document, length: int) -> Json:
    """`length` is the clip's number of video frames, for the ruler."""
    offsets, findings, lanes = BrowserOffsets(document.text), _examine(document), document.lanes
    clock, example = document.clock, findings.example
    return {
        "clip": {"length": length, "seconds": float(clock.seconds), "frames": clock.frames},
        "status": _status(document, findings),
        "tokens": [
            {"span": offsets(token.span), "kind": kind, "lane": None if name is None else lanes.index(name)}
            for token, kind, name in _tokens(document)
        ],
        "diagnostics": [
            {"span": offsets(each.span), "severity": each.severity, "message": each.message}
            for each in findings.diagnostics[:_MAX_DIAGNOSTICS]
        ],
        "lines": list(_lines(document, findings, offsets)),
        "lanes": [
            {
                "name": name,
                "written": format_name(name),
                "description": document.spec.concept(name).description,
            }
            for name in lanes
        ],
        "bars": list(_bars(document, findings, offsets)),
        "example": example and [list(_runs(example.get(name, ()))) for name in lanes],
    }
