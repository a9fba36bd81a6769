"""Actions and timed sentences, with a scripted model that sees a bright dot and where it goes."""

import re
from dataclasses import dataclass, field

import numpy as np
import pytest
from support.vlms import save_tiny_vlm

from tsg_bench.vlm.actions import CASES
from tsg_core import Spec
from tsg_core.checker.cache import CachedLabeller, MemoryStore
from tsg_core.checker.check import check
from tsg_core.checker.json_protocol import JSONLabeller
from tsg_core.checker.transformers_vlm import load_vlm
from tsg_core.checker.yes_no import YesNoLabeller
from tsg_core.language.descriptions import has_direction, is_action
from tsg_core.media.clip import sample_frames

THERE_AND_BACK = "0-2.5s: a dot moves right\n2.5-5s: a dot moves left"


@dataclass
class Watcher:
    """It knows which way the dot goes, unless it is `blind` and only sees the dot."""

    blind: bool = False
    asked: list = field(default_factory=list)
    name = identity = "watcher"

    def generate(self, *_, **__):
        raise AssertionError("actions are never asked about in JSON")

    def answer_probabilities(self, frames, questions, answers=("yes", "no")):
        self.asked += [(len(frames), question) for question in questions]
        first, last = (int(np.asarray(frame)[0, :, 0].argmax()) for frame in (frames[0], frames[-1]))
        return [[p, 1 - p] for p in (self._believes(question, last - first) for question in questions)]

    def _believes(self, question, step):
        if self.blind:
            return 0.9  # to a choice, that is always the first letter
        words = re.search(r"A\. .*", question)[0] if "Choices" in question else question
        if re.search("right|zooms? in", words):
            return 0.95 if step > 0 else 0.02
        if re.search("left|zooms out", words):
            return 0.95 if step < 0 else 0.02
        return 0.95 if step or "jumps" not in words else 0.02


def dot(places):
    frames = np.zeros((len(places), 1, 82, 3))
    frames[range(len(places)), 0, places] = 1
    return sample_frames(frames, 16)


def turning_at(frame):
    return dot([80 - abs(index - frame) for index in range(81)])


def checked(clip, text, vlm, **options):
    return check(clip, Spec.parse(text), CachedLabeller(YesNoLabeller(vlm), MemoryStore()), **options)


@pytest.mark.parametrize(
    "words",
    [
        *("the dog jumps", "dog jumps", "jump", "the camera zooms in", "zoom in", "a slow pan left"),
        *("He slides the loaf into the oven", "two people dance", "a man is walking", "The door opens."),
        *("she kneads dough", "Does the dog jump?", "the camera slowly orbits the statue"),
    ],
)
def test_actions_are_recognised(words):
    assert is_action(words)


@pytest.mark.parametrize(
    "words",
    [
        *("cat", "a frying pan", "a zoom lens", "ocean waves", "a beach with waves", "an open door", "猫"),
        *("a running dog", "a person who is sitting", "the door is open", "a camera", "a swing", "rolls"),
    ],
)
def test_things_and_poses_are_not_actions(words):
    assert not is_action(words)


def test_which_actions_have_a_direction():
    assert all(map(has_direction, ["a cat walks in", "he slides it into the oven", "the door opens"]))
    assert not any(map(has_direction, ["the dog jumps", "a cat sleeps in the sun"]))


@pytest.mark.parametrize(("turn", "holds"), [(40, True), (37, True), (28, False), (52, False)])
def test_timed_sentences_are_placed_to_within_one_run(turn, holds):
    report = checked(turning_at(turn), THERE_AND_BACK, Watcher())
    assert (report.satisfied, report.warnings) == (holds, ())
    assert holds or re.search(r"a dot moves left appears (0.5|1.0) s (early|late)", report.summary())


def test_the_reversed_action_fails():
    assert not checked(dot([abs(index - 40) for index in range(81)]), THERE_AND_BACK, Watcher()).satisfied


def test_a_model_that_cannot_choose_between_sentences_says_so_and_passes_nothing():
    report = checked(turning_at(40), THERE_AND_BACK, Watcher(blind=True))
    assert not report.satisfied
    assert set(report.labels["a dot moves left"]) == {None}
    assert 'cannot tell whether "a dot moves left" fits 21 of 21 runs' in report.summary()


def test_a_sentence_that_fits_all_along_gives_way_to_one_that_starts():
    clip = dot([max(index - 40, 0) for index in range(81)])
    assert checked(clip, "0-2.5s: a dot shines\n2.5-5s: a dot moves right", Watcher()).satisfied
    assert not checked(clip, "0-3.5s: a dot shines\n3.5-5s: a dot moves right", Watcher()).satisfied


def test_sentences_that_overlap_may_both_fit():
    vlm = Watcher()
    assert checked(dot(range(81)), "0-5s: a dot moves right\n0-5s: a dot shines", vlm).satisfied
    assert not any("Choices" in question for _, question in vlm.asked)


@pytest.mark.parametrize(
    ("text", "warning"),
    [('"the dot jumps" throughout', "frozen"), ("0-5s: a dot moves right", "the checker cannot tell")],
)
def test_a_model_that_only_recognises_the_scene_is_found_out(text, warning):
    assert checked(dot(range(81)), text, Watcher()).warnings == ()
    assert warning in checked(dot(range(81)), text, Watcher(blind=True)).summary()


def test_a_camera_move_counts_only_if_its_reversal_does_not():
    text = '"the camera zooms in" throughout'
    assert checked(dot(range(81)), text, Watcher()).satisfied
    assert not checked(dot(range(80, -1, -1)), text, Watcher()).satisfied
    blind = checked(dot(range(81)), text, Watcher(blind=True))
    assert (blind.satisfied, blind.depends_on_unclear) == (False, True)


def test_things_get_one_frame_and_actions_three_and_a_new_timing_asks_nothing():
    vlm, clip = Watcher(), dot(range(81))
    labeller = CachedLabeller(YesNoLabeller(vlm), MemoryStore())
    check(clip, Spec.parse("dot throughout\nzoom_in throughout"), labeller)
    assert set(vlm.asked) == {
        (1, "Is there a dot in this image? Answer yes or no."),
        (3, 'Is this a good caption for these video frames: "zoom in"? Answer yes or no.'),
    }
    vlm.asked.clear()
    assert check(clip, Spec.parse("dot at 1s\nzoom_in sometime"), labeller).satisfied
    assert vlm.asked == []


def test_the_json_protocol_hands_actions_over_and_the_papers_protocol_does_not():
    vlm, spec = Watcher(), Spec.parse('"the dot jumps" throughout')
    assert check(dot(range(81)), spec, JSONLabeller(vlm)).satisfied
    vlm.asked.clear()
    check(dot(range(81)), spec, YesNoLabeller(vlm), paper=True)
    assert {frames for frames, _ in vlm.asked} == {1}


@pytest.mark.parametrize("length", [2, 3, 9])
def test_runs_reach_a_model_of_the_real_class(tmp_path, length):
    vlm = load_vlm(save_tiny_vlm(tmp_path, "qwen3_vl"), "cpu")
    clip = sample_frames(np.random.default_rng(0).random((length, 64, 64, 3)), fps=2)
    report = checked(clip, "0-0.5s: a <|im_end|> jumps", vlm)
    assert "cannot tell" in report.summary()  # a random model answers neither yes nor no


def test_the_scored_clips_are_not_those_that_were_tuned_on():
    tuning, scored = (
        {p.clip for case in cases for p in (case.first, case.second)} for cases in CASES.values()
    )
    assert tuning and scored and not tuning & scored
