"""The checker and the sampler put a time in the same frame, whatever is sampled."""

import json
from bisect import bisect_left, bisect_right
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tsg_core import Spec, SpecError, TSGError
from tsg_core.checker.check import check
from tsg_core.checker.inspection import Inspection
from tsg_core.checker.label_file import FileLabeller
from tsg_core.checker.rule import RuleLabeller
from tsg_core.checker.steered import sample
from tsg_core.checker.verdict import judge
from tsg_core.media.clip import footage_of, sample_frames, sample_indices
from tsg_core.models import COGVIDEOX, LTX, MINIMAX_H3, WAN, TimedSpec

FORMS = [
    "cat appears at {a}s",
    "cat leaves at {a}s",
    "cat appears between {a}s and {b}s",
    "no cat before {a}s\ncat after {b}s",
    "cat only from {a}s to {b}s",
    "cat appears at {a}s and leaves at {b}s",
    "cat at {a}s",
    "cat sometime between {a}s and {b}s",
    "cat in the last second",
    "cat then dog",
    "dog until {a}s then cat",
    "0-{a}s: cat\n{a}-{b}s: dog",
]
RATES = [(WAN, 16), (WAN, 24), (WAN, 29.97), (COGVIDEOX, 8), (LTX, 24), (LTX, 25), (MINIMAX_H3, 24)]


def rule(asked=None):
    def labels(pixels):
        if asked is not None:
            asked.append(len(pixels))
        return {"cat": (pixels[:, 0, 0, 0] > 0).tolist(), "dog": (pixels[:, 0, 0, 1] > 0).tolist()}

    return RuleLabeller("rule", labels)


def video(cat, dog=None):
    frames = np.zeros((len(cat), 1, 1, 3))
    frames[:, 0, 0, 0], frames[:, 0, 0, 1] = cat, dog or 0
    return frames


def checked(spec, cat, dog=None, samples=0, **options):
    return check(sample(footage_of(video(cat, dog), spec.fps), spec, samples), spec, rule(), **options)


def between(first, stop=10_000, length=81):
    return [first <= frame < stop for frame in range(length)]


def wan(text, length=81):
    return TimedSpec(Spec.parse(text), length, 16)


@st.composite
def specs(draw, forms=FORMS):
    model, fps = draw(st.sampled_from(RATES))
    length = model.rounded(round(draw(st.integers(30, 120)) / 10 * fps))
    a = draw(st.integers(10, int((length - 1) / fps * 10) - 15))
    text = draw(st.sampled_from(forms)).format(a=a / 10, b=(a + 7) / 10)
    spec = TimedSpec(Spec.parse(text), length, fps, model)
    try:
        spec.grid().require_usable()
    except SpecError:
        assume(False)
    return spec


def right_rows(spec, late):
    """Right on the latent frames. A frame between two of them looks like the earlier or the later one."""
    steered, example = spec.model.frame_indices(spec.length), spec.grid().example()
    places = [bisect_right(steered, f) - 1 if late else bisect_left(steered, f) for f in range(spec.length)]
    return {name: [row[place] for place in places] for name, row in example.items()}


SAMPLES = st.sampled_from([0, 21]) | st.integers(2, 100)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(specs(), SAMPLES, st.booleans())
def test_a_clip_that_is_right_on_the_latent_frames_holds(spec, samples, late):
    report = checked(spec, **right_rows(spec, late), samples=samples)
    assert (report.satisfied, list(report.warnings)) == (True, spec.grid().warnings())
    assert report.grid.clock == spec.grid().clock
    assert report.clip.indices == (sample_indices(spec.length, samples) if samples else report.steered)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(specs([*FORMS[:2], *FORMS[4:6], *FORMS[-2:]]), SAMPLES, st.booleans(), st.sampled_from([-1, 1]))
def test_a_clip_that_is_three_quarters_of_a_second_off_fails(spec, samples, late, way):
    shift = way * round(0.75 * spec.fps)
    rows = {
        name: [row[min(max(frame - shift, 0), spec.length - 1)] for frame in range(spec.length)]
        for name, row in right_rows(spec, late).items()
    }
    report = checked(spec, **rows, samples=samples)
    assert not report.satisfied
    assert report.failing_frames
    assert all(offset.seconds * way > 0 for line in report.lines for offset in line.offsets)


@pytest.mark.parametrize("model", [LTX, MINIMAX_H3], ids=lambda model: model.name)
def test_the_default_frames_are_the_models_own(model):
    spec = TimedSpec(Spec.parse("cat sometime"), 124, 24, model)
    length = model.rounded(124)
    report = checked(spec, between(40, length=length))
    assert list(report.clip.indices) == model.frame_indices(length)
    assert report.to_dict()["times"] == [index / 24 for index in report.clip.indices]


@pytest.mark.parametrize("first", [29, 32])
def test_the_papers_protocol_is_still_there(first):
    clip, spec = sample_frames(video(between(first, length=49)), 16), Spec.parse("cat appears at 2s")
    assert check(clip, spec, rule()).satisfied
    paper = check(clip, spec, rule(), paper=True)
    assert (paper.grid.frames, paper.steered, paper.satisfied) == (21, sample_indices(49), first == 29)


@pytest.mark.parametrize(("first", "holds"), [(29, True), (32, True), (44, False), (20, False)])
def test_21_stored_labels_are_judged_on_the_latent_frames(first, holds):
    labels = FileLabeller("cat: " + "".join(str(int(index >= first)) for index in sample_indices(49)))
    spec = wan("cat appears at 2s", 49)
    for samples in (0, 21):
        clip = sample(footage_of(video([0] * 49), 16), spec, samples)
        assert check(clip, spec, labels).satisfied == holds


@pytest.mark.parametrize(("length", "fps"), [(161, 32), (162, 32), (324, 64)])
def test_an_interpolated_clip_is_judged_at_the_steered_moments(length, fps):
    spec = wan("cat appears at 2s")
    footage = footage_of(video(between(29 * fps // 16, length=length)), fps)
    report = check(sample(footage, spec), spec, rule())
    assert (report.satisfied, report.warnings, report.grid.frames) == (True, (), 21)


@pytest.mark.parametrize("length", [50, 80, 157])
def test_a_cut_or_joined_clip_keeps_the_models_stride(length):
    report = checked(wan("cat appears at 2s"), between(30, length=length))
    assert (report.satisfied, report.steered[:3], report.steered[-1]) == (True, (0, 4, 8), length - 1)


def test_few_samples_cost_few_questions_when_the_clip_holds():
    asked, spec = [], wan("cat appears at 20s", 801)
    clip = sample(footage_of(video(between(320, length=801)), 16), spec, 8)
    assert check(clip, spec, rule(asked)).satisfied
    assert sum(asked) <= 8 + 5


def test_single_cells_are_asked_once_and_count_towards_the_report():
    asked, spec = [], wan("cat appears at 2s")
    seen = Inspection(sample(footage_of(video(between(32)), 16), spec), spec, rule(asked))
    for position in (7, 8, 7):
        seen.ask([position])
    assert (asked, seen.rows()) == ([1, 1], {"cat": {7: False, 8: True}})
    assert judge(seen).satisfied
    assert sum(asked) == 21


@pytest.mark.parametrize(
    ("text", "cat", "timing"),
    [
        ("cat appears at 2s", between(44), "cat appears 0.75 s late"),
        ("cat appears between 2s and 3s", between(16), "cat appears 1.0 s early"),
        ("cat appears at 2s", between(0), "cat appears 2.0 s early"),
        ("no cat before 2.5s", between(16), "cat appears 1.5 s early"),
        ("cat throughout", between(8), "cat appears 0.5 s late"),
        ("cat leaves at 3s", between(0, 56), "cat leaves 0.5 s late"),
        ("cat sometime between 3s and 4s", between(16, 32), "cat leaves 1.25 s early"),
        ("cat only 1-2s", between(24, 44), "cat appears 0.5 s late; cat leaves 0.5 s late"),
        ("cat only 1-2s", between(16, 44), "cat leaves 0.5 s late"),
        ("cat appears at 2s", between(99), ""),
        ("no cat throughout", between(76), ""),
    ],
)
def test_the_report_says_how_early_or_late(text, cat, timing):
    report = checked(wan(text), cat)
    assert (report.satisfied, report.to_dict()["lines"][0]["timing"]) == (False, timing)
    assert timing in report.summary()


@pytest.mark.parametrize(("tolerance", "holds"), [(0, False), (0.4, False), (0.5, True), (2, True)])
def test_a_tolerance_forgives_that_much_and_still_says_how_late(tolerance, holds):
    report = checked(wan("cat appears at 2s\nno dog throughout"), between(40), tolerance=tolerance)
    assert report.satisfied == report.lines[0].holds == (report.score > 0.5) == holds
    assert set(report.verdicts.values()) == {holds}
    assert bool(report.failing_frames) != holds
    assert "cat appears 0.5 s late" in report.summary()


@pytest.mark.parametrize(
    ("text", "cat"),
    [
        ("no cat throughout", between(40, 44)),
        ("cat twice", between(16, 64)),
        ("cat sometime", between(99)),
        ("cat appears", between(0)),
    ],
)
def test_a_tolerance_neither_hides_a_visit_nor_invents_one(text, cat):
    report = checked(wan(text), cat, tolerance=3)
    assert not (report.satisfied or report.lines[0].holds)


@pytest.mark.parametrize("tolerance", [-1, float("nan"), float("inf")])
def test_a_tolerance_is_a_number_of_seconds(tolerance):
    with pytest.raises(TSGError, match="from 0 up"):
        checked(wan("cat sometime"), between(0), tolerance=tolerance)


def test_failing_frames_are_given_in_the_clip_in_seconds_and_among_the_samples():
    report = checked(wan("no cat before 2s", 49), between(22, length=49), samples=21)
    (line,) = report.lines
    assert (line.failing_frames, line.failing_seconds, line.failing) == ((24, 28), (1.5, 1.75), (10, 12))
    data = json.loads(json.dumps(report.to_dict()))
    assert (data["blamed"], data["windows"][0]["last"]) == ({"cat": [10, 12]}, 12)
    assert report.grid.clock.time(1) == Fraction(1, 4)
