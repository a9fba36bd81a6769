"""On the tiny trained models, a spec changes what is seen and heard."""

import importlib

import pytest
import torch

pytestmark = pytest.mark.comfyui


def benchmark(name):
    """These modules import ComfyUI, which the fixtures have started."""
    return importlib.import_module(f"benchmarks.sound_and_video.{name}")


def satisfied(host, name, cases, clips):
    scoring, family = benchmark("scoring"), benchmark(name)
    trial = scoring.Trial(host, family, benchmark("loading").packaged(name), "template")
    result = scoring.score(trial, cases, ["planned"], seed=7, count=clips)
    return result["unsteered"]["satisfied"], result["planned"]["satisfied"]


def test_ltx_follows_the_timeline_through_its_connector(comfy):
    cases = benchmark("scoring").CASES
    unsteered, steered = satisfied(comfy, "ltx", [cases["tst"], cases["rsr"]], 4)
    assert unsteered <= 25 and steered >= 75


def test_ltx_sounds_are_heard_in_their_time_more_often(comfy):
    unsteered, steered = satisfied(comfy, "ltx", benchmark("scoring").SOUND_CASES, 4)
    assert steered >= unsteered + 15


def test_minimax_follows_the_timeline(minimax_host):
    cases = benchmark("scoring").CASES
    unsteered, steered = satisfied(minimax_host, "minimax", [cases["rsr"], cases["oe2"]], 2)
    assert unsteered <= 25 and steered >= 75


def test_minimax_is_trained_through_the_networks_own_arithmetic(minimax_host):
    torch.manual_seed(0)
    trainee = benchmark("minimax").Trainee().requires_grad_(False)
    video, audio, text = torch.randn(2, 12, 12, 4, 4), torch.randn(2, 2, 2, 2), torch.randn(2, 3, 32)
    together = trainee(video, audio, text, torch.tensor([0.9, 0.4]))
    alone = trainee.network([video[1:], audio[1:]], torch.tensor([400.0]), text[1:])
    assert all(torch.allclose(a[1:], b, atol=1e-5) for a, b in zip(together, alone, strict=True))


@pytest.mark.parametrize("name", ["ltx", "minimax"])
def test_training_writes_weights_that_load(request, name, tmp_path):
    request.getfixturevalue(f"{name}_host")
    family, file = benchmark(name), tmp_path / "weights.safetensors"
    benchmark("training").train(family.Trainee, file, seed=0, steps=1, batch=2)
    model, _ = family.load(file)
    assert all(weight.isfinite().all() for weight in model.model.diffusion_model.parameters())
