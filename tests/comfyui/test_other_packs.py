"""TSG beside the real code of KJNodes, RES4LYF and TeaCache."""

import functools

import pytest
import torch
from support.comfy_graphs import close, differs
from support.packs import pack_module

pytestmark = pytest.mark.comfyui


@pytest.fixture
def pack(rig, comfy_checkout):
    with torch.inference_mode():
        yield functools.partial(pack_module, comfy_checkout)


def test_kjnodes_scheduled_cfg_is_steered_at_each_steps_scale(rig, pack):
    node = pack("ComfyUI-KJNodes", "nodes.nodes").ScheduledCFGGuidance()

    def sample(cfg, end=1.0):
        (guider,) = node.get_guider(rig.patch(), cfg, rig.positive, rig.negative, 0.0, end)
        return rig.sample_custom(guider, rig.sigmas(rig.model()))

    assert torch.equal(sample([5.0] * 4), rig.sample(rig.patch()))
    assert close(sample([5.0, 1.0, 1.0, 1.0]), sample(5.0, end=0.1))
    assert rig.record(sample([5.0, 2.0, 1.0, 1.0])).steered_steps == 2


def with_nag(rig, pack, alpha=0.25, **options):
    node = pack("ComfyUI-KJNodes", "nodes.model_optimization_nodes").WanVideoNAG()
    return node.patch(rig.model(), rig.negative, 11.0, alpha, 2.5, **options)[0]


def test_kjnodes_nag_has_only_its_positive_call_steered(rig, pack, monkeypatch):
    steering, calls = rig.comfy.module("tsg_core.steering.run").Steering, []
    cross = steering.cross
    monkeypatch.setattr(steering, "cross", lambda *args, **kw: calls.append(args[1]) or cross(*args, **kw))
    expected = rig.sample(rig.patch())
    calls.clear()
    # At alpha 0 NAG makes both calls and uses only the prompt's.
    assert close(rig.sample(rig.patch(with_nag(rig, pack, alpha=0.0))), expected)
    assert calls == [0, 1, 2] * 2
    assert differs(rig.sample(rig.patch(with_nag(rig, pack))), expected)


def test_kjnodes_nag_may_not_take_half_of_a_batch_for_the_negative(rig, pack):
    batch = {"latent_image": rig.empty(batch=2), "cfg": 1.0}
    with pytest.raises(ValueError, match="input_type to batch"):
        rig.sample(rig.patch(with_nag(rig, pack), mode="direct"), **batch)
    model = rig.patch(with_nag(rig, pack, input_type="batch"), mode="direct")
    assert rig.record(rig.sample(model, **batch)).steered_steps == 2


@pytest.mark.parametrize("sampler", ["linear/euler", "exponential/res_2s"])
@pytest.mark.parametrize(("n_tsg", "split", "guided"), [(-1, 2, 3), (-1, 5, 3), (4, 2, 4)])
def test_res4lyf_split_in_two_has_one_window(rig, pack, monkeypatch, sampler, n_tsg, split, guided):
    nodes = pack("RES4LYF", "beta.samplers")
    sample = pack("RES4LYF", "beta.rk_sampler_beta").sample_rk_beta
    monkeypatch.setattr("comfy.k_diffusion.sampling.sample_rk_beta", sample, raising=False)
    high, passes = rig.watch(rig.patch(n_tsg=n_tsg))
    low, _ = rig.watch(rig.patch(rig.model("t2v_low"), n_tsg=n_tsg), passes)
    shared = {"positive": rig.positive, "negative": rig.negative, "cfg": 5.0, "sampler_name": sampler}
    schedule = {"scheduler": "simple", "steps": 10, "steps_to_run": split, "seed": 1}
    first = nodes.ClownsharKSampler_Beta.execute(model=high, latent_image=rig.latent, **schedule, **shared)
    second = nodes.ClownsharkChainsampler_Beta.execute(model=low, latent_image=first[0], **shared)
    record = rig.record(second[0]["samples"])
    assert (record.steered_steps, record.steps, record.warn) == (guided, 10, False)
    edge = float(rig.sigmas(rig.model(), 10)[guided])
    assert all(each.sigma > edge for each in passes if each.steered)


def test_res4lyf_leaves_a_class_patch_that_a_plain_wan_does_not_mind(rig, pack):
    patcher = pack("RES4LYF", "models").ReWanPatcher()
    model = rig.model()
    expected = rig.sample(rig.patch(model))
    (rewan,) = patcher.main(model)
    with pytest.raises(ValueError, match="ReWanModel"):
        rig.sample(rig.patch(rewan))
    rig.sample(rewan, steps=1)
    assert type(model.model.diffusion_model).__name__ == "ReWanModel"
    assert torch.equal(rig.sample(rig.patch(model)), expected)


def test_teacache_is_refused(rig, pack, monkeypatch):
    # It imports, for LTX alone, a function that ComfyUI has since removed.
    monkeypatch.setattr("comfy.ldm.lightricks.model.precompute_freqs_cis", None, raising=False)
    node = pack("ComfyUI-TeaCache", "nodes").TeaCache()
    (model,) = node.apply_teacache(rig.patch(), "wan2.1_t2v_1.3B", 0.4, 0.0, 1.0, "cpu")
    with pytest.raises(ValueError, match=r"TeaCache skips blocks.*EasyCache"):
        rig.sample(model)
