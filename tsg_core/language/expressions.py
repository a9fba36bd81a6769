"""Parses formulas by recursive descent, from the loosest operator to the tightest."""

from collections.abc import Callable

from ..logic.formula import (
    HALF_SECOND,
    Always,
    And,
    Atom,
    Constant,
    Eventually,
    Formula,
    Hold,
    Implies,
    Next,
    Not,
    Or,
    Until,
)
from .concepts import Vocabulary
from .cursor import Cursor
from .limits import MAX_NESTING
from .names import take_name
from .times import parse_interval, parse_time, starts_interval

# These end the subject of a plain-word line.
PLAIN_WORDS = {
    *("throughout", "from", "between", "before", "after", "at", "then"),
    *("sometime", "sometimes", "appears", "appear", "leaves", "leave"),
}
_OPERAND_STARTS = {"word", "string", "unclosed", "(", "!", "X", "G", "F", "hold", "true", "false"}
_TEMPORAL: dict[str, type[Next | Always | Eventually]] = {"X": Next, "G": Always, "F": Eventually}


class FormulaParser:
    def __init__(self, cursor: Cursor, vocabulary: Vocabulary, long_names: bool = False) -> None:
        self._long_names = long_names
        self._cursor = cursor
        self._vocabulary = vocabulary
        self._depth = 0

    def formula(self) -> Formula:
        first = self._cursor.peek()
        left = self._chain("|", Or, lambda: self._chain("&", And, self._until))
        if not self._cursor.accept("->"):
            return left
        return Implies(left, self._nested(self.formula), span=self._cursor.since(first))

    def _nested(self, parse: Callable[[], Formula]) -> Formula:
        if self._depth == MAX_NESTING:
            message = f"The limit is {MAX_NESTING} levels of nesting. Split this into several lines."
            raise self._cursor.error(self._cursor.peek().span, message)
        self._depth += 1
        formula = parse()
        self._depth -= 1
        return formula

    def _chain(self, operator: str, node: type[And | Or], parse: Callable[[], Formula]) -> Formula:
        first = self._cursor.peek()
        operands = [parse()]
        while self._cursor.accept(operator):
            operands.append(parse())
        return node(tuple(operands), span=self._cursor.since(first)) if operands[1:] else operands[0]

    def _until(self) -> Formula:
        cursor = self._cursor
        first = cursor.peek()
        left = self._unary()
        if not (cursor.accept("U") or cursor.accept_word("u")):
            return left
        return Until(parse_interval(cursor), left, self._nested(self._until), span=cursor.since(first))

    def _operand_follows(self, ahead: int) -> bool:
        """Tells the operator in `g dog` and `no cat` from the name in `g & dog` and `g u dog`."""
        cursor = self._cursor
        word, after = cursor.word(ahead), cursor.peek(ahead + 1).kind
        if word == "u":
            return after not in _OPERAND_STARTS and after != "["
        if self._long_names and cursor.peek(ahead).kind == "number":  # no 3d printer
            return True
        return cursor.peek(ahead).kind in _OPERAND_STARTS

    def _operator(self) -> str:
        word = self._cursor.word()
        if word in ("x", "g", "f") and (starts_interval(self._cursor, 1) or self._operand_follows(1)):
            return word.upper()
        return "no" if word == "no" and self._operand_follows(1) else self._cursor.peek().kind

    def _unary(self) -> Formula:
        cursor = self._cursor
        operator = self._operator()
        if operator not in ("!", "no", "hold", *_TEMPORAL):
            return self._primary()
        first = cursor.take()
        if operator in ("!", "no"):
            operand = self._nested(self._unary if operator == "!" else self._denied)
            return Not(operand, span=cursor.since(first))
        interval = parse_interval(cursor)
        if operator == "hold":
            duration = parse_time(cursor) if cursor.accept_word("for") else HALF_SECOND
            return Hold(interval, self._nested(self._unary), duration, span=cursor.since(first))
        return _TEMPORAL[operator](interval, self._nested(self._unary), span=cursor.since(first))

    def _denied(self) -> Formula:
        """As in English, `no cat or dog` denies both."""
        cursor = self._cursor
        first = cursor.peek()
        operands = [self._unary()]
        while cursor.peek().kind == "|" and cursor.word(1) != "no":
            cursor.take()
            operands.append(self._unary())
        return Or(tuple(operands), span=cursor.since(first)) if operands[1:] else operands[0]

    def _primary(self) -> Formula:
        cursor = self._cursor
        if token := take_name(cursor, self._long_names):
            return Atom(self._vocabulary.use(cursor, token), span=token.span)
        if token := cursor.accept("true", "false"):
            return Constant(token.kind == "true", span=token.span)
        if not (opening := cursor.accept("(")):
            raise cursor.expected("a concept", self._missing_operand())
        formula = self._nested(self.formula)
        if cursor.accept(")"):
            return formula
        if cursor.peek().kind == "end":
            raise cursor.error(opening.span, "This bracket is never closed. Add `)`.")
        raise cursor.expected("an operator or `)`", self.leftover_fix())

    def _missing_operand(self) -> str:
        kind = self._cursor.peek().kind
        if kind in ("&", "|", "->", "U") and self._cursor.peek(-1).kind == "end":
            return "To continue the line above, move the operator to the end of that line."
        if kind in ("number", "["):
            return 'An interval follows its operator, as in G[1s, 2s] dog. Quote a name like "3d printer".'
        return 'Write a word of the prompt, such as dog or "red car".'

    def leftover_fix(self) -> str:
        """What the user most likely meant by the token that follows a whole formula."""
        kind = self._cursor.peek().kind
        if kind in (",", ";"):
            return "Put each requirement on a line of its own."
        if kind in (")", "]"):
            return "Remove it, or make the brackets match."
        if kind == "[":
            return "An interval follows its operator, as in G[1s, 2s] dog."
        if self._cursor.word() in PLAIN_WORDS:
            return "A plain-word line says one thing, outside any brackets. Give it a line of its own."
        return (
            "Say when, as in `red car 1-3s` or `cat appears at 2s`. In a formula, put a name of several "
            "words in quotes."
        )
