"""Turns a storyboard into spec text, in plain words where the language has them."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from ..logic.formula import Bound, Interval
from ..logic.lexer import quote
from ..logic.meanings import share
from ..logic.printer import format_bound, format_interval, format_name
from .storyboard import Fault, Stage, Storyboard


def compose(board: Storyboard, seconds: Fraction | None = None, hold: bool = True) -> str:
    """Given times are written in seconds if the clip's are passed, and else as shares.

    Stages without times take equal shares. Each is a `hold`, as in the paper's templates, or with `hold`
    false fills its whole share.
    """
    lines = [_declaration(words, description) for words, description in board.descriptions.items()]
    lines += (f"{_name(words)} throughout" for words in board.always)
    changing = [words for words in board.descriptions if words not in board.always]
    if changing and any(stage.start for stage in board.stages):
        lines += _timed(board.stages, changing, seconds)
    elif changing:
        lines += _in_turn(board.stages, changing, hold)
    return "\n".join(lines)


def _name(words: str) -> str:
    joined = words.replace(" ", "_")
    return joined if format_name(joined) == joined else quote(words)


def _declaration(words: str, description: str) -> str:
    return f"let {_name(words)} = {quote(words)}" + (f" as {quote(description)}" if description else "")


def _line(operator: str, interval: Interval, stage: Stage, concepts: Sequence[str]) -> str:
    alternatives = []
    for shown in [(*stage.shown, option) for option in stage.choice] or [stage.shown]:
        literals = [*map(_name, shown), *(f"!{_name(words)}" for words in concepts if words not in shown)]
        body = f"({' & '.join(literals)})" if len(literals) > 1 else literals[0]
        alternatives.append(f"{operator}{format_interval(interval)} {body}")
    return " | ".join(alternatives)


def _in_turn(stages: Sequence[Stage], concepts: Sequence[str], hold: bool) -> list[str]:
    if len(stages) == 1:
        whole = [f"{_name(words)} throughout" for words in concepts]
        return [_line("G", share(0, 1), stages[0], concepts)] if stages[0].choice else whole
    if len(stages) == 2 and stages[1].choice:
        # The paper's two templates with a choice leave the middle third free for the change.
        return [_line("G", share(0, 3), stages[0], concepts), _line("G", share(2, 3), stages[1], concepts)]
    if hold and all(len(stage.shown) == 1 and not stage.choice for stage in stages):
        return [" then ".join(_name(stage.shown[0]) for stage in stages)]
    return [_line("hold" if hold else "G", share(i, len(stages)), s, concepts) for i, s in enumerate(stages)]


def _starts(stages: Sequence[Stage]) -> list[Fraction]:
    """When each stage starts. Those without a time divide what lies between their neighbours."""
    given = [(i, stage.start) for i, stage in enumerate(stages) if stage.start]
    known = [(0, Fraction(0)), *given, (len(stages), Fraction(1))]
    starts = [a + (b - a) * k / (j - i) for (i, a), (j, b) in pairwise(known) for k in range(j - i)]
    if any(a >= b for a, b in pairwise(starts)):
        raise Fault("The stages are not in order of time. Give each a later time than the one before.")
    return starts


def _timed(stages: Sequence[Stage], concepts: Sequence[str], seconds: Fraction | None) -> Iterator[str]:
    bounds = [Bound(start * seconds, True) if seconds else Bound(start) for start in _starts(stages)]
    intricate = []
    for words in concepts:
        shown = [words in stage.shown for stage in stages]
        changes = [i for i in range(1, len(stages)) if shown[i] != shown[i - 1]]
        if len(changes) > 1 or any(words in stage.choice for stage in stages):
            intricate.append(words)
        elif changes:
            verb = "leaves" if shown[0] else "appears"
            yield f"{_name(words)} {verb} at {format_bound(bounds[changes[0]])}"
        else:
            yield f"{_name(words)} throughout"
    if intricate:
        for i, (stage, (low, high)) in enumerate(
            zip(stages, pairwise([*bounds, Bound(Fraction(1))]), strict=True)
        ):
            rest = Stage(tuple(words for words in stage.shown if words in intricate), stage.choice)
            yield _line("G", Interval(low, high, high_open=i + 1 < len(stages)), rest, intricate)
