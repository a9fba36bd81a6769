"""The runner on tiny random checkpoints of the paper's models, with tiny judges of the real classes."""

import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import pytest
import torch
from support.bench_runs import bench, overall, records, results
from support.checkpoints import tiny_preset
from support.vlms import save_tiny_vlm

from tsg_bench.reports import report
from tsg_bench.runs.noise import load_noise, save_noise
from tsg_bench.runs.quality import Musiq
from tsg_core.checker import detector
from tsg_core.media.write import write_video
from tsg_core.pipelines.generation import Noise
from tsg_core.pipelines.presets import PRESETS

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr(report, "plot", lambda scores, metric: None)


@pytest.fixture(scope="module")
def vlm(tmp_path_factory):
    return save_tiny_vlm(tmp_path_factory.mktemp("vlm"), "smolvlm")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")

    def flags(name, length=9):
        p = tiny_preset(name, folder / name)
        size = ("--width", p.width, "--height", p.height, "--length", length, "--steps", 3)
        return "--model", name, "--checkpoint", p.checkpoint, *size, "--dtype", p.dtype, "--device", "cpu"

    return flags


@pytest.fixture
def own(tmp_path, vlm):
    (tmp_path / "own.csv").write_text("prompt,spec\na cat and a dog,F cat & G dog\n", encoding="utf-8")
    judge = ("--vlm", vlm, "--protocol", "probabilities")
    return "--cases", tmp_path / "own.csv", *judge, "--out", tmp_path / "run"


@pytest.mark.parametrize("name", PRESETS)
def test_each_of_the_five_models_makes_a_judged_pair(name, model, own, tmp_path):
    status, data = bench("run", *model(name), *own, "--no-quality")
    cfg, tsg = (record["made"] for record in records(tmp_path / "run").values())
    assert (status, data["runs"][0]["done"], data["runs"][0]["benchmark"]) == (0, 2, "own")
    assert cfg["noise"] == tsg["noise"] and not cfg["steering"] and "steered" in tsg["steering"]
    assert all(row["seconds"] > 0 and row["peak_gib"] is None for row in data["costs"])


def test_after_a_failure_the_pipeline_is_offloaded_and_the_retry_gives_the_same_clip(model, own, tmp_path):
    from diffusers import AutoencoderKLWan, WanPipeline

    events, decode = [], AutoencoderKLWan.decode

    def decode_at_the_third_try(*arguments, **options):
        events.append("decode")
        if events.count("decode") < 3:
            raise torch.OutOfMemoryError
        return decode(*arguments, **options)

    run = ("run", *model("wan2.1-1.3b"), *own, "--no-quality")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AutoencoderKLWan, "decode", decode_at_the_third_try)
        patch.setattr(WanPipeline, "maybe_free_model_hooks", lambda self: events.append("offload"))
        assert bench(*run)[1]["runs"][0]["failed_attempts"] == 2
    assert events == ["decode", "offload"] * 4
    bench(*run, "--out", tmp_path / "calm")
    assert results(tmp_path / "run") == results(tmp_path / "calm")


def test_the_stochastic_sampler_replays_the_saved_generator_state(model, own, tmp_path):
    run, case = tmp_path / "run", tmp_path / "run/cases/case-001"

    def again():
        for file in case.glob("*.json"):
            file.unlink()
        bench("run", *model("cogvideox-5b"), *own, "--no-quality")
        return [video for _, video, _ in results(run).values()]

    first = again()
    assert again() == first
    noise = load_noise(case / "noise.safetensors")
    save_noise(case / "noise.safetensors", Noise(noise.latents, torch.Generator().manual_seed(1).get_state()))
    assert all(new != old for new, old in zip(again(), first, strict=True))


def test_a_built_in_case_and_a_change_of_judge(model, vlm, tmp_path, monkeypatch):
    from tsg_core.checker.transformers_vlm import TransformersVLM

    monkeypatch.setattr(TransformersVLM, "generate", lambda *_, **__: "I would rather not say.")
    run = ("run", *model("cogvideox-2b", 25), "--limit", 1, "--vlm", vlm, "--no-quality", "--out", tmp_path)
    status, data = bench(*run)
    assert (status, data["runs"][0]["failed"]) == (1, 2) and "no valid reply" in data["clips"][0]["error"]
    status, data = bench(*run, "--protocol", "probabilities")
    assert (status, data["made"], data["judged"], data["clips"][0]["seed"]) == (0, 0, 2, 5181)
    assert "model-written" in data["runs"][0]["credit"]


def test_a_clip_too_short_for_a_spec_is_refused_before_any_model_loads(tmp_path):
    status, data = bench("run", "--model", "wan2.1-1.3b", "--length", 9, "--out", tmp_path)
    assert status == 2 and "Case 2st-181, on 3 frames" in data["error"]


def test_tempocontrol_is_scored_by_frame_and_names_its_detector(model, tmp_path, monkeypatch):
    horses = SimpleNamespace(name="horse finder", threshold=0.5, classes=["horse", "cat"])
    horses.confidences = lambda image: {"horse": 0.9, "cat": 0.2}
    monkeypatch.setattr(detector, "load_detector", lambda *_: detector.DetectorLabeller(horses))
    (tmp_path / "two.csv").write_text(
        "prompt,original_prompt,Object 1,Object 2,temp_object,static_object,control_signal1\n"
        "a pony and then a cat,a horse and a cat,pony,cat,cat,pony,0 0 0 1 1 1 1 1 1\n",
        encoding="utf-8",
    )
    run = ("run", *model("wan2.1-1.3b"), "--cases", tmp_path / "two.csv", "--out", tmp_path / "run")
    assert "--vlm does not apply" in bench(*run, "--vlm", "any")[1]["error"]
    _, data = bench(*run, "--no-quality")
    assert overall(data, arm="tsg", metric="accuracy")["value"] == 0
    assert overall(data, arm="tsg", metric="accuracy_original")["value"] == pytest.approx(3 / 9)
    page = (tmp_path / "run/index.html").read_text(encoding="utf-8")
    assert "judged by horse finder (detector, threshold 0.5)" in page and "no class &#34;pony&#34;" in page


def install_pyiqa(monkeypatch, create_metric):
    module = SimpleNamespace(create_metric=create_metric, __spec__=ModuleSpec("pyiqa", None))
    monkeypatch.setitem(sys.modules, "pyiqa", module)


def test_quality_is_optional_and_can_be_added_later(model, own, monkeypatch, capsys):
    def offline(name, device):
        raise OSError("no connection")

    install_pyiqa(monkeypatch, offline)
    status, data = bench("run", *model("wan2.1-1.3b"), *own)
    assert (status, data["costs"][0]["musiq"]) == (0, None) and "no connection" in capsys.readouterr().err
    install_pyiqa(monkeypatch, lambda name, device: lambda image: torch.tensor([[61.0]]))
    _, data = bench("run", *model("wan2.1-1.3b"), *own)
    assert (data["made"], data["costs"][0]["musiq"]) == (0, 61)


def test_musiq_sees_the_21_sampled_frames_with_the_longer_side_at_512(tmp_path, monkeypatch):
    seen = []
    install_pyiqa(monkeypatch, lambda name, device: lambda image: seen.append(image.shape) or image.mean())
    write_video(tmp_path / "grey.mp4", torch.full((25, 48, 832, 3), 0.5), 16)
    assert Musiq(torch.device("cpu")).rate(tmp_path / "grey.mp4") == pytest.approx(0.5, abs=0.01)
    assert seen == [(1, 3, 29, 512)] * 21
