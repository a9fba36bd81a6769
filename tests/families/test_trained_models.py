"""On the tiny trained models, a spec changes what is seen and heard."""

import importlib
from functools import partial

import pytest
import torch

from tsg_bench.trials import run_trials

pytestmark = [pytest.mark.comfyui, pytest.mark.slow]


def benchmark(name):
    """These modules import ComfyUI, which the fixtures have started."""
    return importlib.import_module(f"tsg_bench.students.{name}")


def percent(host, name, recipe, cases, clips, modes=("unsteered", "planned"), **options):
    """Satisfied and clean, in each mode."""
    scoring = benchmark("scoring")
    trial = scoring.Trial(host, benchmark(name), recipe, **options)
    chosen = [
        case for kind in ("all", "sound") for case in scoring.CASE_SETS[kind] if case.id in cases.split()
    ]
    outcomes = run_trials(modes, chosen, partial(trial.verdicts, seed=7, count=clips))
    return [100 * outcomes[mode].summary()["both"] for mode in modes]


@pytest.mark.parametrize("from_image", [False, True])
@pytest.mark.parametrize(("name", "clips"), [("wan", 8), ("ltx", 4), ("minimax", 8)])
def test_a_step_distilled_student_follows_the_timeline(request, comfy, name, clips, from_image):
    if name != "wan":
        request.getfixturevalue(f"{name}_host")
    unsteered, steered = percent(comfy, name, "template", "rsr oe2 lvs", clips, from_image=from_image)
    floor = 60 if name == "minimax" and from_image else 75  # That student is the least clean.
    assert steered >= max(floor, unsteered + 40)


def test_the_default_does_not_spoil_a_guidance_distilled_models_clips(comfy):
    mask, planned = percent(comfy, "wan", "guided", "tst pst afs aec thr", 8, ("relay-hard", "planned"))
    assert planned >= max(85, mask)


def test_soft_edges_keep_ltx_sounds_in_their_time_as_well_as_a_mask_does(ltx_host):
    cases = "early middle late two both"
    mask, planned = percent(ltx_host, "ltx", "template", cases, 8, ("relay-hard", "planned"))
    assert planned >= max(65, mask)


def test_prompt_relays_own_code_steers_the_tiny_wan(comfy):
    if not benchmark("prompt_relay").is_installed(comfy):
        pytest.skip("ComfyUI-PromptRelay is neither in the checkout's custom_nodes nor beside the checkout")
    unsteered, relay = percent(comfy, "wan", "template", "2st oe2", 8, ("unsteered", "prompt-relay"))
    assert relay > unsteered


def test_minimax_is_trained_through_the_networks_own_arithmetic(minimax_host):
    torch.manual_seed(0)
    trainee = benchmark("minimax").Trainee().requires_grad_(False)
    video, audio, text = torch.randn(2, 12, 12, 4, 4), torch.randn(2, 2, 2, 2), torch.randn(2, 3, 32)
    together = trainee(video, audio, text, torch.tensor([0.9, 0.4]))
    alone = trainee.network([video[1:], audio[1:]], torch.tensor([400.0]), text[1:])
    assert all(torch.allclose(a[1:], b, atol=1e-5) for a, b in zip(together, alone, strict=True))
    first = video[:, :, :1].flip(0)
    together = trainee(video, audio, text, torch.tensor([0.9, 0.4]), first)
    payload = {"keyframes": [benchmark("minimax").keyframe(first[1:])], "cond_video_latents": [first[1:]]}
    alone = trainee.network([video[1:], audio[1:]], torch.tensor([400.0]), text[1:], minimax_payload=payload)
    assert torch.allclose(together[0][1:], alone[0], atol=1e-2)  # The network adds a trace of noise to it.


@pytest.mark.parametrize("name", ["ltx", "minimax"])
def test_training_and_a_lesson_write_weights_that_load(request, name, tmp_path):
    host = request.getfixturevalue(f"{name}_host")
    from tsg_bench.training.in_comfyui import train_in_comfyui

    train = partial(train_in_comfyui, on_step=print)
    family, teacher, student = (
        benchmark(name),
        tmp_path / "teacher.safetensors",
        tmp_path / "student.safetensors",
    )
    train(family.Trainee, teacher, seed=0, steps=1, batch=2)
    train(family.Trainee, student, seed=0, steps=2, batch=2, teacher=teacher, lesson="guidance")
    model, _ = family.load(host, student)
    assert all(weight.isfinite().all() for weight in model.model.diffusion_model.parameters())
