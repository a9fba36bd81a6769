"""Brief checks, and the search that uses them."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tsg_core import Spec
from tsg_core.checker.labels import Labels, Trace
from tsg_core.checker.report import Answer
from tsg_core.checker.retry import Judge, Search, attempts_to_dict
from tsg_core.checker.verdict import TREATMENTS
from tsg_core.checker.video_qa.questions import Question
from tsg_core.cli import main
from tsg_core.models import TimedSpec

SPECS = [
    "cat appears at 1.5s",
    "dog throughout\ncat leaves between 1s and 2s",
    "cat then dog",
    "cat sometime between 1s and 2s\nno dog before 1s",
    "G[2/3, 1] cat | G[2/3, 1] dog",
    "!cat U[0, 1] dog",
    "G (cat -> F[0s, 0.5s] dog)",
]


@dataclass
class Levels:
    """Reads cat from red and dog from green: 0 is absent, 1 present and 2 unclear."""

    calls: int = 0
    name = identity = "levels"
    joint = False

    def label(self, clip, subjects, progress=None):
        self.calls += len(clip.frames)
        pixels = [frame.getpixel((0, 0)) for frame in clip.frames]
        rows = {
            name: [(False, True, None)[pixel[at]] for pixel in pixels]
            for at, name in enumerate(("cat", "dog"))
        }
        return Labels({subject.name: Trace(tuple(rows[subject.name])) for subject in subjects})


def video(cat, dog="0" * 13):
    """49 frames from a digit for each of the 13 latent frames."""
    latent = np.array([[int(a), int(b), 0] for a, b in zip(cat, dog, strict=True)], np.uint8)
    return latent[(np.arange(49) + 3) // 4, None, None]


def entering(frame):
    return video("0" * frame + "1" * (13 - frame))


def judge(text=SPECS[0], **options):
    return Judge(TimedSpec(Spec.parse(text), 49, 16), Levels(), **options)


rows = st.lists(st.tuples(st.sampled_from("00112"), st.integers(1, 7)), min_size=13, max_size=13).map(
    lambda runs: "".join(label * count for label, count in runs)[:13]
)


@settings(max_examples=100, deadline=None, phases=[Phase.generate])
@given(
    st.sampled_from(SPECS),
    rows,
    rows,
    st.sampled_from(TREATMENTS),
    st.sampled_from([0, 0, 0.25, 0.6]),
    st.sampled_from([0, 5, 21]),
)
def test_a_brief_check_has_the_full_checks_verdict(text, cat, dog, unclear, tolerance, samples):
    checker, clip = judge(text, unclear=unclear, tolerance=tolerance, samples=samples), video(cat, dog)
    brief, full = checker(clip, brief=True), checker(clip)
    assert brief.satisfied == full.satisfied == (brief.score > 0.5)
    assert brief.to_dict().keys() == full.to_dict().keys()
    assert (brief.finish() if brief.finish else brief).judged == full.judged


@pytest.mark.parametrize(("frame", "words"), [(2, "cat is seen at"), (10, "cat is not seen at")])
def test_a_failure_takes_few_frames_and_says_which(frame, words):
    checker = judge()
    report = checker(entering(frame), brief=True)
    assert checker.labeller.calls <= 4 and words in report.summary()


def searched(frames, previews=None, **options):
    """Seed n makes a cat that enters at frames[n]."""
    search, finished = Search(judge(**options), len(frames)), []

    def make(seed, look):
        if previews and look:
            look(entering(previews[seed]))
        finished.append(seed)
        return entering(frames[seed])

    while not search.done:
        search.attempt(search.seeds, make)
    return search.result(), attempts_to_dict(search.attempts)["attempts"], finished


def test_with_no_success_every_check_is_finished_and_the_nearest_miss_kept():
    kept, attempts, _ = searched([12, 8, 1])
    assert kept.seed == 1 and all(attempt["complete"] for attempt in attempts)
    assert kept.report.to_dict() == judge()(entering(8)).to_dict()


def test_a_good_preview_does_not_pass_a_bad_clip():
    kept, attempts, finished = searched([1, 6, 6, 6], previews=[6, 1, 6, 6])
    assert (kept.seed, finished, [attempt["dropped"] for attempt in attempts]) == (
        2,
        [0, 2],
        [False, True, False],
    )


def test_the_last_seed_is_finished_only_if_there_is_no_clip_yet():
    assert searched([1, 1, 2], previews=[1, 1, 1])[2] == [2]
    assert searched([1, 1, 2], previews=[6, 1, 1])[2] == [0]


def test_questions_are_asked_only_of_finished_clips_that_get_that_far(monkeypatch):
    asked = []

    def answers(labeller, clip, questions, injection):
        asked.extend(clip.length for _ in questions)
        return [Answer(question.text, True, len(asked) > 1) for question in questions], ()

    monkeypatch.setattr("tsg_core.checker.check._answers", answers)
    kept, _, _ = searched([1, 6, 6], previews=[6, 6, 6], questions=[Question("Is it raining?")])
    assert (kept.seed, kept.report.satisfied, asked) == (2, True, [49, 49])


def test_a_labeller_that_costs_nothing_is_asked_everything():
    checker = judge()
    checker.labeller.identity = None
    assert checker(entering(1), brief=True).finish is None


def test_the_benchmark_counts_passes_and_calls_on_all_templates(capsys):
    assert main(["bench", "retry", "--clips", "2", "--budget", "2", "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert len(data["templates"]) == 11 and data["satisfied"] >= data["first"]
    assert data["passes"] == pytest.approx(46 * data["attempts"]) and data["pass_ratio"] < 0.95
    assert data["same_verdicts"] == 1 and data["brief_calls"] <= data["full_calls"] / 3
