"""The forms of a plain-word line. The grammar, the read-back, the editor and the manual all draw on them."""

from . import meanings
from .plain import Form

SENTENCE = Form(
    "sentence",
    "0-2s: a dog runs",
    "in that span, and at no other time; the sentence is added to the prompt",
    meanings.sentence,
    "sentence",
    reads="“{names[0]}” is shown {span}, and only in its own time",
)
VISIT = Form(
    "visit",
    "bus appears at 1s and leaves at 3s",
    "absent, present, absent",
    meanings.visit,
    "changes",
    says="{names[0]} appear{s} {moments[0]} and leave{s} {moments[1]}",
    reads="{names[0]} appears {moments[0]}, leaves {moments[1]}, and is absent before and after",
    words=("and leaves at",),
    wordings=(
        "A (ENTER|START) (?P<first>MOMENT) AND LEAVE again? (?P<second>MOMENT)",
        "A START (?P<first>MOMENT) AND STOP again? (?P<second>MOMENT)",
        "A only? (ENTER|START) (?P<first><at>) ,? (and (STAY|lasts))? (?P<stay><long>|<span>)",
        "A ENTER (?P<stay><long>) (?P<first><at>)",
        "P (ENTER|START) (?P<stay><stay>)",
    ),
    changes=(True, False),
)
ABSENCE = Form(
    "absence",
    "bus leaves at 1s and returns at 3s",
    "present, absent, present",
    meanings.absence,
    "changes",
    says="{names[0]} leave{s} {moments[0]} and return{s} {moments[1]}",
    reads="{names[0]} leaves {moments[0]}, returns {moments[1]}, and is present before and after",
    words=("and returns at",),
    wordings=(
        "A LEAVE (?P<first>MOMENT) AND (RETURN|ENTER) (?P<second>MOMENT)",
        "A STOP (?P<first>MOMENT) AND (START again?|resumes|resume) (?P<second>MOMENT)",
        "A LEAVE (?P<first><at>) (?P<stay><long>)",
        "A LEAVE (?P<stay><long>) (?P<first><at>)",
    ),
    changes=(False, True),
)
CHOICE = Form(
    "choice",
    "either bus or taxi during the last third",
    "one of them fills the span, without the other",
    meanings.choice,
    "choice",
    says="either {names[0]} or {names[1]} {span}",
    reads="either {names[0]} or {names[1]} is present {span}, and the other is not",
    words=("either",),
    wordings=("either A or B SEEN? (STRETCH|<whole>)",),
)
APPEARS = Form(
    "appears",
    "bus appears between 2s and 3s",
    "absent, then present to the end",
    meanings.appears,
    "changes",
    says="{names[0]} appear{s} {moments[0]}",
    reads="{names[0]} is absent at first, appears {moments[0]}, and stays",
    words=("appears at", "appears between", "enters at", "arrives"),
    wordings=(
        "A (?P<not>NOT)? ENTER (?P<first>MOMENT) (,? and (STAY|never LEAVE))?",
        "(?P<never>never) A ENTER (?P<first>MOMENT)",
        "P (only ENTER|ENTER only) (?P<first><at>|<edge>)",
        "P (only ARRIVE|ARRIVE only) (?P<first>MOMENT)",
        "(show|reveal) P (?P<first><at>)",
    ),
    changes=(True,),
)
LEAVES = Form(
    "leaves",
    "bus leaves at 3s",
    "present, then absent to the end",
    meanings.leaves,
    "changes",
    says="{names[0]} leave{s} {moments[0]}",
    reads="{names[0]} is present at first, leaves {moments[0]}, and stays away",
    words=("leaves at", "leaves between", "disappears at", "exits"),
    wordings=(
        "A (?P<not>NOT)? LEAVE (?P<first>MOMENT)",
        "(?P<never>never) A LEAVE (?P<first>MOMENT)",
        "P (only LEAVE|LEAVE only) (?P<first>MOMENT)",
        "A BE? gone (?P<first><by>)",
        "(hide|remove) P (?P<first><at>|<by>)",
    ),
    changes=(False,),
)
NEVER = Form(
    "never",
    "never rain",
    "in no frame",
    meanings.throughout,
    "window",
    says="{names[0]} {span}",
    words=("never",),
    wordings=(
        "keep? A (?P<not>UNSEEN) (STRETCH|<in>|<whole>|ever|at all|ANYTIME)?",
        "A (?P<not>BE? NOT SHOWN?) <by>",
        "keep A (?P<not>out|away) (STRETCH|<in>|<whole>)?",
        "(?P<never>never) A SEEN? (STRETCH|<in>|<by>|<whole>|at all|ANYTIME)?",
        "(?=FORBID|not both) N SEEN?",
    ),
)
VISITS = Form(
    "visits",
    "bus twice",
    "that many separate visits, or more",
    meanings.visits,
    "untimed",
    says="{names[0]} {only} {count} times",
    reads="{names[0]} is seen {times}{or_more}, with a break between visits",
    words=("twice", "three times"),
    wordings=("P ONLY? (SEEN|ENTER)? ONLY? <count>",),
    labels=("{count}×{or_more}",),
)
SOMETIME = Form(
    "sometime",
    "bus by 2s",
    "in at least one frame of the span",
    meanings.sometime,
    "window",
    says="{names[0]} {only} sometime {moments[0]}",
    words=("sometime", "sometime between", "by"),
    wordings=(
        "P SEEN? ONLY? (SOMETIME|ANYTIME) (STRETCH|<in>|<by>)?",
        "P SEEN? ONLY? <by>",
        "N SOMETIME (STRETCH|<in>)?",
        "eventually A",
    ),
)
HOLD = Form(
    "hold",
    "bus in the second half",
    "for 0.5 s, or as long as `for` says, somewhere in the span",
    meanings.hold,
    "window",
    says="{names[0]} for {duration} {only} {between}",
    words=("in the first half", "in the second half", "in the last second", "for"),
    wordings=(
        "P SEEN? ONLY? SEEN? <in> ONLY?",
        "A SEEN? <long> ,? (SOMETIME|anywhere)? (ONLY? (<in>|<span>|<stay>|<by>))?",
    ),
)
THROUGHOUT = Form(
    "throughout",
    "bus 2-4s",
    "in every frame of the span",
    meanings.throughout,
    "window",
    says="{names[0]} {only} {span}",
    words=("throughout", "from", "until", "after", "only", "for the first", "during the last"),
    wordings=(
        "keep? A SEEN? ONLY? SEEN? <whole>? STRETCH <whole>? ,? ONLY?",
        "keep? A SEEN? <whole> SHOWN?",
        "always A SEEN?",
        "N SEEN? (<in>|<by>|ever|at all|ANYTIME (STRETCH|<in>)?)",
    ),
)
DURING = Form(
    "during",
    "wipers only during snow",
    "seen, and never without the other",
    meanings.during,
    "untimed",
    says="{names[0]} only during {names[1]}",
    reads="{names[0]} is seen, and never without {names[1]}",
    words=("only during",),
    wordings=(
        "P SEEN? only SEEN? (during|while|when|with|in|if) (there (is|are))? B SEEN?",
        "P SEEN? never SEEN? without B",
    ),
    labels=("only during {names[1]}", "sometime"),
)
ORDER = Form(
    "order",
    "day followed by night",
    "each alone, in that order and no other, for any length",
    meanings.order,
    "untimed",
    says="{followed}",
    reads="{sequence}: in that order and no other, each for any length of time",
    words=("followed by",),
    joiner=",? and? then? BE? followed by",
    labels=("{place} of {places} in order",),
    hint="followed by: order only",
)
SPANS = Form(
    "spans",
    "day until 3s then night",
    "each alone in its own span",
    meanings.spans,
    "phases",
    says="{schedule}",
    reads="{schedule}: each alone",
    joiner="THEN",
)
THEN = Form(
    "then",
    "egg, then chick, then hen",
    "in that order and no other, each alone for 0.5 s of its equal share",
    meanings.then,
    "phases",
    says="{sequence}",
    reads="{sequence}: in that order and no other, each alone for at least 0.5 s of its equal share",
    words=("then",),
    joiner="THEN",
    hint="then: equal shares",
)
BEFORE = Form(
    "before",
    "bus before taxi",
    "both are seen, and the bus first",
    meanings.before,
    "untimed",
    says="{first_seen}",
    reads="{sequence}: all are seen, and are first seen in that order",
    words=("before",),
    wordings=(
        "P (SEEN|ENTER|comes)? (before|ahead of|earlier than) B (ENTER|does)? (before C ENTER?)?",
        "B (SEEN|ENTER|comes)? only? (after|later than) P (ENTER|does)?",
    ),
    labels=("{place} of {places} to be seen",),
)
# A line takes the first of these that has a wording for it.
_TABLE = (SENTENCE, VISIT, ABSENCE, CHOICE, APPEARS, LEAVES, NEVER, VISITS, SOMETIME, HOLD, THROUGHOUT)
FORMS = {form.name: form for form in (*_TABLE, DURING, ORDER, SPANS, THEN, BEFORE)}
KEYWORDS = frozenset(word for form in FORMS.values() for words in form.words for word in words.split())
