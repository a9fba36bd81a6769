"""What planned mode does to the trained models. `tsg bench study` measures the same with more seeds."""

from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from tsg_bench.tiny.sampling import run_arms
from tsg_bench.tiny.study import CASE_SETS, study_arms
from tsg_bench.training.scenes import random_scene
from tsg_bench.training.sentences import sentence_caption
from tsg_core.errors import TSGError
from tsg_core.testbed import t5
from tsg_core.testbed.cases import SENTENCES, Case
from tsg_core.testbed.checkpoint import load_checkpoint
from tsg_core.testbed.sampling import TinyModel

CASES = CASE_SETS["all"]


def satisfied(model, methods, cases, count, **sampling):
    outcomes = run_arms(TinyModel(model), study_arms(methods), cases, 1, count, **sampling)
    return [outcomes[method].summary()["satisfied"] for method in methods]


def test_planned_leads_a_plain_mask_on_a_four_step_student():
    student = Path(__file__).parents[2] / "tsg_bench/students/weights/wan-4step.safetensors"
    planned, mask = satisfied(student, ["planned", "relay-hard"], list(CASES.values()), 3, steps=4)
    assert planned >= max(0.9, mask)


def test_planned_meets_a_nested_until_and_an_either_or_on_cogvideox():
    spec = "red & ((red & !green & !blue) U[0.5s, 1.5s] ((green & !red & !blue) U[0.5s, 1.5s] G blue))"
    cases = [Case("until", "", "a blue, green and red light", spec), CASES["afs"]]
    assert satisfied("cogvideox", ["planned"], cases, 3)[0] >= 5 / 6


@pytest.mark.vlm  # downloads the text encoder
def test_planned_steers_the_model_with_a_real_encoder():
    cfg, planned = satisfied("wan-t5", ["cfg", "planned"], [CASES["hwo"], CASES["app"]], 4)
    assert planned >= cfg + 0.6


def test_the_t5_model_opens_without_its_encoder_and_names_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(t5, "_load", None)
    checkpoint = load_checkpoint("wan-t5")
    assert (checkpoint.encoder, checkpoint.config["text_dim"]) == (t5.NAME, t5.WIDTH)
    replace(checkpoint, encoder="a-stranger/model").save(tmp_path / "other.safetensors")
    with pytest.raises(TSGError, match="not a testbed model"):
        load_checkpoint(tmp_path / "other.safetensors")


def test_a_version_2_file_still_opens():
    model = TinyModel(Path(__file__).parents[1] / "fixtures/v2/testbed_t5.safetensors")
    assert (model.checkpoint.encoder, model.pipe.transformer.config.text_dim) == (t5.NAME, t5.WIDTH)


def test_sentence_captions_name_every_colour_of_their_scene():
    rng = Random(0)
    for scene in (random_scene(rng, sentence_caption) for _ in range(200)):
        assert not scene.caption or all(c in scene.caption for c in frozenset().union(*scene.states))
    assert SENTENCES.keys() == CASES.keys()
