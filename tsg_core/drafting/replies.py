"""The lines that the model may write, as a pattern to decode by and a check of what comes back."""

import re

from ..errors import TSGError
from ..language.folding import fold
from ..language.prompt import contains, find_phrase
from ..language.spec import Spec
from ..language.time_cues import equal_parts, gives_seconds, gives_shares, has_timing
from .candidates import candidates

NO_TIMING = "no timing"
_MAX_LINES = 4
_PART = "the (?:(?:first|second) half|(?:first|middle|last) third)"


class Fault(TSGError):
    """What is wrong with a reply, in words that the model can act on."""


def _is_a_name(words: str) -> bool:
    parsed = Spec.read(f"{words} throughout")
    return not parsed.errors and list(parsed.vocabulary) == [words]


def pattern(prompt: str) -> str:
    """A regular expression for replies in plain forms, with only this prompt's words and kinds of time."""
    name = f"(?:{'|'.join(re.escape(words) for words in candidates(prompt) if _is_a_name(words))})"
    phase = f"(?:no {name}|{name}(?: and {name}){{0,2}})"
    parts = equal_parts(prompt)
    units = "|".join(["s"] * gives_seconds(prompt) + ["%"] * gives_shares(prompt))
    time = rf"\d{{1,3}}(?:\.\d\d?)?(?:{units})"
    moment = f"(?:(?:at|after) {time}|between {time} and {time})"
    span = f"(?:during {_PART}|from {time} to {time})" if units else f"during {_PART}"
    forms = [
        f"{phase}(?: then {phase}){{{parts - 1 if parts else '1,4'}}}",
        f"{name} (?:throughout|twice|three times)",
        f"(?:either {name} or {name}|no {name}(?: or {name})?|{name}(?: only)?) {span}",
        *[f"{name} (?:followed by|before|only during) {name}", f"never {name}"] * (not parts),
        *[f"{name} (?:leaves {moment}|appears {moment}(?: and leaves {moment})?)"] * bool(units),
    ]
    line = f"(?:{'|'.join(forms)})"
    description = rf"""\nlet {name} as "[^\W\d_][\w '-]{{2,48}}\""""
    return rf"\s?(?:{NO_TIMING}|{line}(?:\n{line}){{0,{_MAX_LINES - 1}}}(?:{description}){{0,3}})"


def _tidy(line: str) -> str:
    return re.sub(r"^\s*(?:[-•]|\d+\.)\s+", "", re.sub("[*`]", "", line)).strip()


def lines_of(reply: str, prompt: str) -> list[str]:
    """The lines of spec in a reply, or none if it finds no timing. Markdown and remarks are passed over."""
    lines, descriptions = [], {}
    used: set[str] = set()
    for line in dict.fromkeys(filter(None, map(_tidy, reply.splitlines()))):
        parsed = Spec.read(f"{line}\ntrue" if line.startswith("let ") else line)
        if parsed.errors:
            if has_timing(line) and not line.endswith(":") and NO_TIMING not in fold(line):
                raise Fault(f"`{line}` is not a line of a spec. {parsed.errors[0].message}")
        elif line.startswith("let "):
            (concept,) = parsed.vocabulary.values()
            if contains(concept.description, concept.name):  # or it may describe something else
                descriptions[concept.name.lower()] = line
        elif parsed.requirements[0].plain:
            if foreign := [name for name in parsed.vocabulary if not find_phrase(prompt, name)]:
                raise Fault(
                    f'"{foreign[0]}" is not in the prompt. Copy each name from it, letter for letter.'
                )
            lines.append(line)
            used.update(name.lower() for name in parsed.vocabulary)
    if not lines and NO_TIMING not in fold(reply):
        raise Fault("The reply has no line of a spec, such as: cat appears at 2s.")
    return lines + [line for name, line in descriptions.items() if name in used]
