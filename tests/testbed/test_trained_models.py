"""What steering does to the trained models. The benchmarks measure the same with more seeds."""

import json
import subprocess
import sys

import pytest
import torch
from PIL import Image

from tsg_bench.baselines import fixed_schedule
from tsg_bench.tiny.comparison import FIVE_CASES
from tsg_bench.tiny.sampling import case_noise, run_arms
from tsg_bench.tiny.study import study_arms, study_pairs
from tsg_bench.trials import Outcomes, compare_methods
from tsg_core.cli import main
from tsg_core.media.read import read_clip
from tsg_core.steering.settings import Settings
from tsg_core.testbed.cases import CASES
from tsg_core.testbed.pixels import label_frames
from tsg_core.testbed.sampling import TinyModel, noise

pytestmark = pytest.mark.slow


def run_json(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def measured(model, methods, cases, count):
    outcomes = run_arms(model, study_arms(methods), cases, 0, count)
    return {method: outcomes[method].summary() for method in methods}


def test_tsg_meets_the_five_templates_and_the_negated_gradient_does_not(capsys):
    result = run_json(capsys, "bench", "testbed", "--seed", 1, "--clips", 10)
    cfg, tsg = result["cfg"], result["tsg"]
    assert tsg["satisfied"] >= max(0.7, cfg["satisfied"] + 0.55)
    assert tsg["clean"] >= 0.8
    for case in FIVE_CASES:
        assert tsg["templates"][case.id]["satisfied"] >= cfg["templates"][case.id]["satisfied"] + 0.2
    assert result["negated"]["satisfied"] <= cfg["satisfied"]
    assert set(result["endings"]) == {"red", "green"}
    assert min(result["endings"].values()) > 0


@pytest.mark.parametrize("scheduler", ["ddim", "dpm"])
def test_cogvideox_gains_30_points(scheduler):
    result = measured(TinyModel("cogvideox", scheduler=scheduler), ["cfg", "tsg"], FIVE_CASES, 3)
    assert result["tsg"]["satisfied"] >= result["cfg"]["satisfied"] + 0.3


def test_the_preset_lifts_the_weak_templates_on_the_second_model():
    result = measured(TinyModel("wan-b"), ["tsg", "preset"], [CASES[id] for id in ("oe3", "hwo", "trg")], 8)
    assert result["preset"]["both"] >= result["tsg"]["both"] + 0.25


def test_the_study_covers_every_template(capsys):
    methods = ["fixed-tuned", "preset"]
    result = run_json(capsys, "bench", "study", "--clips", 1, "--cases", "templates", "--methods", *methods)
    assert list(result["methods"]) == methods
    for method in result["methods"].values():
        assert len(method["templates"]) == 11
        assert method["both"] <= min(method["satisfied"], method["clean"])
    [pair] = result["comparisons"]
    assert (pair["method"], pair["baseline"], pair["pairs"]) == ("preset", "fixed-tuned", 11)


def test_the_preset_is_compared_with_the_schedule_that_is_most_often_satisfied_and_clean():
    both = {
        "fixed-rho-1": [1, 0, 0],
        "fixed-direct-2": [1, 1, 0],
        "fixed-tuned": [0, 0, 0],
        "preset": [0, 1, 1],
    }
    outcomes = {
        name: Outcomes({"2st": [dict.fromkeys(("satisfied", "clean", "both"), met) for met in verdicts]})
        for name, verdicts in both.items()
    }
    [pair] = compare_methods(outcomes, study_pairs(outcomes))["comparisons"]
    assert (pair["baseline"], pair["wins"], pair["losses"]) == ("fixed-direct-2", 1, 1)


def test_a_fixed_schedule_fills_the_windows_of_the_first_branch():
    bias = fixed_schedule(CASES["afs"].grid, Settings(eta=2))(None)
    assert bias.tolist() == [
        [first] * 4 + [0] * 4 + [last] * 5 for first, last in ((2, -2), (-2, 2), (-2, -2))
    ]


@pytest.mark.parametrize(("name", "scheduler"), [("wan", None), ("cogvideox", "dpm")])
def test_a_clip_does_not_depend_on_its_batch_and_rho_0_is_cfg(name, scheduler):
    model, case = TinyModel(name, scheduler=scheduler), CASES["pst"]

    def sample(seeds, settings):
        return model.sample(case.prompt, noise(seeds), settings and model.steering(case, settings), steps=4)

    torch.testing.assert_close(sample([5, 6], Settings())[1:], sample([6], Settings()), atol=2e-3, rtol=0)
    assert torch.equal(sample([6], Settings(rho=0)), sample([6], None))


def test_runs_and_templates_share_no_noise():
    starts = torch.cat([case_noise(case, seed, 3) for case in FIVE_CASES for seed in (0, 1, -1)])
    assert len(starts.flatten(1).unique(dim=0)) == 45


def test_the_demo_writes_videos_whose_frames_bear_out_its_verdicts(tmp_path, capsys):
    result = run_json(capsys, "demo", "--out", tmp_path / "new folder")
    assert (result["cfg"]["satisfied"], result["tsg"]["satisfied"]) == (False, True)
    for method in ("cfg", "tsg"):
        clip = read_clip(result[method]["video"], samples=13)
        assert (clip.length, clip.seconds, clip.frames[0].size) == (49, 3, (256, 256))
        assert CASES["tst"].grid.holds(label_frames(clip.frames)) == result[method]["satisfied"]
    with Image.open(result["picture"]) as picture:
        assert {(255, 0, 0), (0, 255, 0), (0, 0, 255)} <= {rgb for _, rgb in picture.getcolors(1 << 20)}


def test_the_demo_takes_a_spec_file(tmp_path, capsys):
    (tmp_path / "mine.tsg").write_text("cyan throughout\r\nblue then red\r\n", encoding="utf-16")
    result = run_json(capsys, "demo", "--out", tmp_path, "--spec", tmp_path / "mine.tsg")
    assert result["prompt"] == "a blue and red light, a cyan box"
    assert result["tsg"]["satisfied"]


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("dog throughout", [], "cannot draw 'dog'"),
        ("G red & F !red", [], "line 1"),
        ("red then green", ["--prompt", "a red light"], "green"),
        ("red then green", ["--scheduler", "dpm"], "euler"),
        ("red then green", ["--device", "abacus"], "abacus"),
    ],
)
def test_the_demo_refuses_bad_input_and_writes_nothing(tmp_path, capsys, spec, options, message):
    (tmp_path / "bad.tsg").write_text(spec, encoding="utf-8")
    assert main(["demo", "--out", str(tmp_path / "out"), "--spec", str(tmp_path / "bad.tsg"), *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("command", "message"), [("testbed --clips 0", "--clips"), ("study --methods best", "fixed-direct-4")]
)
def test_the_benchmarks_refuse_bad_input(capsys, command, message):
    assert main(["bench", *command.split()]) == 2
    assert message in capsys.readouterr().err


def test_weights_words_and_pixel_rule_need_no_diffusers():
    code = (
        "import sys; from tsg_core.testbed import checkpoint, pixels;"
        "checkpoint.load_checkpoint().encode('red'); sys.exit('diffusers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
