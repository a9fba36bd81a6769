"""What holds of every line, on seeded random ones."""

import re
from fractions import Fraction
from itertools import pairwise
from random import Random

from hypothesis import given
from hypothesis import strategies as st
from support.semantics import SEEDED

from tsg_core import Spec, SpecError
from tsg_core.language.forms import FORMS, SPANS
from tsg_core.language.plain import Plain
from tsg_core.language.saying import in_words
from tsg_core.logic.formula import WHOLE, And, Atom, Bound, Interval, Not, Or
from tsg_core.logic.grid import equivalent
from tsg_core.logic.notation import format_formula

NAMES = st.sampled_from(
    ["cat", "red car", "sea turtles", "猫", "t-shirt", "end of the road", "picture frame"]
)
TIMES = """at 2s; before 2s; after 3s; until 3s; by 2s; 1-3s; from 1 to 3 seconds; from 0.5 to 3s; at the end
    between 30% and 2/3; in the first half; during the last third; at the start; just before the end
    frames 16-48; until the end; during the first 2 seconds"""
times = st.sampled_from(re.split(r"; |\n +", TIMES))
SAYINGS = ["{a} {t}", "{a} appears {t}", "{a} leaves {t}", "{a} is visible {t}", "{a} enters {t}"]
MORE = ["{a} only {t}", "{a} sometime {t}", "{a} and owl {t}", "{a} and owl leave {t}", "no {a} or owl {t}"]
MORE += [
    "always {a} and owl",
    "{a} then owl",
    "owl before {a}",
    "{a} twice",
    "never {a}",
    "{a} until 1s then owl",
]
DENIALS = {
    "{a} {t}": [
        "no {a} {t}",
        "never {a} {t}",
        "without {a} {t}",
        "don't show {a} {t}",
        "{a} is not seen {t}",
    ],
    "{a} appears {t}": ["no {a} appears {t}", "{a} doesn't appear {t}", "{a} never enters {t}"],
    "{a} leaves {t}": ["no {a} leaves {t}", "{a} does not leave {t}", "{a} never disappears {t}"],
}


def grid(text):
    return Spec.parse(text).on_grid(21, 5)


def formula_or_error(text):
    try:
        return Spec.parse(text).requirements[0].formula
    except SpecError as error:
        return error.message


@SEEDED
@given(st.sampled_from(SAYINGS + MORE), NAMES, times)
def test_a_line_means_the_same_with_or_without_the(saying, name, time):
    assert formula_or_error(saying.format(a=name, t=time)) == formula_or_error(
        saying.format(a=f"the {name}", t=time)
    )


@SEEDED
@given(st.sampled_from([(a, b) for a, denials in DENIALS.items() for b in denials]), NAMES, times)
def test_a_negated_line_and_its_positive_are_never_both_met(sayings, name, time):
    positive, negated = (saying.format(a=name, t=time) for saying in sayings)
    assert Spec.parse(negated).concepts == (name,) and grid(negated).satisfiable()
    assert not grid(f"{positive}\n{negated}").satisfiable()


@SEEDED
@given(st.sampled_from(SAYINGS + MORE), NAMES, times)
def test_a_lines_formula_reads_back_as_the_same_spec(saying, name, time):
    first = grid(saying.format(a=name, t=time))
    assert equivalent(first, grid(format_formula(first.formula.operands[0], first.clock)))


@st.composite
def plain_lines(draw):
    names = st.sampled_from(["cat", "red car", "twice", "no smoking", "autumn leaves", "dog runs", "x", "a"])
    form = draw(st.sampled_from([form for form in FORMS.values() if form.says and form.name != "never"]))
    count = 3 if form.joiner else 2 if form.name in ("choice", "during", "before") else 1
    subjects = tuple(map(Atom, draw(st.lists(names, min_size=count, max_size=count, unique=True))))
    if form.shape == "window" and draw(st.booleans()):
        subjects = (And((*subjects, Not(Or((Atom("owl"), Atom("blue van")))))),)
    cuts = [
        Bound(Fraction(n, 4), True) for n in sorted(draw(st.sets(st.integers(1, 19), min_size=4, max_size=4)))
    ]
    windows = [Interval(*pair, high_open=form is SPANS and n < 2) for n, pair in enumerate(pairwise(cuts))]
    timed = 3 if form is SPANS else len(form.changes) or form.shape in ("window", "choice")
    only = form.shape == "window" and draw(st.booleans())
    return Plain(form, subjects, tuple(windows[:timed]) or (WHOLE,), only)


@SEEDED
@given(plain_lines())
def test_printing_in_words_and_reading_again_gives_the_same_line(plain):
    assert Spec.parse(in_words(plain)).requirements[0].plain == plain


_PIECES = """no never not without don't and or then , ; : ( ) | appears leaves jumps twice at by after before
    from to for only 1 2s 9s 2-4s 3-1s zebra yak"""


def test_every_offered_fix_parses_and_keeps_the_names_and_negations():
    rng, offered = Random(0), 0
    for _ in range(1500):
        words = rng.sample(["cat", *rng.choices(_PIECES.split(), k=5)], 6)[: rng.randint(2, 6)]
        spec = Spec.read(text := " ".join(words))
        for fault in spec.errors or spec.on_grid(21, 5).diagnostics():
            for mended in (fix.apply(text) for fix in fault.fixes):
                names = " ".join(Spec.parse(mended).concepts)
                assert all(word in names for word in words if word in ("cat", "zebra", "yak", "jumps")), (
                    mended
                )
                assert len(re.findall(_DENIAL, mended)) >= len(re.findall(_DENIAL, text)), (text, mended)
                offered += 1
    assert offered > 300


_DENIAL = r"\b(?:no|not|never|without|don't)\b|!"
