"""The table of plain-word forms. The parser, the read-back, the editor and the manual all draw on it.

A wording is a regular expression over a line's words. A is the subject: N if it must start with `no`, P if
it must not. B and C are further subjects, like P. A time is one word, its kind from `whens.Kind` in angle
brackets. Other capitals are the word lists below. The first form with a wording that fits is taken.
"""

import re
from dataclasses import dataclass

from . import meanings
from .meanings import Meaning

_WORDS = {
    "PICTURE": "(the|this)? (frame|scene|shot|picture|view|screen|sight|video|clip)",
    "BE": "is|are|stays|stay|remains|remain|(should|must|will) (be|stay|remain)",
    "SHOWN": "visible|present|seen|shown|showing|there|onscreen|on-screen|(on|in) PICTURE",
    "HIDDEN": "absent|gone|hidden|missing|invisible|offscreen|off-screen|(off|out of) PICTURE",
    "MANNER": "suddenly|slowly|quickly|gradually|finally|eventually|first|should|must|will",
    "APPEAR": "appears|appear",
    "ENTER": "MANNER? (APPEAR|enters|enter|arrives|arrive|(walks|walk|comes|come) (in|into PICTURE))"
    " ((in|on|into)? PICTURE)?",
    "LEAVE": "MANNER? (leaves|leave|exits|exit|disappears|disappear|vanishes|vanish) (from? PICTURE)?",
    "RETURN": "returns|return|reappears|reappear|(comes|come|is|are) back|ENTER again",
    "SEEN": "BE SHOWN?|SHOWN|APPEAR|shows",
    "UNSEEN": "BE? NOT be? (SHOWN|APPEAR)?|BE? HIDDEN",
    "NOT": "never|not|isn't|aren't|(does|do|should|must) (not|never)|doesn't|don't",
    "SOMETIME": "sometime|sometimes|some time|at (some|any) (point|time|moment)|somewhere|eventually",
    "ONLY": "only|just|exactly",
    "MOMENT": "SOMETIME? (<at>|<span>|<in>|<by>|<edge>)?",
    "STRETCH": "<at>|<span>|<all>|<edge>",
    "AND": ",? (and|but)? then? (it|he|she|they)?",
    "THEN": ",? and? (then|finally|lastly|afterwards|after that) ,? finally?",
}


@dataclass(frozen=True)
class Form:
    name: str
    example: str
    means: str  # for the manual and the editor's help
    expand: Meaning
    reads: str  # the read-back, which `english.read_back` fills in
    words: tuple[str, ...]  # for the editor to complete
    wordings: tuple[str, ...] = ()
    joiner: str = ""  # for a list of any length, the words between two subjects


_TABLE = (
    Form(
        "sentence",
        "0-2s: a dog runs",
        "in that span, and at no other time; the sentence is added to the prompt",
        meanings.sentence,
        "“{names[0]}” is shown {span}, and only in its own time",
        (),
    ),
    Form(
        "visit",
        "bus appears at 1s and leaves at 3s",
        "absent, present, absent",
        meanings.visit,
        "{names[0]} appears {moments[0]}, leaves {moments[1]}, and is absent before and after",
        ("and leaves at",),
        ("A ENTER (?P<first>MOMENT) AND LEAVE again? (?P<second>MOMENT)",),
    ),
    Form(
        "absence",
        "bus leaves at 1s and returns at 3s",
        "present, absent, present",
        meanings.absence,
        "{names[0]} leaves {moments[0]}, returns {moments[1]}, and is present before and after",
        ("and returns at",),
        ("A LEAVE (?P<first>MOMENT) AND (RETURN|ENTER) (?P<second>MOMENT)",),
    ),
    Form(
        "choice",
        "either bus or taxi during the last third",
        "one of them fills the span, without the other",
        meanings.choice,
        "either {names[0]} or {names[1]} is present {span}, and the other is not",
        ("either",),
        ("either A or B SEEN? (STRETCH|<whole>)",),
    ),
    Form(
        "never",
        "never rain",
        "in no frame",
        meanings.never,
        "{formula}",
        ("never",),
        ("A UNSEEN (STRETCH|<in>|<whole>)?", "never A SEEN? (STRETCH|<in>|<by>|<whole>)?"),
    ),
    Form(
        "appears",
        "bus appears between 2s and 3s",
        "absent, then present to the end",
        meanings.appears,
        "{formula}",
        ("appears at", "appears between", "enters at", "arrives"),
        ("A ENTER (?P<first>MOMENT) (,? and (stays|stay|remains|remain))?",),
    ),
    Form(
        "leaves",
        "bus leaves at 3s",
        "present, then absent to the end",
        meanings.leaves,
        "{formula}",
        ("leaves at", "leaves between", "disappears at", "exits"),
        ("A LEAVE only? (?P<first>MOMENT)", "A BE? gone (?P<first><by>)"),
    ),
    Form(
        "visits",
        "bus twice",
        "that many separate visits, or more",
        meanings.visits,
        "{names[0]} is seen {times}{or_more}, with a break between visits",
        ("twice", "three times"),
        ("A (SEEN|ENTER)? ONLY? <count>",),
    ),
    Form(
        "sometime",
        "bus by 2s",
        "in at least one frame of the span",
        meanings.sometime,
        "{formula}",
        ("sometime", "sometime between", "by"),
        (
            "P SEEN? ONLY? SOMETIME (STRETCH|<in>|<by>)?",
            "P SEEN? ONLY? <by>",
            "N SOMETIME (STRETCH|<in>)?",
            "eventually A",
        ),
    ),
    Form(
        "hold",
        "bus in the second half",
        "for 0.5 s, or as long as `for` says, somewhere in the span",
        meanings.hold,
        "{formula}",
        ("in the first half", "in the second half", "in the last second", "for"),
        (
            "P SEEN? ONLY? SEEN? <in> ONLY?",
            "A SEEN? <long> ,? (SOMETIME|anywhere)? (ONLY? (<in>|<span>|<by>))?",
        ),
    ),
    Form(
        "throughout",
        "bus 2-4s",
        "in every frame of the span",
        meanings.throughout,
        "{formula}",
        ("throughout", "from", "until", "after", "only", "for the first", "during the last"),
        (
            "A SEEN? ONLY? SEEN? <whole>? STRETCH <whole>? ,? ONLY?",
            "A SEEN? <whole> SHOWN?",
            "P never LEAVE",
            "N SEEN? (<in>|<by>|ever|at all|at any (time|point))",
        ),
    ),
    Form(
        "during",
        "wipers only during snow",
        "seen, and never without the other",
        meanings.during,
        "{names[0]} is seen, and never without {names[1]}",
        ("only during",),
        (
            "P SEEN? only SEEN? (during|while|when|with|in|if) (there (is|are))? B SEEN?",
            "P SEEN? never without B",
        ),
    ),
    Form(
        "order",
        "day followed by night",
        "each alone, in that order and no other, for any length",
        meanings.order,
        "{sequence}: in that order and no other, each for any length of time",
        ("followed by",),
        joiner=",? and? then? BE? followed by",
    ),
    Form(
        "spans",
        "day until 3s then night",
        "each alone in its own span",
        meanings.spans,
        "{schedule}: each alone",
        (),
        joiner="THEN",
    ),
    Form(
        "then",
        "egg, then chick, then hen",
        "equal shares of the clip, each alone for 0.5 s of its share",
        meanings.then,
        "{sequence}: each alone for at least 0.5 s of its equal share of the clip",
        ("then",),
        joiner="THEN",
    ),
    Form(
        "before",
        "bus before taxi",
        "both are seen, and the bus first",
        meanings.before,
        "{sequence}: all are seen, and are first seen in that order",
        ("before",),
        (
            "P (SEEN|ENTER|comes)? (before|ahead of|earlier than) B (ENTER|does)? (before C ENTER?)?",
            "B (SEEN|ENTER|comes)? only? (after|later than) P (ENTER|does)?",
        ),
    ),
)
FORMS = {form.name: form for form in _TABLE}

_SUBJECT = r"(?:(?!<|only |never |then |followed by )\S+ ){1,64}?"
_NEGATIVE = "(?:no|not|!) "
_SLOTS = {
    "A": f"(?P<a>{_SUBJECT})(?:[,:-] )?",
    "N": f"(?={_NEGATIVE})(?P<a>{_SUBJECT})",
    "P": f"(?!{_NEGATIVE})(?P<a>{_SUBJECT})(?:[,:-] )?",
    "B": f"(?!{_NEGATIVE})(?P<b>{_SUBJECT})",
    "C": f"(?!{_NEGATIVE})(?P<c>{_SUBJECT})",
}


def _expression(wording: str) -> str:
    def part(found: re.Match[str]) -> str:
        text = found[0]
        if text in _WORDS:
            return f"(?:{_expression(_WORDS[text])})"
        if text.startswith("(?P"):
            return text
        return _SLOTS.get(text) or {" ": "", "(": "(?:"}.get(text, f"(?:{text} )")

    return re.sub(r"\(\?P<\w+>|[( ]|[\w'<>,-]+", part, wording)


def pattern(wording: str) -> re.Pattern[str]:
    """Matches a line's words, each of which is followed by a space."""
    return re.compile(_expression(wording))


KEYWORDS = frozenset(word for form in _TABLE for words in form.words for word in words.split())
