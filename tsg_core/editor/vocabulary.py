"""What the editor completes, and what its help lists. The lines come from the language's table of forms."""

from __future__ import annotations

from ..language.forms import FORMS

_OPERATORS = {
    "appears": FORMS["appears"].example,
    "leaves": FORMS["leaves"].example,
    "between": "between 1s and 3s",
    "at": "at the nearest frame",
    "no": "no cat before 2s",
    "always": "G[a, b] p: in every frame",
    "eventually": "F[a, b] p: in some frame",
    "hold": "hold[a, b] p: for half a second on end",
    "next": "X p: in the next frame",
    "not": "!p",
    "and": "p & q",
    "or": "p | q",
    "implies": "p -> q",
    "let": 'let name = "prompt words" as "what to check"',
}
_MORE_HELP = {
    "Other ways to write a time": {
        "bus only 2-4s": "and absent at all other times",
        "bus 0:01-0:03": "minutes and seconds",
        "bus frames 17-49": "video frames, from 0",
        "bus for the last 2 seconds": "counted from an end",
        "bus during the middle third": "a part of the clip",
    },
    "Several concepts": {
        "no bus or taxi before 2s": "neither is seen",
        "bus or taxi sometime after 3s": "either will do",
        'let ride = "bus", "coach" as "a large vehicle"': "words to steer on, and what to check for",
        "G (bus -> F[0s, 1s] taxi)": "any formula: here, a taxi within 1 s of every bus",
    },
}


def keywords() -> list[dict[str, str]]:
    words = {words: form.means for form in reversed(FORMS.values()) for words in form.words} | _OPERATORS
    # `appears at` is not offered beside `appears`, since Tab should take the one word at once.
    return [
        {"word": word, "meaning": meaning}
        for word, meaning in words.items()
        if word.partition(" ")[0] not in words or " " not in word
    ]


def forms() -> list[dict[str, str]]:
    # The table is in the parser's order. A reader wants sentences first, and then the simplest.
    lines = sorted(FORMS.values(), key=lambda form: (form.shape != "sentence", len(form.example)))
    topics = {"Lines": {form.example: form.means for form in lines}, **_MORE_HELP}
    return [
        {"topic": topic, "example": example, "meaning": meaning.replace("`", "")}
        for topic, rows in topics.items()
        for example, meaning in rows.items()
    ]
