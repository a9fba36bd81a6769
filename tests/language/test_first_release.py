"""A text that the first release read keeps its verdicts and its score, even with newer words as names.

Each text is drawn together with the formula that the first release's manual gives it.
"""

import json
from fractions import Fraction
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.semantics import SEEDED

from tsg_core import Spec
from tsg_core.logic import formula as f

FROZEN = Path(__file__).parents[1] / "fixtures" / "v2" / "first_release_specs.json"
_NAMES = "dog a the never only first last second half twice one frame enters during followed by in is end"
_TIMES = {
    "0.25": f.Bound(Fraction(1, 4)),
    "1/2": f.Bound(Fraction(1, 2)),
    "60%": f.Bound(Fraction(3, 5)),
    "1": f.END,
    "the end": f.END,
    "the start": f.START,
    "1,5s": f.Bound(Fraction(3, 2), True),
    "0:02": f.Bound(Fraction(2), True),
    "3 seconds": f.Bound(Fraction(3), True),
}
_atoms = st.sampled_from(_NAMES.split()).map(lambda name: (name, f.Atom(name)))


@st.composite
def subjects(draw):
    (a, x), (b, y) = draw(_atoms), draw(_atoms)
    return draw(
        st.sampled_from(
            [
                (a, x),
                (f"no {a}", f.Not(x)),
                (f"{a} and {b}", f.And((x, y))),
                (f"no {a} or {b}", f.Not(f.Or((x, y)))),
                (f"{a} until {b}", f.Until(f.WHOLE, x, y)),
                (f"always\n{a}", f.Always(f.WHOLE, x)),
                (f"G\n[0-1] {a}", f.Always(f.WHOLE, x)),
            ]
        )
    )


@st.composite
def whens(draw):
    times = st.sampled_from(list(_TIMES.items()))
    (a, low), (b, high) = sorted([draw(times), draw(times)], key=lambda time: time[1].value)
    options = [
        (f"at {a}", f.Interval(low, low, nearest=True)),
        (f"before {b}", f.Interval(f.START, high, high_open=True)),
        (f"after {a}", f.Interval(low, f.END)),
        (f"from {a}", f.Interval(low, f.END)),
        (f"from {a} to {b}", f.Interval(low, high)),
        (f"from {a} - {b}", f.Interval(low, high)),
        (f"between {a} and {b}", f.Interval(low, high)),
    ]
    return draw(st.sampled_from(options))


@st.composite
def lines(draw):
    (subject, p), (when, interval) = draw(subjects()), draw(whens())
    (a, x), (b, y) = draw(st.lists(_atoms, min_size=2, max_size=2, unique=True))
    half = f.Bound(Fraction(1, 2))
    halves = f.Interval(f.START, half, high_open=True), f.Interval(half, f.END)
    options = [
        (subject, p),
        (f"{subject} throughout", f.Always(f.WHOLE, p)),
        (f"{subject} {when}", f.Always(interval, p)),
        (f"{subject} throughout {when}", f.Always(interval, p)),
        (f"{subject} sometime {when}", f.Eventually(interval, p)),
        (f"{subject} appears {when}", f.And((f.Not(p), f.Until(interval, f.Not(p), f.Always(f.WHOLE, p))))),
        (f"{subject} leave sometime {when}", f.And((p, f.Until(interval, p, f.Always(f.WHOLE, f.Not(p)))))),
        (f"{a} then {b}", f.And(tuple(map(f.Hold, halves, (f.And((x, f.Not(y))), f.And((y, f.Not(x)))))))),
    ]
    return draw(st.sampled_from(options))


@settings(SEEDED, max_examples=150)
@given(st.lists(lines(), min_size=1, max_size=3))
def test_a_line_of_the_first_release_is_the_same_formula(drawn):
    spec = Spec.parse("\n".join(text for text, _ in drawn))
    assert [line.formula for line in spec.requirements] == [formula for _, formula in drawn]


def test_verdicts_and_scores_that_the_first_release_computed():
    frozen = json.loads(FROZEN.read_text(encoding="utf-8"))
    for case in frozen["cases"]:
        spec = Spec.parse(case["text"])
        grid = spec.on_grid(frozen["frames"], frozen["seconds"])
        p = dict(zip(spec.concepts, torch.tensor(frozen["p"], dtype=torch.float64), strict=False))
        assert grid.score(p).item() == pytest.approx(case["score"]), case["text"]
        for clip, holds in case["clips"].items():
            rows = [[int(frame) for frame in row] for row in clip.split()]
            assert grid.holds(dict(zip(spec.concepts, rows, strict=True))) == holds, case["text"]
