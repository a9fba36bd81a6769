"""Groups tokens into statements."""

from collections.abc import Iterator, Sequence

from .lexer import Token

TEMPORAL = {"X", "G", "F", "U", "hold"}
_OPERATORS = {"!", "&", "|", "->", ",", "=", *TEMPORAL}
_TIME_MARKS = {"number", "%"}
_REACH = 32  # tokens from an operator to the end of its times, at the most


def is_temporal(token: Token) -> bool:
    return token.kind in TEMPORAL or (token.kind == "word" and token.text.lower() in ("x", "g", "f", "u"))


def is_bullet(token: Token) -> bool:
    """`-`, `*` or `1.`, as in a pasted list."""
    numbered = token.kind == "number" and token.text.endswith(".")
    return numbered or (token.kind != "string" and token.text in ("-", "*", "•", "·"))


def continues(statement: Sequence[Token]) -> bool:
    last, earlier = statement[-1], statement[-_REACH:-1]
    # With no operator of time before them, `bus always` and `bus (2-4s)` are whole lines.
    is_formula = any(map(is_temporal, earlier))
    if last.kind in (")", "]"):  # an operator's interval, if a time comes just before
        return is_formula and any(token.kind in _TIME_MARKS for token in statement[-3:-1])
    if last.kind in ("G", "F", "!") and earlier and not is_formula:
        previous = earlier[-1]
        return previous.kind not in ("word", "string", ")") or previous.text.lower() in ("no", "then")
    joining_word = last.kind == "word" and last.text.lower() in ("then", "as") and len(statement) > 1
    return joining_word or last.kind in _OPERATORS


def lines(tokens: Sequence[Token]) -> Iterator[tuple[list[Token], list[Token]]]:
    """Each line's tokens, and its line break."""
    line: list[Token] = []
    for token in tokens:
        if token.kind == "newline":
            yield line, [token]
            line = []
        else:
            line.append(token)
    yield line, []


def _matched_brackets(tokens: Sequence[Token]) -> set[int]:
    """Brackets that pair up. Only these join lines, so that one unclosed bracket spoils only its own."""
    matched, opened = set(), []
    for index, token in enumerate(tokens):
        if token.kind in ("(", "["):
            opened.append(index)
        elif token.kind in (")", "]") and opened:
            matched |= {opened.pop(), index}
        elif token.kind == "sentence":
            opened.clear()
    return matched


def statements(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """A statement ends with its line, unless a bracket is open or an operator trails."""
    matched = _matched_brackets(tokens)
    statement: list[Token] = []
    depth = line_start = 0
    for index, token in enumerate(tokens):
        if index in matched:
            depth += 1 if token.kind in ("(", "[") else -1
        if token.kind == "sentence" and line_start:  # it continues nothing
            yield statement[:line_start]
            statement = statement[line_start:]
        if token.kind not in ("newline", "comment"):
            statement.append(token)
            continue
        if statement and (statement[-1].kind == "sentence" or not (depth or continues(statement))):
            yield statement
            statement, depth = [], 0
        line_start = len(statement)
    if statement:
        yield statement
