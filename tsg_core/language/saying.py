"""Writes a plain-word line in its form's standard wording, so that it reads back as the same line."""

from ..errors import SpecError
from ..logic.formula import END, START, WHOLE, And, Atom, Bound, Formula, Interval, Not, Or
from ..logic.notation import format_bound, format_formula, format_name, quote
from .concepts import Vocabulary
from .forms import HOLD, KEYWORDS, THROUGHOUT, VISITS
from .grammar import read_line
from .lexer import tokenize
from .names import is_negation
from .plain import Plain
from .source import Source


def _reads_as_itself(name: str) -> bool:
    for words, form in (("from 1s to 2s", THROUGHOUT), ("for 1s", HOLD)):
        source = Source(f"{name} {words}")
        try:
            plain = read_line(source, tokenize(source.text), Vocabulary())
        except SpecError:
            return False
        if not isinstance(plain, Plain) or (plain.form, plain.subjects) != (form, (Atom(name),)):
            return False
    return not is_negation(name.lower()) and (KEYWORDS | {"together"}).isdisjoint(name.lower().split())


def name_in_words(name: str) -> str:
    """Without quotes, where the grammar would read it so."""
    is_words = all(format_name(word) == word for word in name.split(" "))
    return name if is_words and _reads_as_itself(name) else quote(name)


def _subject(formula: Formula, inner: bool = False) -> str:
    match formula:
        case Atom(name):
            return name_in_words(name)
        case Not(Atom() as operand):
            return f"no {_subject(operand)}"
        case Not(Or(operands)) if all(isinstance(operand, Atom) for operand in operands):
            return f"no {' or '.join(map(_subject, operands))}"
        case Not(And() as operand):
            return f"not {_subject(operand, inner=True)}"
        case And(operands) | Or(operands):
            # What is denied goes last, since a `no` would reach over what follows it.
            parts = (
                _subject(part, inner=True)
                for part in sorted(operands, key=lambda part: isinstance(part, Not))
            )
            text = (" and " if isinstance(formula, And) else " or ").join(parts)
            return f"({text})" if inner else text
    return f"({format_formula(formula)})"


def format_time(bound: Bound) -> str:
    if bound in (START, END):
        return "0s" if bound == START else "the end"
    is_share = bound.is_simple and not bound.in_seconds and (100 * bound.value).denominator == 1
    return f"{100 * bound.value}%" if is_share else format_bound(bound)


def _span(interval: Interval) -> str:
    low, high = format_time(interval.low), format_time(interval.high)
    if interval.nearest or interval == WHOLE:
        return f"at {low}" if interval.nearest else "throughout"
    if interval.high_open:
        return f"before {high}"
    return f"from {low}" if interval.high == END else f"from {low} to {high}"


def _between(interval: Interval) -> str:
    return (
        "" if interval == WHOLE else f"between {format_time(interval.low)} and {format_time(interval.high)}"
    )


def _moment(interval: Interval) -> str:
    if interval.nearest:
        return _span(interval)
    return (
        f"after {format_time(interval.low)}"
        if interval.high == END and interval != WHOLE
        else _between(interval)
    )


def in_words(plain: Plain) -> str:
    """Its intervals are closed, but for `before` and for a phase that another follows."""
    is_list = (
        plain.form.joiner or plain.listed or not (plain.form.changes or plain.only or plain.subjects[1:])
    )
    names = [_subject(subject, inner=not is_list) for subject in plain.subjects]
    if plain.form.changes and not plain.listed and not isinstance(plain.subject, Atom):
        names = [f"({format_formula(plain.subject)})"]
    phases = (
        f"{name} from {format_time(interval.low)} to {format_time(interval.high)}"
        for name, interval in zip(names, plain.intervals, strict=False)
    )
    text = plain.form.says.format(
        names=names,
        only="only" if plain.only and (plain.interval != WHOLE or plain.form is VISITS) else "",
        s="" if plain.things[1:] else "s",
        count=plain.count,
        duration=format_bound(plain.duration),
        span=_span(plain.interval),
        between=_between(plain.interval),
        moments=list(map(_moment, plain.intervals)),
        sequence=" then ".join(names),
        followed=" followed by ".join(names),
        first_seen=" before ".join(names),
        schedule=" then ".join(phases),
    )
    return " ".join(text.split())
