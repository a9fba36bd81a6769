"""Which steps are guided, and what they cost."""

import collections
import logging

import pytest
import torch
from support.comfy_graphs import SETTINGS, differs

from tsg_core.steering.schedule import Schedule, estimate_steps_before
from tsg_core.steering.settings import Settings

pytestmark = pytest.mark.comfyui


def steered_sigmas(passes):
    return [round(each.sigma, 5) for each in passes if each.steered]


def guider(rig, positive, model=None, **settings):
    inputs = {"positive": positive, "negative": rig.negative, "cfg": 5.0} | SETTINGS | settings
    return rig.comfy.one("TSGGuider", model=model or rig.model(), **inputs)


def first_sigmas(rig, count, steps, scheduler="simple"):
    return [round(sigma, 5) for sigma in rig.sigmas(rig.model(), steps, scheduler)[:count].tolist()]


@pytest.mark.parametrize("shift", [1.0, 5.0, 12.0])
def test_the_default_is_the_papers_share_at_any_shift(rig, shift):
    model = rig.comfy.one("ModelSamplingSD3", model=rig.model(), shift=shift)
    sampling = model.get_model_object("model_sampling")
    for steps in range(1, 61):
        sigmas = rig.sigmas(model, steps).tolist()
        assert Schedule.of(sigmas, sampling.percent_to_sigma, Settings()).guided_steps == -(-3 * steps // 10)
        if steps > 1:
            assert estimate_steps_before(sigmas[steps // 2 :], sampling.percent_to_sigma) == steps // 2


@pytest.mark.parametrize(
    ("n_tsg", "split", "scheduler", "guided"),
    [(-1, 5, "simple", 3), (-1, 2, "simple", 3), (2, 5, "simple", 2), (6, 4, "simple", 6), (6, 4, "beta", 6)],
)
def test_the_window_does_not_restart_on_the_second_expert(rig, n_tsg, split, scheduler, guided):
    high, passes = rig.watch(rig.patch(n_tsg=n_tsg))
    low, _ = rig.watch(rig.patch(rig.model("t2v_low"), n_tsg=n_tsg), passes)
    record = rig.record(rig.two_experts(high, low, split, steps=10, scheduler=scheduler))
    assert steered_sigmas(passes) == first_sigmas(rig, guided, 10, scheduler)
    assert (record.steps, record.steered_steps, record.traces.passes) == (10, guided, guided)
    assert f"steered {guided} steps x 3 layers" in record.summary


def test_the_window_does_not_restart_after_an_expert_without_tsg(rig):
    low, passes = rig.watch(rig.patch(rig.model("t2v_low"), n_tsg=6))
    rig.two_experts(rig.model(), low, 4, steps=10)
    assert steered_sigmas(passes) == first_sigmas(rig, 6, 10)[4:]


def test_experts_with_a_text_encode_each_share_one_record(rig):
    first = {"samples": rig.sample_custom(guider(rig, rig.positive), rig.sigmas(rig.model(), 8)[:3])}
    rest = rig.sigmas(rig.model(), 8)[2:]
    result = rig.sample_custom(guider(rig, rig.encode("a cat joins a dog")), rest, first, noise=False)
    assert "steered 3 steps x 3 layers (1 of those steps in this sampler)" in rig.record(result).summary


def test_partial_denoise_with_another_spec_is_a_new_run(rig):
    video = {"samples": rig.sample(rig.patch())}
    inputs = {"positive": rig.encode(text="cat then dog"), "latent_image": video, "denoise": 0.5}
    assert rig.record(rig.sample(rig.patch(n_tsg=3), **inputs)).steered_steps == 3


@pytest.mark.parametrize("n_tsg", [-1, 3])
def test_split_sigmas(rig, n_tsg):
    model, passes = rig.watch(rig.model())
    both = guider(rig, rig.positive, model, n_tsg=n_tsg)
    high, low = rig.comfy.call("SplitSigmas", sigmas=rig.sigmas(model, 8), step=2)
    rig.sample_custom(both, low, {"samples": rig.sample_custom(both, high)}, noise=False)
    assert steered_sigmas(passes) == first_sigmas(rig, 3, 8)


@pytest.mark.parametrize(("denoise", "n_tsg", "guided"), [(0.8, -1, 1), (0.5, 2, 2), (0.5, -1, 0)])
def test_partial_denoise(rig, caplog, denoise, n_tsg, guided):
    video = {"samples": rig.sample(rig.model())}
    with caplog.at_level(logging.WARNING):
        result = rig.sample(rig.patch(n_tsg=n_tsg), latent_image=video, denoise=denoise, steps=8)
    assert rig.record(result).steered_steps == guided
    assert ("no step was steered" in caplog.text) == (guided == 0)


@pytest.mark.parametrize(
    ("sampler", "passes_for_2_steps"),
    [
        ("uni_pc", 2),
        ("dpmpp_2m", 2),
        ("lcm", 2),
        ("dpmpp_2m_sde", 2),
        ("euler_cfg_pp", 2),
        ("heun", 3),
        ("dpm_2", 4),
    ],
)
def test_multistep_and_two_evaluation_samplers(rig, sampler, passes_for_2_steps):
    model, passes = rig.watch(rig.patch(n_tsg=2))
    result = rig.sample(model, sampler_name=sampler, steps=5)
    assert len(steered_sigmas(passes)) == passes_for_2_steps
    assert rig.record(result).steered_steps == 2
    assert differs(result, rig.sample(rig.model(), sampler_name=sampler, steps=5))


@pytest.mark.parametrize(("steps", "guided"), [(4, 2), (6, 2), (8, 3)])
@pytest.mark.parametrize(
    ("mode", "cfg", "inside", "outside"),
    [("cfg+tsg", 5.0, 3, 2), ("cfg+tsg", 1.0, 3, 1), ("direct", 5.0, 2, 2), ("direct", 1.0, 1, 1)],
)
def test_no_extra_pass_runs_outside_the_window(rig, steps, guided, mode, cfg, inside, outside):
    model, passes = rig.watch(rig.patch(mode=mode))
    rig.sample(model, steps=steps, cfg=cfg)
    clips = collections.Counter()
    for each in passes:
        clips[each.sigma] += each.clips
    assert list(clips.values()) == [inside] * guided + [outside] * (steps - guided)
    assert len(steered_sigmas(passes)) == guided


@pytest.mark.parametrize("off", [{"rho": 0.0}, {"eta": 0.0}, {"n_tsg": 0}])
def test_switched_off_it_is_stock_cfg_and_needs_no_spec(rig, off):
    assert torch.equal(rig.sample(rig.patch(**off), positive=rig.plain()), rig.sample(rig.model()))


def test_earlier_layers_are_not_computed_twice(rig):
    model = rig.patch(layers="2", n_tsg=1)
    clips = collections.Counter()
    for index, block in enumerate(model.model.diffusion_model.blocks):
        for name in ("self_attn", "cross_attn"):

            def count(module, args, output, key=(index, name)):
                clips[key] += len(output)

            getattr(block, name).o.register_forward_hook(count)
    rig.sample(model, steps=1)
    assert clips.pop((2, "cross_attn")) == 3
    assert list(clips.values()) == [2] * 5


@pytest.mark.parametrize(("steps", "denoise"), [(10, 0.8), (4, 0.8), (4, 0.15)])
def test_a_second_pass_with_the_same_spec_has_its_own_window(rig, steps, denoise):
    video = {"samples": rig.sample(rig.patch(), steps=steps)}
    record = rig.record(rig.sample(rig.patch(n_tsg=3), latent_image=video, denoise=denoise, steps=5))
    assert (record.steered_steps, record.steps, record.traces.passes) == (3, 5, 3)


def test_a_second_expert_that_adds_its_own_noise_continues_the_window(rig):
    inputs = rig._inputs({"steps": 8, "noise_seed": 1, "add_noise": "enable"})
    inputs["return_with_leftover_noise"] = "disable"
    for start, end in ((0, 3), (3, 8)):
        steps = {"start_at_step": start, "end_at_step": end}
        inputs["latent_image"] = rig.comfy.one(
            "KSamplerAdvanced", model=rig.patch(n_tsg=4), **steps, **inputs
        )
    record = rig.record(inputs["latent_image"]["samples"])
    assert (record.steered_steps, record.steps) == (4, 8)


@pytest.mark.parametrize("steps", [4, 10, 30, 31])
@pytest.mark.parametrize("kind", ["UniPCMultistepScheduler", "FlowMatchEulerDiscreteScheduler"])
def test_both_hosts_guide_the_same_steps_of_one_schedule(rig, kind, steps):
    import diffusers

    from tsg_core.pipelines.guidance import schedule_of

    flow = {"use_flow_sigmas": True, "flow_shift": 5.0} if "UniPC" in kind else {"shift": 5.0}
    scheduler = getattr(diffusers, kind)(**flow)
    scheduler.set_timesteps(steps)
    model = rig.comfy.one("ModelSamplingSD3", model=rig.model(), shift=5.0)
    level_at = model.get_model_object("model_sampling").percent_to_sigma
    assert schedule_of(scheduler, Settings()) == Schedule.of(scheduler.sigmas.tolist(), level_at, Settings())
