"""Reads what a plain-word line is about, and how far each negation in it reaches."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..errors import Change, Fix, SpecError
from ..logic.formula import And, Formula, Not, Or, Span, operands_of
from ..logic.negation import opposite
from .concepts import Vocabulary
from .cursor import Cursor, spelling
from .expressions import FormulaParser
from .lexer import Token
from .line_words import Line, Word, tokens_of
from .source import Source, shorten
from .wordings import pattern

_NEGATION = "but? (with NO|NO|FORBID)"
_JOINING = ("but", "with", "without")  # `cat without dog` is `cat and no dog`


@dataclass(frozen=True)
class Subject:
    formula: Formula
    listed: bool = False  # `cat and dog`, in words and not together
    negation: Token | None = None  # its first word of negation, outside brackets

    @property
    def denied(self) -> tuple[Formula, ...]:
        """The things that it denies in words, if it does nothing else."""
        parts = operands_of(self.formula, And)
        if not self.negation or not all(isinstance(part, Not) for part in parts):
            return ()
        return tuple(thing for part in parts for thing in operands_of(opposite(part), Or))


def _span(words: Sequence[Word]) -> Span:
    return Span(words[0].tokens[0].span.start, words[-1].tokens[-1].span.end)


def _is(word: Word, *texts: str) -> bool:
    """Whether it is one of these, as a word and not as a sign."""
    return word.text in texts and word.tokens[0].text.isalpha()


def _with_one_negation(words: Sequence[Word]) -> list[Word]:
    """The words with `without`, `don't show` and the like as `no`, and `nor` as `or`."""
    plain: list[Word] = []
    while words:
        found = pattern(_NEGATION).match(Line(words[:5]).text)
        count = found[0].count(" ") if found else 1
        span, written = _span(words[:count]), words[count - 1].text
        if words[0].text in _JOINING and found and plain and plain[-1].text not in ("and", "or"):
            plain.append(Word("and", [Token("&", "and", Span(span.start, span.start))]))
        if found:
            word = "not" if written == "not" else "no"
            plain.append(Word(word, [Token("!" if word == "not" else "word", word, span)]))
        else:
            plain.append(Word("or", [Token("|", "or", span)]) if written == "nor" else words[0])
        words = words[count:]
    return plain


def _without_commas(words: Sequence[Word]) -> list[Word]:
    """In `cat, dog or bird` a comma is the list's own joiner. Before a negation it is `and`."""
    joiner = next((word for word in reversed(words) if _is(word, "and", "or")), None)
    joined = list(words[:1])
    for place, word in enumerate(words[1:], 1):
        following = words[place + 1] if words[place + 1 :] else None
        if word.text != "," or following is None:
            joined.append(word)
        elif _is(following, "no", "not") or (joiner and following is not joiner):
            text = "and" if _is(following, "no", "not") or not joiner else joiner.text
            joined.append(Word(text, [Token("&" if text == "and" else "|", text, _span([word]))]))
        elif not joiner:
            joined.append(word)
    return joined


class SubjectReader:
    def __init__(self, source: Source, vocabulary: Vocabulary, together: bool) -> None:
        self._source, self._vocabulary, self._together = source, vocabulary, together

    def read(
        self, words: Sequence[Word], never: Sequence[Word] = (), trailing: Sequence[Word] = ()
    ) -> Subject:
        """`never` is a negation in front of the words, as in `never cat`. `trailing` is one behind them."""
        words = _without_commas(_with_one_negation(words))
        if self._together and not never and _is(words[0], "no", "not"):
            never, words = words[:1], words[1:]
        self._require_clear_reach([*never, *words])
        cursor = Cursor(self._source, tokens_of(words))
        if list(map(spelling, cursor.tokens)) == ["no", "one"]:
            raise cursor.error(_span(words), "`no one` names nothing to look for. Write `no person`.")
        parser = FormulaParser(cursor, self._vocabulary, long_names=True)
        formula = parser.formula()
        if cursor.peek().kind != "end":
            raise cursor.expected("a word about time", parser.leftover_fix())
        has_signs = any(word.text in ("and", "or") and not _is(word, word.text) for word in words)
        own = next((word.tokens[0] for word in words if _is(word, "no", "not") and not has_signs), None)
        is_list = isinstance(formula, And) and any(_is(word, "and") for word in words)
        listed = is_list and not (has_signs or self._together or own)
        if not (outer := never or trailing):
            return Subject(formula, listed, own)
        if own:
            raise cursor.error(
                own.span, "This line has two negations, which may or may not cancel. Keep one."
            )
        denied = Or(operands_of(formula, And)) if listed else formula
        return Subject(Not(denied), False, outer[0].tokens[0])

    def _require_clear_reach(self, words: Sequence[Word]) -> None:
        """`no cat or dog` denies both. `no cat and dog` and `not cat or dog` can each be read in two ways."""
        negation = None
        for place, (word, following) in enumerate(pairwise(words)):
            if _is(word, "no", "not", "never"):
                negation = place
            elif negation is not None and not _is(following, "no", "not") and following.text != "!":
                is_unclear = _is(word, "and") and not (self._together and negation == 0)
                if is_unclear or (_is(word, "or") and _is(words[negation], "not")):
                    raise self._unclear(words[negation:], place - negation, is_first=negation == 0)

    def _unclear(self, words: Sequence[Word], joiner: int, is_first: bool) -> SpecError:
        """`words` start at the negation."""
        source, negation, whole = self._source, _span(words[:1]), _span(words)
        denied, joining, rest = (
            _span(part) for part in (words[:joiner], words[joiner : joiner + 1], words[joiner + 1 :])
        )
        to_or = [
            Change(*_span([word]), "or")
            for word in words
            if _is(word, "and") and source[_span([word])] != ","
        ]
        to_no = [Change(*negation, "no")] if words[0].text == "not" else []
        fixes = [Fix("Neither", (*to_no, *to_or))]
        if words[joiner].text == "and" and is_first:
            fixes.append(Fix("Not together", (Change(whole.end, whole.end, " together"),)))
        elif words[joiner].text == "and":
            start = _span(words[1:]).start
            fixes.append(Fix("Not together", (Change(start, start, "("), Change(whole.end, whole.end, ")"))))
        if words[0].text != "never":
            swapped = f"{source[rest]} {source[joining]} {source[denied]}"
            fixes.append(Fix("Only the first", (Change(*whole, swapped),)))
        readings = (
            "neither of them, or that they are not together"
            if words[joiner].text == "and"
            else "neither of them, or only the first"
        )
        return source.error(whole, f"`{shorten(source[whole])}` may mean {readings}. Say which.", *fixes)
