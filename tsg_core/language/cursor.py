"""Steps through the tokens of one statement."""

from collections.abc import Sequence

from ..errors import Fix, SpecError
from ..logic.formula import Span
from .lexer import Token
from .source import Source, shorten

_AS_WORDS = {"&": "and", "U": "until", "string": '"', "unclosed": '"', "sentence": '"'}


def spelling(token: Token) -> str:
    """A token as the plain-word grammar sees it: in lower case, with `&` as `and`, and quoted text hidden."""
    return _AS_WORDS.get(token.kind) or token.text.lower()


class Phrases:
    """Runs of words, given with ` | ` between them."""

    def __init__(self, phrases: str) -> None:
        self.by_first_word: dict[str, list[list[str]]] = {}
        for words in sorted((phrase.split() for phrase in phrases.split("|")), key=len, reverse=True):
            self.by_first_word.setdefault(words[0], []).append(words)


class Cursor:
    def __init__(self, source: Source, tokens: Sequence[Token]) -> None:
        self.source = source
        self.tokens = tokens
        self.index = 0
        self._spelt = dict(enumerate(map(spelling, tokens)))
        self._words = {at: self._spelt[at] for at, token in enumerate(tokens) if token.kind == "word"}
        end = tokens[-1].span.end
        self._end = Token("end", "", Span(end, end))

    def peek(self, ahead: int = 0) -> Token:
        index = self.index + ahead
        return self.tokens[index] if 0 <= index < len(self.tokens) else self._end

    def word(self, ahead: int = 0) -> str:
        """The lower-case word there, or an empty string."""
        return self._words.get(self.index + ahead, "")

    def take(self) -> Token:
        token = self.peek()
        self.index += 1
        return token

    def accept(self, *kinds: str) -> Token | None:
        return self.take() if self.peek().kind in kinds else None

    def accept_word(self, *words: str) -> Token | None:
        return self.take() if self.word() in words else None

    def accept_phrase(self, phrases: Phrases) -> str:
        """Takes the longest of the phrases that stands here, and returns it or an empty string."""
        for words in phrases.by_first_word.get(self._spelt.get(self.index, ""), ()):
            if all(self._spelt.get(at) == word for at, word in enumerate(words, self.index)):
                self.index += len(words)
                return " ".join(words)
        return ""

    def since(self, first: Token) -> Span:
        """From `first` to the last token taken."""
        return Span(first.span.start, self.peek(-1).span.end)

    def error(self, span: Span, message: str, *fixes: Fix) -> SpecError:
        return self.source.error(span, message, *fixes)

    def expected(self, what: str, fix: str) -> SpecError:
        token = self.peek()
        if token.kind == "unclosed":
            return self.error(token.span, "This quote is never closed. Add the closing quote on this line.")
        if token.kind == "stray":
            shown = f"`{token.text}`" if token.text.isprintable() else f"U+{ord(token.text):04X}"
            fix = "Remove it, or put the name that holds it in quotes."
            return self.error(token.span, f"The character {shown} means nothing here. {fix}")
        found = "the line ends" if token.kind == "end" else f"found `{shorten(self.source[token.span])}`"
        return self.error(token.span, f"Expected {what}, but {found}. {fix}")
