"""Replacements in a spec's text that leave its comments and layout alone."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..errors import Change
from ..language.plain import Requirement
from ..logic.formula import Bound, Formula, Interval, Span
from .document import Document


def insertion(offset: int, text: str) -> Change:
    return Change(offset, offset, text)


def written(node: Formula | Interval | Bound) -> Span:
    """The span of a node that is known to stand in the text."""
    assert node.span is not None
    return node.span


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def new_lines(document: Document, lines: str) -> Change:
    """Adds lines after the last one that is not blank."""
    end = len(document.text.rstrip("\n"))
    return insertion(end, f"\n{lines}" if end else lines)


def without_line(text: str, statement: Span) -> Change:
    """Removes a statement, and its line unless a comment shares it."""
    start, end = statement
    end += len(text[end:]) - len(text[end:].lstrip(" \t"))
    if text[end : end + 1] not in ("", "\n") or text[_line_start(text, start) : start].strip():
        return Change(start, end, "")
    start = _line_start(text, start)
    return Change(start, end + 1, "") if end < len(text) else Change(max(start - 1, 0), end, "")


def commented_out(document: Document, requirement: Requirement) -> Change:
    """Takes a requirement out of force, and keeps its words."""
    return Change(*requirement.span, "# " + requirement.source.replace("\n", "\n# "))


def spaced(text: str, change: Change) -> Change:
    """Keeps words apart, as when `G!cat` loses its `!`."""
    start, end, insert = change
    if insert[-1:].isdigit() and text[start:end][-1:].isdigit():  # a number stays against its unit
        return change

    def joins(left: str, right: str) -> bool:
        return bool(re.fullmatch(r"\w\w", left[-1:] + right[:1]))

    lead = " " if joins(text[:start], insert or text[end:]) else ""
    return Change(start, end, lead + insert + (" " if joins(insert, text[end:]) else ""))


def tidied(document: Document, requirement: Requirement, changes: Iterable[Change]) -> list[Change]:
    """One line's changes in order. A comment that they would remove moves above the line."""
    changes = sorted(spaced(document.text, change) for change in changes)
    comments = [
        document.spec.source[token.span]
        for token in document.spec.tokens
        if token.kind == "comment" and any(start <= token.span.start < end for start, end, _ in changes)
    ]
    if not comments:
        return changes
    start = _line_start(document.text, requirement.span.start)
    if changes[0].start < start:  # the last line goes, with the line break before it
        return [Change(*changes[0][:2], "".join(f"\n{comment}" for comment in comments)), *changes[1:]]
    return [insertion(start, "".join(f"{comment}\n" for comment in comments)), *changes]


def difference(old: str, new: str) -> Change:
    """One change that makes `new` of `old`, and spares what they start and end with."""

    def shared(a: str, b: str) -> int:
        return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))

    head = shared(old, new)
    tail = shared(old[head:][::-1], new[head:][::-1])
    return Change(head, len(old) - tail, new[head : len(new) - tail])
