"""Cuts, against the shots that a prompt asks for."""

import numpy as np
import pytest
from PIL import Image

from tsg_core import Spec
from tsg_core.checker.check import check
from tsg_core.checker.label_file import FileLabeller
from tsg_core.language.shots import new_shots
from tsg_core.logic.clock import Clock
from tsg_core.media.clip import footage_of

SHOTS = "Shot 1 (0-2s): a\nShot 2 (2-5s): b"
LABELS = FileLabeller(f"a: {'1' * 8:0<21}\nb: {'0' * 8:1<21}")


def pan(seed, speed=1):
    """81 frames of a camera that moves over a picture of its own."""
    coarse = np.random.default_rng(seed).integers(20, 160, (6, 80, 3), np.uint8)
    wide = np.asarray(Image.fromarray(coarse).resize((800, 36), Image.Resampling.BICUBIC))
    return np.stack([wide[:, speed * index :][:, :64] for index in range(81)])


def cut_at(frame, blend=1):
    share = ((np.arange(81) - frame + 1) / blend).clip(0, 1)[:, None, None, None]
    return (pan(0) * (1 - share) + pan(1) * share).astype(np.uint8)


def lit(frames, by):
    frames = frames.copy()
    frames[32:34] = (frames[32:34] * by).clip(0, 255)
    return frames


def checked(frames, prompt=SHOTS):
    return check(footage_of(frames, 16), Spec.parse("", prompt), LABELS)


@pytest.mark.parametrize(
    ("frames", "outcome", "words"),
    [
        (cut_at(32), "satisfied", "The cut is at 2.0 s."),
        (cut_at(36), "satisfied", "The cut is at 2.25 s."),
        (cut_at(31, blend=3), "satisfied", "The cut is at"),
        (cut_at(40), "not satisfied", "The nearest cut is at 2.5 s, 0.5 s late."),
        (cut_at(16), "not satisfied", "The nearest cut is at 1.0 s, 1.0 s early."),
        (pan(0), "not satisfied", "There is no cut to this shot at 2.0 s."),
        (pan(0, speed=8), "not satisfied", "There is no cut"),
        (lit(pan(0), 1.6), "not satisfied", "There is no cut"),
        (lit(pan(0), 100.0), "not satisfied", "There is no cut"),
    ],
)
def test_a_new_shot_needs_a_cut_near_its_start(frames, outcome, words):
    report = checked(frames)
    (cut,) = report.sound_and_cuts
    assert (report.outcome, cut.words[: len(words)], report.warnings) == (outcome, words, ())


def test_a_thing_that_pops_in_is_not_taken_for_a_cut():
    frames = pan(0, speed=0)
    frames[32:, 6:30, 10:34] = pan(1, speed=0)[32:, 6:30, 10:34] + 90
    assert checked(frames).outcome == "cannot tell"


def test_two_shots_may_share_a_plain_backdrop():
    frames = np.zeros((81, 36, 64, 3), np.uint8)
    frames[:32, 10:26, 20:44, 0] = frames[32:, 10:26, 20:44, 1] = 255
    assert checked(frames).satisfied


def test_a_cut_that_nobody_asked_for_is_reported():
    report = checked(cut_at(56), "0-2s: a\n2-5s: b")
    assert (report.satisfied, report.cuts) == (True, (3.5,))
    assert report.warnings == ("The clip cuts at 3.5 s, where no new shot was asked for.",)
    assert checked(cut_at(32), "0-2s: a\n2-5s: b").warnings
    for text, warns in (("a throughout", True), ("a then b", False)):
        labels = LABELS if "b" in text else FileLabeller("a: " + "1" * 21)
        assert bool(check(footage_of(cut_at(32), 16), Spec.parse(text), labels).warnings) == warns


@pytest.mark.parametrize(
    ("prompt", "needed"),
    [
        ("[Shot 1] a [Shot 2] At 00:02.000, b", True),
        ("[0-2s] Shot 1: a\n[2-5s] Shot 2: b", True),
        ("镜头1（0-2秒）：猫\n镜头2（2-5秒）：狗", True),
        ("0-2s: a\n2-5s: the camera cuts to b", True),
        ("Shot 1 (0-2s): a\nShot 2 (2-5s): a man in faded jeans wipes a counter in continuous rain", True),
        ("0-2s: a\n2-5s: he cuts the bread", False),
        ("0-2s: a\n2-5s: no hard cut, only a pan to b", False),
        ("Scene 1 (0-2s): a\nScene 2 (2-5s): b", False),
        ("Shot 1 (0-2s): a\nShot 2 (2-5s): a slow dissolve to b", False),
        ("One continuous shot.\nShot 1 (0-2s): a\nShot 2 (2-5s): b", False),
    ],
)
def test_which_beats_ask_for_a_cut(prompt, needed):
    assert any(shot.needs_cut for shot in new_shots(Spec.parse("", prompt), Clock.of(21, 5))) == needed


def test_shots_with_no_times_need_their_cuts_anywhere():
    assert checked(cut_at(60), "Shot 1: a\nShot 2: b").satisfied
    assert not checked(pan(0), "Shot 1: a\nShot 2: b").satisfied
