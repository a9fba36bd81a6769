"""Presets, checkpoint folders, replayed noise and `tsg generate`."""

import json
import re
import shutil
from dataclasses import fields, replace
from pathlib import Path

import av
import pytest
import torch
from safetensors.torch import load_file, save_file

from tsg_core.cli import main
from tsg_core.errors import TSGError
from tsg_core.models.checkpoint import open_checkpoint
from tsg_core.pipelines.generation import Generator
from tsg_core.pipelines.presets import PRESETS
from tsg_core.steering.presets import STEERING_PRESETS
from tsg_core.steering.settings import Settings

PROMPT = "a dog runs and a zebra sits"
SPEC = "dog throughout\nzebra appears between 0.4 and 0.8"
WEIGHTS = "diffusion_pytorch_model.safetensors"


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_every_value_of_a_preset_has_a_source_and_the_papers_duration(preset):
    defaults = {field.name: field.default for field in fields(preset)}
    given = {name for name, default in defaults.items() if getattr(preset, name) != default}
    assert set(preset.sources) == given - {"name", "family", "size_multiple", "sources"}
    assert preset.seconds == (5 if preset.family == "wan" else 6)


def test_double_strength_doubles_both_experts():
    doubled = PRESETS["wan2.2-a14b"].with_cfg_factor(2)
    assert (doubled.cfg, doubled.cfg_low_noise) == (8, 6)


@pytest.mark.parametrize("name", PRESETS)
def test_saved_noise_replays_the_stock_pipelines_seed(tiny, stock, name):
    generator = Generator.load(replace(tiny(name), length=17, negative="grass"), "cpu")
    noise = generator.noise(1)
    expected = stock(name)[1](negative_prompt="grass", output_type="pt")[0].permute(0, 2, 3, 1)
    guided = generator.generate(PROMPT, noise, SPEC)
    assert torch.equal(generator.generate(PROMPT, noise).frames, (expected * 255).round().byte())
    assert not torch.equal(guided.frames, (expected * 255).round().byte())
    assert "zebra" in guided.summary


@pytest.mark.parametrize("name", ["wan2.1-1.3b", "cogvideox-2b", "cogvideox-5b"])
def test_the_papers_dtypes_run_with_a_float32_vae(tiny, name):
    generator = Generator.load(replace(tiny(name), length=9, steps=2, dtype=PRESETS[name].dtype), "cpu")
    assert generator.pipe.transformer.proj_out.weight.dtype == getattr(torch, PRESETS[name].dtype)
    assert generator.pipe.vae.dtype == torch.float32
    clip = generator.generate(PROMPT, generator.noise(0), SPEC, Settings(mode="direct"))
    assert clip.frames.shape == (9, 32, 32, 3)


def test_an_overflow_stops_the_run_at_its_step(tiny):
    generator, calls = Generator.load(replace(tiny("cogvideox-2b"), length=17, dtype="float16"), "cpu"), []
    generator.pipe.transformer.proj_out.register_forward_hook(lambda *args: calls.append(1) or args[2] * 1e9)
    with pytest.raises(TSGError, match=r"overflowed in float16.*bfloat16"):
        generator.generate(PROMPT, generator.noise(1))
    assert len(calls) == 1


def test_noise_of_another_size_is_refused(tiny):
    generator = Generator.load(tiny("cogvideox-2b"), "cpu")
    with pytest.raises(TSGError, match="drawn for"):
        generator.generate(PROMPT, generator.noise(0), preset=replace(generator.preset, length=9))


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | changes), encoding="utf-8")


def drop_tensor(path):
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    del weights["proj_out.weight"]
    save_file(weights, path)


@pytest.mark.parametrize(
    ("path", "damage", "message"),
    [
        ("model_index.json", Path.unlink, "has no model_index.json"),
        ("model_index.json", cut, "not valid JSON"),
        ("model_index.json", lambda p: p.write_bytes(b"[]"), "JSON object"),
        ("model_index.json", lambda p: edit(p, _class_name="FluxPipeline"), "holds a FluxPipeline"),
        ("vae", shutil.rmtree, "incomplete.*vae"),
        ("vae/config.json", lambda p: edit(p, _class_name="AutoencoderKL"), "holds a AutoencoderKL,"),
        ("scheduler", shutil.rmtree, "incomplete.*scheduler"),
        ("tokenizer/spiece.model", Path.unlink, "no vocabulary"),
        ("tokenizer/spiece.model", lambda p: p.write_bytes(b"version https"), "tokenizer"),
        (
            "text_encoder/model-00002-of-00002.safetensors",
            Path.unlink,
            "00002-of-00002.safetensors is missing",
        ),
        (
            "text_encoder/model.safetensors.index.json",
            lambda p: edit(p, weight_map={"a": "../x.safetensors"}),
            "own folder",
        ),
        (f"transformer/{WEIGHTS}", cut, "cut short"),
        (f"transformer/{WEIGHTS}", lambda p: p.write_bytes(b"version https://git-lfs"), "Git LFS pointer"),
        (f"transformer/{WEIGHTS}", lambda p: p.rename(p.with_suffix(".bin")), "Only safetensors"),
        (f"transformer/{WEIGHTS}", drop_tensor, "do not fit"),
        ("transformer/config.json", lambda p: edit(p, attention_head_dim=32), "do not fit"),
    ],
)
def test_a_damaged_folder_is_named(tiny, tmp_path, path, damage, message):
    preset = tiny("cogvideox-2b")
    folder = shutil.copytree(preset.checkpoint, tmp_path / "copy")
    damage(folder / path)
    with pytest.raises(TSGError, match=message):
        Generator.load(replace(preset, checkpoint=str(folder)), "cpu")


@pytest.mark.parametrize("boundary", [None, float("nan"), "0.875"])
def test_two_experts_need_a_boundary(tiny, tmp_path, boundary):
    folder = shutil.copytree(tiny("wan2.2-a14b").checkpoint, tmp_path / "copy")
    edit(folder / "model_index.json", boundary_ratio=boundary)
    with pytest.raises(TSGError, match="boundary_ratio"):
        open_checkpoint(folder, "wan")


def test_a_hub_id_fetches_its_index_first_and_no_code(tiny, monkeypatch):
    import huggingface_hub

    folder, patterns = Path(tiny("cogvideox-2b").checkpoint), []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name: folder / name)
    monkeypatch.setattr(
        huggingface_hub,
        "snapshot_download",
        lambda _, allow_patterns: patterns.extend(allow_patterns) or folder,
    )
    with pytest.raises(TSGError, match="holds a CogVideoXPipeline, not a WanPipeline"):
        open_checkpoint("THUDM/CogVideoX-2b", "wan")
    assert not patterns
    assert open_checkpoint("THUDM/CogVideoX-2b", "cogvideox").folder == folder
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    offered = [*files, "transformer/model.py", "vae/model.bin"]
    assert list(huggingface_hub.utils.filter_repo_objects(offered, allow_patterns=patterns)) == files


@pytest.fixture
def command(tiny, tmp_path, capsys):
    (tmp_path / "spec.tsg").write_text(SPEC, encoding="utf-16")

    def run(*more, model="wan2.2-a14b"):
        arguments = [
            "--spec",
            tmp_path / "spec.tsg",
            "--out",
            tmp_path / "a é" / "clip.mp4",
            "--device",
            "cpu",
        ]
        arguments += ["--model", model, "--checkpoint", tiny(model).checkpoint, "--dtype", "float32"]
        arguments += ["--width", 32, "--height", 32, "--length", 17, "--steps", 4]
        status = main(["generate", PROMPT, "--json", *map(str, [*arguments, *more])])
        out, err = capsys.readouterr()
        return status, json.loads(out), err

    return run


def test_generate_writes_the_video_and_its_twin_and_keeps_them(command):
    status, data, progress = command("--twin", "--cfg", 5)
    assert status == 0
    assert "TSG: 100%" in progress
    assert "2 steps" in data["summary"]
    assert (data["preset"]["sources"]["cfg"], data["preset"]["sources"]["fps"]) == ("user", "provider")
    videos = {name: Path(path).read_bytes() for name, path in data["videos"].items()}
    assert videos["tsg"] != videos["cfg"]
    with av.open(data["videos"]["cfg"]) as video:
        assert (video.streams.video[0].average_rate, len(list(video.decode()))) == (16, 17)
    assert command()[0] == 2
    assert Path(data["videos"]["tsg"]).read_bytes() == videos["tsg"]
    assert command("--overwrite", "--rho", 0, "--cfg", 5)[0] == 0
    assert Path(data["videos"]["tsg"]).read_bytes() == videos["cfg"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--width", 40], "multiple of 16"),
        (["--length", 18], "Use 17 or 21"),
        (["--cfg", "nan"], "at least 1"),
        (["--steps", 0], "steps must be"),
        (["--seed", -1], "seed"),
        (["--layers", "7"], "layer"),
        (["--device", "abacus"], "device abacus"),
        (["--out", "clip.gif"], r"\.mp4"),
        (["--model", "wan2.1-1.3b"], "2 transformer"),
        (["--model", "cogvideox-2b"], "holds a WanPipeline"),
        (["--model", "cogvideox-2b", "--cfg-low-noise", 2], "one transformer"),
        (["--checkpoint", "./no/such/folder"], "not a folder or a hub id"),
    ],
)
def test_generate_refuses_bad_input(command, more, message):
    status, data, _ = command(*more)
    assert status == 2
    assert re.search(message, data["error"])


def test_running_out_of_memory_suggests_offloading(command, monkeypatch):
    def exhausted(*_, **__):
        raise torch.cuda.OutOfMemoryError

    monkeypatch.setattr(Generator, "generate", exhausted)
    status, data, _ = command()
    assert status == 2
    assert "--offload sequential" in data["error"]


def test_a_flag_overrides_the_steering_preset(command):
    settings = command("--preset", "testbed-tuned", "--rho", 0, "--steps", 1)[1]["settings"]
    assert (settings["rho"], settings["eta"]) == (0, STEERING_PRESETS["testbed-tuned"].eta)
