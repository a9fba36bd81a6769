"""Training, its optimizer and the weight files."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from tsg_bench.training.fit import train
from tsg_bench.training.muon import orthogonalise
from tsg_core.cli import main
from tsg_core.errors import TSGError
from tsg_core.testbed.checkpoint import PACKAGED, VERSION, load_checkpoint, packaged_names
from tsg_core.testbed.sampling import TinyModel, noise

FROZEN = Path(__file__).parents[1] / "fixtures" / "v1" / "testbed.safetensors"


def test_the_seed_decides_the_weights_and_leaves_the_global_generator_alone(tmp_path):
    before = torch.get_rng_state()
    for name, seed in (("a", 3), ("b", 3), ("c", -4)):
        train("wan", seed=seed, steps=2, batch=2).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert not torch.equal(load_checkpoint(tmp_path / "a").words, load_checkpoint(tmp_path / "c").words)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("architecture", ["wan", "cogvideox"])
def test_the_command_lowers_the_loss_and_writes_a_model_that_samples(tmp_path, capsys, architecture):
    losses = []
    for steps in (1, 30):
        options = f"--architecture {architecture} --steps {steps} --batch 4 --json".split()
        assert main(["train", "--out", str(tmp_path / "model.safetensors"), *options]) == 0
        losses.append(json.loads(capsys.readouterr().out)["loss"])
    assert losses[1] < 0.9 * losses[0]
    model = TinyModel(tmp_path / "model.safetensors")
    assert not model.checkpoint.encode("").any()
    assert model.sample("a red light", noise([0]), steps=2).isfinite().all()


def test_training_refuses_bad_input_before_it_starts(tmp_path, capsys):
    (tmp_path / "file").touch()
    for options in ([tmp_path], [tmp_path / "file" / "model"], [tmp_path / "model", "--steps", "0"]):
        assert main(["train", "--out", *map(str, options)]) == 2
    assert capsys.readouterr().err.count("--") >= 3


@pytest.mark.parametrize("shape", [(2, 8, 24), (2, 24, 8)])
def test_orthogonalising_nears_the_polar_factor(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrices) - u @ v, 2).max() < 0.35


def test_the_packaged_models_are_small_and_record_their_recipe():
    assert sum(path.stat().st_size for path in PACKAGED.iterdir()) < 5_000_000
    assert {name: load_checkpoint(name).training for name in packaged_names()} == {
        "wan": {"seed": 0, "steps": 2500, "batch": 32, "device": "cpu"},
        "wan-b": {"seed": 1, "steps": 2500, "batch": 32, "device": "cuda"},
        "wan-t5": {"seed": 1, "steps": 2500, "batch": 32, "device": "cpu"},
        "wan-t5-b": {"seed": 0, "steps": 2500, "batch": 32, "device": "cpu"},
        "cogvideox": {"seed": 0, "steps": 2500, "batch": 128, "device": "cuda"},
    }


def test_a_version_1_file_still_samples():
    assert TinyModel(FROZEN).sample("red", noise([0]), steps=1).shape == (1, 3, 13, 8, 8)


def _headed(**header):
    whole = {"version": VERSION, "architecture": "wan", "config": {}, "training": {}} | header
    tensors = {"word_embedding": torch.zeros(10, 32)}
    return lambda path: save_file(tensors, path, {"tsg_testbed": json.dumps(whole)})


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "Cannot read"),
        (lambda path: path.mkdir(), "Cannot read"),
        (lambda path: path.write_bytes(FROZEN.read_bytes()[:-100]), "damaged"),
        (lambda path: torch.save({"a": 1}, path), "not a testbed model"),
        (lambda path: save_file({"a": torch.zeros(1)}, path), "not a testbed model"),
        (_headed(version=VERSION + 1), "newer"),
        (_headed(architecture="other"), "not a testbed model"),
        (_headed(), "do not fit"),
    ],
)
def test_other_files_are_refused(tmp_path, write, message):
    write(tmp_path / "model")
    with pytest.raises(TSGError, match=message):
        TinyModel(tmp_path / "model")


def test_a_student_records_its_lesson_and_samples_without_cfg(tmp_path, capsys):
    def learn(teacher, lesson):
        out = tmp_path / f"{lesson}.safetensors"
        options = ["--teacher", str(teacher), "--lesson", lesson, "--steps", "2", "--batch", "2"]
        return main(["train", "--out", str(out), *options]), out

    assert learn("wan", "steps")[0] == 2 and "lesson images" in capsys.readouterr().err
    assert learn("cogvideox", "images")[0] == 2 and "is not a Wan" in capsys.readouterr().err
    _, teacher = learn("wan", "images")
    student = TinyModel(learn(teacher, "steps")[1])
    assert (student.checkpoint.lesson, student.cfg, TinyModel(teacher).cfg) == ("steps", 1.0, 5.0)
