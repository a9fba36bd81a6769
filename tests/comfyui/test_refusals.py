"""What cannot be steered is refused by name, before the model runs."""

import pytest
import torch
from support.comfy_graphs import LENGTH, differs

pytestmark = pytest.mark.comfyui


def assert_refused(rig, message, model=None, **inputs):
    model, passes = rig.watch(model or rig.patch())
    with pytest.raises(ValueError, match=message):
        rig.sample(model, **inputs)
    assert passes == []


def test_an_unsupported_model(rig):
    from comfy import model_patcher, supported_models

    config = supported_models.Flux({"disable_unet_model_creation": True})
    flux = model_patcher.ModelPatcher(config.get_model({}), torch.device("cpu"), torch.device("cpu"))
    with pytest.raises(ValueError, match=r"cannot steer this model \(Flux\).*Wan 2.1"):
        rig.patch(flux)


def test_no_spec_or_the_spec_on_the_negative(rig):
    assert_refused(rig, "has no spec", positive=rig.plain())
    assert_refused(rig, "on the negative", positive=rig.negative, negative=rig.positive)


@pytest.mark.parametrize(("spec_length", "latent_length"), [(33, 49), (49, 33), (37, 35)])
def test_a_length_that_is_not_the_latents(rig, spec_length, latent_length):
    real = latent_length - (latent_length - 1) % 4
    inputs = {"positive": rig.encode(length=spec_length), "latent_image": rig.empty(latent_length)}
    assert_refused(rig, f"timed for {spec_length} frames.*Set length to {real}", **inputs)


@pytest.mark.parametrize("length", [1, 4])
def test_a_single_frame(rig, length):
    with pytest.raises(ValueError, match="frame"):
        rig.encode(text="dog throughout", length=length)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"layers": "3"}, "layer"), ({"heads": "0-2"}, "head"), ({"layers": "a"}, "layer")],
)
def test_layers_and_heads_that_the_model_lacks(rig, settings, message):
    with pytest.raises(ValueError, match=message):
        rig.patch(**settings)


def test_context_windows(rig):
    def windowed(length):
        inputs = {"context_overlap": 4, "context_schedule": "standard_static", "context_stride": 1}
        inputs |= {"closed_loop": False, "fuse_method": "pyramid", "freenoise": False}
        return rig.comfy.one("WanContextWindowsManual", model=rig.patch(), context_length=length, **inputs)

    assert_refused(rig, "Context windows", windowed(17))
    assert torch.equal(rig.sample(windowed(LENGTH)), rig.sample(rig.patch()))


def test_wans_other_variants(rig):
    from comfy.ldm.wan.model import HumoWanModel

    model = rig.model()
    model.model.diffusion_model.__class__ = HumoWanModel
    assert_refused(rig, "HumoWanModel variant", rig.patch(model))


@pytest.mark.parametrize("key", ["time_dim_concat", "context_latents"])
def test_reference_latents(rig, key):
    latent = torch.zeros(1, 16, 1, 4, 4)
    positive = [[rig.positive[0][0], rig.positive[0][1] | {key: latent if "concat" in key else [latent]}]]
    assert_refused(rig, "reference latents", rig.patch(rig.model("ref")), positive=positive)


def test_combined_concatenated_or_changed_conditioning(rig):
    ours, other = rig.positive, rig.plain("a sunny day")
    one = rig.comfy.one
    for first, second in ((ours, other), (other, ours)):
        pair = {"conditioning_to": first, "conditioning_from": second}
        assert_refused(
            rig, "Combine", positive=one("ConditioningCombine", conditioning_1=first, conditioning_2=second)
        )
        assert_refused(rig, "Concat", positive=one("ConditioningConcat", **pair))
        assert_refused(
            rig, "Average", positive=one("ConditioningAverage", conditioning_to_strength=0.5, **pair)
        )
    assert_refused(rig, "Zero Out", positive=one("ConditioningZeroOut", conditioning=ours))
    late = one("ConditioningSetTimestepRange", conditioning=ours, start=0.5, end=1.0)
    assert_refused(rig, "Timestep Range", positive=late)


def test_a_negative_that_is_zeroed_or_combined_is_steered(rig):
    zeroed = rig.comfy.one("ConditioningZeroOut", conditioning=rig.positive)
    for negative in (zeroed, rig.negative + rig.plain("dark")):
        stock = rig.sample(rig.model(), negative=negative, cfg=1.0)
        assert differs(rig.sample(rig.patch(), negative=negative, cfg=1.0), stock)


def test_a_guider_with_no_negative_needs_direct_mode(rig):
    def sample(mode):
        guider = rig.comfy.one("BasicGuider", model=rig.patch(mode=mode), conditioning=rig.positive)
        return rig.sample_custom(guider, rig.sigmas(rig.model()))

    with pytest.raises(ValueError, match=r"needs a negative prompt.*direct"):
        sample("cfg+tsg")
    assert torch.equal(sample("direct"), rig.sample(rig.patch(mode="direct"), cfg=1.0))


def test_settings_that_would_make_steering_vanish(rig):
    for negative in (rig.positive, rig.plain()):
        assert_refused(rig, "equals the prompt", negative=negative, cfg=1.0)
    assert rig.record(rig.sample(rig.patch(mode="direct"), negative=rig.positive, cfg=1.0)).steered_steps == 2
    for mode in ("cfg+tsg", "direct"):
        assert_refused(rig, "At cfg 0", rig.patch(mode=mode), cfg=0.0)
    with pytest.raises(ValueError, match="clip range"):
        rig.patch(clip_min=0.0, clip_max=0.0)


def test_dual_cfg_guider(rig):
    conds = {"cond1": rig.positive, "cond2": rig.negative, "negative": rig.negative}
    scales = {"cfg_conds": 5.0, "cfg_cond2_negative": 2.0, "style": "regular"}
    guider = rig.comfy.one("DualCFGGuider", model=rig.patch(), **conds, **scales)
    with pytest.raises(ValueError, match="Dual CFG Guider"):
        rig.sample_custom(guider, rig.sigmas(rig.model()))


def test_block_caches_and_several_gpus(rig):
    model = rig.patch()
    model.model_options["transformer_options"]["enable_teacache"] = True
    assert_refused(rig, "TeaCache", model)
    model = rig.patch()
    model.model_options["multigpu_clones"] = {}
    assert_refused(rig, "several GPUs", model)


@pytest.mark.parametrize("tsg_first", [True, False])
def test_a_replaced_cross_attention(rig, tsg_first):
    model = rig.patch() if tsg_first else rig.model()
    model.add_object_patch("diffusion_model.blocks.0.cross_attn.forward", lambda x, *_, **__: x)
    assert_refused(
        rig, "replaces this model's attention to the prompt", model if tsg_first else rig.patch(model)
    )


def test_a_layer_that_was_not_steered_fails_the_run(rig):
    model = rig.model()
    attention = model.model.diffusion_model.blocks[1].cross_attn
    # Patched behind ComfyUI's back, and dropping the options that carry the override.
    attention.forward = lambda x, context, forward=attention.forward, **_: forward(x, context)
    with pytest.raises(ValueError, match=r"steered 2 of 3 selected layers.*layers 1\. Another node"):
        rig.sample(rig.patch(model))
    assert rig.record(rig.sample(rig.patch(model, layers="0, 2"))).steered_steps == 2


def test_a_sampler_that_goes_around_the_guider_fails_the_run(rig):
    model = rig.patch()
    model.add_wrapper_with_key(
        "sampler_sample", "own", lambda executor, guider, sigmas, extra, cb, noise, *_: noise
    )
    with pytest.raises(ValueError, match="nothing was steered"):
        rig.sample(model)
