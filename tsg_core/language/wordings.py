"""Wordings: regular expressions over a line's words, by which its form is found.

A is the subject: N if it starts with a negation, P if it does not. B and C are further subjects, like P. A
time is one word, its kind from `whens.Kind` in angle brackets. Other capitals are the word lists below.
A group named `never` is a negation before the subject, and one named `not` is a negation after it.
"""

import re
from functools import cache

from .words import NEGATIONS

_WORDS = {
    "PICTURE": "(the|this)? (frame|scene|shot|picture|view|screen|sight|video|clip)",
    "STAY": "stays|stay|remains|remain",
    "BE": "is|are|STAY|(should|must|will) (be|stay|remain)",
    "SHOWN": "visible|present|seen|shown|showing|there|onscreen|on-screen|(on|in) PICTURE",
    "HIDDEN": "absent|gone|hidden|missing|invisible|offscreen|off-screen|(off|out of) PICTURE",
    "MANNER": "suddenly|slowly|quickly|gradually|finally|eventually|first|should|must|will|ever",
    "APPEAR": "appears|appear",
    "ARRIVE": "enters|enter|arrives|arrive|(walks|walk|comes|come|fades|fade) (in|into PICTURE)"
    "|(shows|show|turns|turn|pops|pop) up",
    "ENTER": "MANNER? (APPEAR|ARRIVE) ((in|on|into)? PICTURE)?",
    "LEAVE": "MANNER? (leaves|leave|exits|exit|disappears|disappear|vanishes|vanish|(goes|go) away"
    "|(fades|fade|walks|walk) (out|away)) (from? PICTURE)?",
    "RETURN": "returns|return|reappears|reappear|(comes|come|is|are) back|ENTER again",
    "START": "starts|start|begins|begin",
    "STOP": "stops|stop|ends|end",
    "SEEN": "BE SHOWN?|SHOWN|APPEAR|shows",
    "UNSEEN": "BE? NOT (be|stay)? (SHOWN|APPEAR|show)?|BE? HIDDEN|STAY (away|out)",
    "NOT": "never|not|no longer|isn't|aren't|(does|do|should|must|will|can|may) (not|never)"
    "|doesn't|don't|doesnt|dont|won't|can't|cannot|shouldn't|mustn't",
    "NO": "no more|no longer|there (is|are) no|no|not",
    "FORBID": "(don't|dont|do not) (show|include|draw)|without|hide|remove|avoid|exclude|omit|neither",
    "SOMETIME": "sometime|sometimes|some time|at some (point|time|moment)|somewhere|eventually",
    "ANYTIME": "at any (point|time|moment)",
    "ONLY": "only|just|exactly",
    "STRETCH": "<at>|<span>|<stay>|<all>|<edge>",
    "MOMENT": "(SOMETIME|ANYTIME)? (<at>|<span>|<stay>|<in>|<by>|<edge>)?",
    "AND": ",? (and|but)? then? (it|he|she|they)?",
    "THEN": ",? and? (then|finally|lastly|afterwards|after that) ,? finally?",
}
_MAX_SUBJECT, _MAX_FURTHER = 256, 32  # in words, with a pair of brackets as one


def _subject(name: str, most: int) -> str:
    """It holds no time, and does not stop after a word that opens a name, as in `no leaves`."""
    words = rf"(?:(?!<|only |never |then |followed by )\S+ ){{1,{most}}}?"
    unfinished = "".join(
        rf"(?<!(?<!\S){word} )" for word in ("the", "any", "and", "or", "!", *sorted(NEGATIONS))
    )
    return f"(?P<{name}>{words}){unfinished}"


def _slot(letter: str) -> str:
    denies = _expression("(NO|FORBID|!)")
    if letter in "BC":
        return f"(?!{denies}){_subject(letter.lower(), _MAX_FURTHER)}"
    lead = {"A": "", "N": f"(?={denies})", "P": f"(?!{denies})"}[letter]
    return f"{lead}(?:show )?{_subject('a', _MAX_SUBJECT)}(?:[,:-] )?"


def _expression(wording: str) -> str:
    def part(found: re.Match[str]) -> str:
        text = found[0]
        if text in _WORDS:
            return f"(?:{_expression(_WORDS[text])})"
        if text.startswith("(?"):
            return text
        return _slot(text) if text in tuple("ANPBC") else {" ": "", "(": "(?:"}.get(text, f"(?:{text} )")

    return re.sub(r"\(\?P<\w+>|\(\?=|[( ]|[\w'<>,!-]+", part, wording)


@cache
def pattern(wording: str) -> re.Pattern[str]:
    """Matches a line's words, each of which is followed by a space."""
    return re.compile(_expression(wording))
