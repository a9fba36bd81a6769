"""Profile files, betas and lists of questions. Nothing here runs a model."""

import json
from pathlib import Path

import pytest

from tsg_core.checker.video_qa.injection import Injection
from tsg_core.checker.video_qa.plot import draw_profile
from tsg_core.checker.video_qa.profile import Profile
from tsg_core.checker.video_qa.questions import Question, parse_questions
from tsg_core.errors import TSGError
from tsg_core.media.sheet import UNCLEAR

FROZEN = Path(__file__).parents[1] / "fixtures" / "v1" / "profile.json"
PROFILE = Profile("模型/tiny", "abc", (0.1, 0.4, 0.2), "Backwards?", ("a", "b"))


def test_a_version_1_profile_opens():
    profile = Profile.read(FROZEN)
    assert profile.model == "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    assert (len(profile.divergence), len(profile.clips)) == (32, 5)
    assert profile.source == json.loads(FROZEN.read_bytes())["source"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_survives_saving_and_an_editor(tmp_path, encoding):
    path = tmp_path / "p.json"
    PROFILE.save(path)
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert Profile.read(path) == PROFILE


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"version": 2}, "version 2.*Update"),
        ({"format": "other"}, "lacks"),
        ({"divergence": []}, "with a peak"),
        ({"divergence": [0, 0]}, "with a peak"),
        ({"divergence": [float("nan"), 1]}, "numbers"),
        ({"divergence": [-1, 1]}, "numbers"),
        ({"divergence": ["0,1", 1]}, "numbers"),
        ({"fingerprint": None}, "missing"),
        ({"clips": 3}, "not text"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, change, error):
    (tmp_path / "p.json").write_text(json.dumps(PROFILE.to_dict() | change), "utf-8")
    with pytest.raises(TSGError, match=error):
        Profile.read(tmp_path / "p.json")


@pytest.mark.parametrize("text", [None, "", "[1]", '{"format": "tsg-pro'])
def test_with_no_profile_the_error_says_how_to_make_one(tmp_path, text):
    if text is not None:
        (tmp_path / "p.json").write_text(text, "utf-8")
    with pytest.raises(TSGError, match="tsg profile CLIPS_FOLDER"):
        Profile.read(tmp_path / "p.json")


@pytest.mark.parametrize(
    ("model", "beta"),
    [
        ("Qwen/Qwen2.5-VL-7B-Instruct", 0.7),
        ("models--Qwen--Qwen3-VL-8B-Instruct", 0.4),
        ("OpenGVLab/InternVL2_5-8B-MPO-hf", 0.7),
        ("allenai/Molmo2-O-7B", 0.3),
        ("google/gemma-4-12b-it", 0.3),
        ("Qwen/Qwen2.5-VL-72B-Instruct", None),
    ],
)
def test_each_named_model_gets_its_beta(model, beta):
    injection = Injection.of(Profile(model, "", (0.2, 0.1)))
    assert injection.beta == (beta or 0.3)
    assert ("No beta has been published" in injection.summary()) == (beta is None)


def test_settings_that_would_do_nothing_are_refused():
    assert Injection.of(PROFILE, 0.5).gains == (0.125, 0.5, 0.25)
    assert Injection.choose(None, 0, "first") is None
    for beta in (-0.1, 11, float("nan")):
        with pytest.raises(TSGError, match="beta must be"):
            Injection.of(PROFILE, beta)
    with pytest.raises(TSGError, match="nowhere to inject"):
        Injection.of(Profile("m", "", (0.1, 0.2)))
    with pytest.raises(TSGError, match=r"needs the model's profile.*tsg profile"):
        Injection.choose(None, 0.5, "first")


def test_the_plot_marks_the_peak():
    plot = draw_profile(PROFILE)
    red, green, blue = plot.getpixel((635, 130))
    assert f"#{red:02x}{green:02x}{blue:02x}" == UNCLEAR
    assert plot.getpixel((990, 130)) == plot.getpixel((0, 0))


def test_questions_are_read_as_people_type_them():
    text = "\ufeffDoes it open? yes\r\n\n# note\n  Is there no cat?  -> NO.\nIs the answer no?\n门开了吗？no"
    assert parse_questions(text) == [
        Question("Does it open?", True),
        Question("Is there no cat?", False),
        Question("Is the answer no?", True),
        Question("门开了吗？", False),
    ]


@pytest.mark.parametrize("line", ["Does it open no", "Does it open? maybe", "?", "a" * 2000 + "?"])
def test_a_question_with_no_clear_answer_is_refused(line):
    with pytest.raises(TSGError, match="Question 2"):
        parse_questions(f"Fine?\n{line}")
