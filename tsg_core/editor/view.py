"""Everything that the browser draws for a spec, as JSON. web/src/protocol.ts has its types."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..errors import Change, Fix
from ..language.beats.reader import plain
from ..language.diagnostics import Diagnostic
from ..language.expressions import PLAIN_WORDS
from ..language.forms import KEYWORDS
from ..language.plain import Requirement
from ..language.prompt import find_sentences
from ..language.read_back import listed, read_back
from ..language.search import PromptText
from ..language.times import UNITS
from ..logic.clock import Clock
from ..logic.formula import Atom, Span, walk
from ..logic.notation import format_formula, format_name
from ..logic.runs import runs_of
from .changes import written
from .document import MAX_BARS, Bar, Document
from .findings import Findings, examine, with_remedies
from .prompts import Prompts

Json = dict[str, Any]

_MAX_FORMULA = 300
_MAX_SHOWN_NAME = 12
_KEYWORDS = (
    PLAIN_WORDS | KEYWORDS | {"let", "as", "no", "for", "to", "the", "start", "end", "x", "g", "f", "u"}
)
_TOKEN_KINDS = {
    **dict.fromkeys(("!", "&", "|", "->", "X", "G", "F", "U", "hold", "true", "false", "=", "@"), "operator"),
    **dict.fromkeys(("(", ")", "[", "]", ","), "bracket"),
    **dict.fromkeys(("number", "%", "/"), "number"),
    "string": "string",
    "comment": "comment",
}


class BrowserOffsets:
    """Browsers count UTF-16 units, in which an emoji or a rare ideograph is two."""

    def __init__(self, text: str, start: int = 0) -> None:
        """`start` is where this text lies among the spans: the prompt's follow the spec's."""
        self._start = start
        self._wide = [index for index, character in enumerate(text) if character > "\uffff"]

    def __call__(self, span: Span) -> Json:
        start, end = (at + bisect_left(self._wide, at) for at in (offset - self._start for offset in span))
        return {"start": start, "end": end}

    def changes(self, changes: Sequence[Change]) -> list[Json]:
        return [{"span": self(Span(start, end)), "insert": text} for start, end, text in changes]


def _prompt_offsets(document: Document) -> BrowserOffsets:
    return BrowserOffsets(document.prompt, document.spec.source.prompt_start)


def _status(document: Document, findings: Findings) -> Json:
    errors = [each for each in findings.diagnostics if each.severity == "error"]
    clash = [line for line in document.spec.requirements if line.line in findings.clash]
    if any(line.beat for line in clash):
        kind, message = "clash", f"{listed([line.title for line in clash]).capitalize()} cannot be met"
    elif len(findings.clash) > 1:
        kind, message = "clash", f"Lines {listed([str(line) for line in findings.clash])} clash"
    elif findings.clash:
        kind, message = "clash", f"Line {findings.clash[0]} is impossible"
    elif errors:
        count = "An error" if len(errors) == 1 else f"{len(errors)} errors, the first"
        kind, message = (
            "error",
            f"{count} {'in the prompt' if errors[0].in_prompt else f'on line {errors[0].line}'}",
        )
    elif not document.spec.requirements:
        kind, message = "empty", "Drag on the timeline, or type a line"
    elif beats := len(document.spec.prompt.beats):
        order = ", in equal shares until dragged" * (document.spec.prompt.timing == "order")
        kind, message = "ok", f"The prompt has {beats} beat{'s' * (beats > 1)}{order}"
    else:
        kind, message = "ok", "This spec can be met"
    if len(document.bars) > MAX_BARS:
        message += f". Only the first {MAX_BARS} bars are drawn"
    return {"kind": kind, "message": message}


def _tokens(document: Document) -> Iterator[tuple[Span, str, str | None]]:
    """Each stretch of text that has a colour, with its kind and, for a name, its concept."""
    lines = [line for line in document.spec.requirements if not line.beat]
    atoms = (node for line in lines for node in walk(line.formula) if isinstance(node, Atom))
    names = {written(atom).start: (written(atom), atom.name) for atom in atoms}
    names |= {
        each.span.start: (each.span, each.name)
        for each in map(document.spec.concept, document.lanes)
        if each.declared
    }
    # In a line of plain words, every word that is not in a name is the language's.
    in_words, reached = {line.line for line in lines if line.plain}, 0
    for token in document.spec.tokens:
        start, is_word = token.span.start, token.kind == "word"
        if start < reached:  # inside a name of several words
            continue
        if start in names:
            span, name = names[start]
            reached = span.end
            yield span, "sentence" if token.kind == "sentence" else "concept", name
        elif is_word and token.text.lower() in UNITS:
            yield token.span, "number", None
        elif is_word and (
            token.text.lower() in _KEYWORDS or document.spec.source.place(start)[0] in in_words
        ):
            yield token.span, "keyword", None
        elif is_word and token.text in document.lanes:
            yield token.span, "concept", token.text
        elif token.kind in _TOKEN_KINDS:
            yield token.span, _TOKEN_KINDS[token.kind], None


def _english(document: Document, line: Requirement) -> str:
    english = read_back(line, document.clock)
    if line.shape == "sentence":  # it stands just above
        return english.rpartition("” is ")[2]
    return english


def _formula(document: Document, line: Requirement) -> str | None:
    if not line.plain:
        return None
    formula = format_formula(line.formula, document.clock)
    if line.shape == "sentence":  # it stands just above, and would stand here three times more
        name = format_formula(line.plain.subject)
        formula = formula.replace(name, '"…"') if len(name) > _MAX_SHOWN_NAME else formula
    return formula if len(formula) <= _MAX_FORMULA else f"{formula[:_MAX_FORMULA]}…"


def _lines(document: Document, findings: Findings, offsets: BrowserOffsets) -> Iterator[Json]:
    for requirement in (line for line in document.spec.requirements if not line.beat):
        yield {
            "line": requirement.line,
            "span": offsets(requirement.span),
            "english": _english(document, requirement),
            "formula": _formula(document, requirement),
            "order": requirement.plain and requirement.plain.form.hint,
            "locked": document.is_locked(requirement),
            "clash": requirement.line in findings.clash,
        }


def _reach(document: Document, bar: Bar) -> Json | None:
    """In a line of two changes, each speaks of the clip only as far as the other."""
    clauses = document.clauses[bar.requirement.span]
    if bar.kind != "change" or not clauses[1:]:
        return None
    there, back = map(document.frames_of, clauses)
    if bar.clause is clauses[1]:
        return {"first": there[0], "last": document.clock.last}
    return {"first": 0, "last": max(back[0], bar.last)}


def _bars(document: Document, findings: Findings, offsets: BrowserOffsets) -> Iterator[Json]:
    groups: dict[int, int] = {}
    in_prompt = _prompt_offsets(document)
    for index, bar in enumerate(document.bars[:MAX_BARS]):
        span = (bar.clause and bar.clause.node and bar.clause.node.span) or bar.requirement.span
        window = bar.requirement if bar.requirement.shape == "choice" else bar.clause
        yield {
            "id": index,
            "group": groups.setdefault(id(window), index) if bar.clause else index,
            "lane": document.lanes.index(bar.concept),
            **{
                name: getattr(bar, name)
                for name in ("kind", "present", "first", "last", "run", "branch", "only")
            },
            "phase": bar.requirement.shape == "phases",
            "label": bar.label,
            "reach": _reach(document, bar),
            "block": bar.edges and {"start": float(bar.edges[0]), "end": float(bar.edges[1])},
            "line": bar.requirement.line,
            "beat": bar.requirement.beat,
            "span": in_prompt(bar.requirement.span) if bar.requirement.beat else offsets(span),
            "locked": bar.clause is None,
            "clash": bar.requirement.line in findings.clash,
        }


def _runs(row: Sequence[bool]) -> list[Json]:
    return [{"first": run[0], "last": run[-1]} for present, run in runs_of(row) if present]


def _clip(clock: Clock, length: int) -> Json:
    times = {"times": [float(time) for time in clock.uneven]} if clock.uneven else {}
    return {"length": length, "seconds": float(clock.seconds), "frames": clock.frames, **times}


def _fix(fix: Fix, offsets: BrowserOffsets) -> Json:
    prompt = {} if fix.prompt is None else {"prompt": fix.prompt}
    return {"title": fix.label, "changes": offsets.changes(sorted(fix.edits)), **prompt}


def _problems(found: Iterable[tuple[Diagnostic, list[Fix]]], offsets: BrowserOffsets) -> list[Json]:
    return [
        {
            "span": offsets(each.span),
            "severity": each.severity,
            "message": each.message,
            "fixes": [_fix(remedy, offsets) for remedy in remedies],
        }
        for each, remedies in found
    ]


def _prompt_tokens(document: Document) -> Iterator[Json]:
    """Each beat's marker and words, and the sentences that the spec times. The rest is shared."""
    spec, offsets = document.spec, BrowserOffsets(document.prompt)
    for beat in spec.prompt.beats:
        yield {"span": offsets(beat.marker.head), "kind": "marker", "lane": None}
    found = find_sentences(spec, PromptText(plain(document.prompt)), document.prompt, plain)
    for concept in map(spec.concept, found):
        for span in [spec.prompt.beats[place].span for place in concept.beats] or found[concept.name]:
            yield {"span": offsets(span), "kind": "beat", "lane": document.lanes.index(concept.name)}


def view(document: Document, length: int, prompts: Sequence[str] = (), joins: Sequence[float] = ()) -> Json:
    """`length` is the clip's number of video frames, for the ruler."""
    offsets, findings, lanes = BrowserOffsets(document.text), examine(document), document.lanes
    known, example = Prompts(document, prompts), findings.example
    offer, problems = known.offer(), with_remedies(document, findings, known)
    return {
        "clip": _clip(document.clock, length),
        "joins": list(joins),
        "status": _status(document, findings),
        "tokens": [
            {"span": offsets(span), "kind": kind, "lane": None if name is None else lanes.index(name)}
            for span, kind, name in _tokens(document)
        ],
        "diagnostics": _problems((each for each in problems if not each[0].in_prompt), offsets),
        "prompt": {
            "tokens": list(_prompt_tokens(document)),
            "diagnostics": _problems(
                (each for each in problems if each[0].in_prompt), _prompt_offsets(document)
            ),
        },
        "lines": list(_lines(document, findings, offsets)),
        "lanes": [
            {
                "name": concept.name,
                "written": format_name(concept.name),
                "description": concept.description,
                "sentence": concept.sentence,
                "missing": concept.name in known.missing,
            }
            for concept in map(document.spec.concept, lanes)
        ],
        "bars": list(_bars(document, findings, offsets)),
        "example": example and [_runs(example.get(name, ())) for name in lanes],
        "offer": offer and {"message": offer[0], "fix": _fix(offer[1], offsets)},
    }
