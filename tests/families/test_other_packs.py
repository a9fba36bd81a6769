"""LTX-2 and MiniMax H3 beside the real code of KJNodes, ComfyUI-LTXVideo and Prompt Relay."""

import functools
import types
from contextlib import nullcontext

import pytest
import torch
from support.av_graphs import SIGMAS
from support.comfy_graphs import Rig, close, differs
from support.packs import pack_module

from tsg_core.patching import shadowed

pytestmark = pytest.mark.comfyui
DISTILLED = (1.0, 0.99375, 0.9875, 0.98125, 0.975, 0.909375, 0.725, 0.421875, 0.0)


@torch.inference_mode()
def test_ltx_under_nag_has_only_its_prompt_steered(ltx, comfy_checkout):
    node = pack_module(comfy_checkout, "ComfyUI-KJNodes", "nodes.ltxv_nodes").LTX2_NAG
    negative = ltx.inputs()[1]

    def sample(alpha):
        model = (
            ltx.model if alpha is None else node.execute(ltx.model, 11.0, alpha, 2.5, negative, negative)[0]
        )
        return ltx.sample(ltx.patch(model, mode="planned"))

    # At alpha 0 NAG makes both calls and uses only the prompt's.
    expected = sample(None)
    assert all(map(close, sample(0.0), expected))
    assert all(map(differs, sample(0.25), expected))


@torch.inference_mode()
def test_minimax_is_steered_in_groups_of_heads(minimax, comfy_checkout):
    node = pack_module(comfy_checkout, "ComfyUI-KJNodes", "nodes.minimax_nodes").MiniMaxLowVRAMAttention
    chunked = node.execute(minimax.model, head_chunks=2)[0]
    found, expected = (minimax.sample(minimax.patch(m, mode="planned")) for m in (chunked, minimax.model))
    assert all(map(close, found, expected))
    with pytest.raises(Exception, match="set heads to all"):
        minimax.sample(minimax.patch(chunked, mode="planned", heads="1"))


@pytest.fixture
def pack(comfy, comfy_checkout):
    with torch.inference_mode():
        yield functools.partial(pack_module, comfy_checkout)


def run(ltx, guider, inputs, sampler=None, sigmas=DISTILLED, seed=1, **options):
    given = {
        "noise": ltx.one("RandomNoise", noise_seed=seed),
        "sampler": ltx.one("KSamplerSelect", sampler_name="euler"),
        "sigmas": torch.tensor(sigmas),
        "latent_image": inputs[2],
    }
    execute = sampler or functools.partial(ltx.comfy.call, "SamplerCustomAdvanced")
    return execute(guider=guider, **given, **options)[0]["samples"].unbind()


def multimodal(pack, model, inputs, **values):
    parameters = pack("ComfyUI-LTXVideo", "guiders.parameters").GuiderParameters
    node = pack("ComfyUI-LTXVideo", "guiders.multimodal_guider").MultimodalGuiderNode()
    skip = values.pop("skip_step", 0)
    both = {"VIDEO": parameters(**values, skip_step=skip), "AUDIO": parameters(**values)}
    return node.get_guider(model, inputs[0], inputs[1], both, "1")[0]


@pytest.mark.parametrize("mode", ["planned", "cfg+tsg"])
@pytest.mark.parametrize("cfg", [1.0, 3.0])
def test_ltxvideos_multimodal_guider_is_steered_as_cfg_guider_is(ltx, pack, mode, cfg):
    inputs, model = ltx.inputs(), ltx.patch(mode=mode)
    found = run(ltx, multimodal(pack, model, inputs, cfg_scale=cfg), inputs, sigmas=SIGMAS)
    assert all(map(close, found, ltx.sample(model, inputs, cfg=cfg)))
    assert differs(found[0], ltx.sample(ltx.model, inputs, cfg=cfg)[0])


@pytest.mark.parametrize("skip_step", [0, 1])
def test_ltxvideos_extra_passes_are_steered_too(ltx, pack, skip_step):
    """An unsteered one, subtracted from the prompt's, would multiply the bias."""
    inputs, steered = ltx.inputs(), []

    def note(executor, *args, **keywords):
        steered.append("_tsg_forward" in vars(executor.class_obj.transformer_blocks[0].attn2))
        return executor(*args, **keywords)

    model = ltx.patch(mode="planned")
    model.add_wrapper_with_key("diffusion_model", "note", note)
    guider = multimodal(pack, model, inputs, stg_scale=1.0, modality_scale=3.0, skip_step=skip_step)
    record = ltx.record(run(ltx, guider, inputs, sigmas=SIGMAS)[0])
    assert steered == [True] * 9 and record.steered_steps == 3 and not record.warn


@pytest.mark.parametrize("mode", ["planned", "cfg+tsg"])
def test_ltxvideos_stg_guiders_are_steered(ltx, pack, mode):
    stg, inputs = pack("ComfyUI-LTXVideo", "stg"), ltx.inputs()
    (model,) = stg.LTXVApplySTG().apply_stg(ltx.patch(mode=mode, n_tsg=3), "1")
    # The advanced guider answers its first step with zeros.
    advanced = [1.0, 0.9], [3.0, 1.0], [1.0, 0.0], [1.0, 1.0], [[1], [1]], 0.99, True, False, 1.0, 1.0, 0.0
    guiders = {
        stg.STGGuider(model, 1.0, 1.0, 0.7): 3,
        stg.STGGuiderAdvanced(model, *advanced): 2,
    }
    for guider, steps in guiders.items():
        guider.set_conds(*inputs[:2])
        assert ltx.record(run(ltx, guider, inputs, sigmas=SIGMAS)[0]).steered_steps == steps


def assert_one_plan_and_one_count(ltx, sample, monkeypatch):
    planner, chosen = ltx.comfy.module("tsg_core.logic.planner").Planner, []
    choose = planner.choose
    monkeypatch.setattr(planner, "choose", lambda *args: chosen.append(choose(*args)) or chosen[-1])
    record = ltx.record(sample(ltx.inputs(spec=ltx.spec("dog or door throughout")))[0])
    assert (record.steered_steps, record.steps, record.warn) == (8, 8, False)
    assert list(record.carried) == chosen


@pytest.mark.parametrize("tsg_first", [True, False])
def test_kjnodes_audio_normalising_samples_in_pieces(ltx, pack, tsg_first, monkeypatch):
    node = pack("ComfyUI-KJNodes", "nodes.ltxv_nodes").LTX2AudioLatentNormalizingSampling

    def normalising(model):
        return node.execute(model, "1,1,0.25,1,1,0.25,1,1")[0]

    model = (
        normalising(ltx.patch(mode="planned"))
        if tsg_first
        else ltx.patch(normalising(ltx.model), mode="planned")
    )
    assert_one_plan_and_one_count(
        ltx, lambda inputs: ltx.sample(model, inputs, sigmas=DISTILLED), monkeypatch
    )


@pytest.mark.parametrize("video_factors", ["1", "1,0.5,1"])
def test_ltxvideos_normalizing_sampler_alters_the_latent_between_pieces(
    ltx, pack, video_factors, monkeypatch
):
    node = pack("ComfyUI-LTXVideo", "easy_samplers").LTXVNormalizingSampler
    factors = {
        "video_normalization_factors": video_factors,
        "audio_normalization_factors": "1,1,0.25,1,1,0.25,1",
    }

    def sample(inputs):
        guider = ltx.one("BasicGuider", model=ltx.patch(mode="planned"), conditioning=inputs[0])
        return run(ltx, guider, inputs, node.execute, **factors)

    assert_one_plan_and_one_count(ltx, sample, monkeypatch)


@pytest.mark.parametrize(("length", "tile", "refused"), [(121, 56, True), (49, 56, True), (121, 160, False)])
def test_ltxvideos_looping_sampler_is_refused_unless_one_tile_holds_the_video(
    ltx, pack, length, tile, refused
):
    from comfy_execution.graph import DynamicPrompt
    from comfy_execution.progress import reset_progress_state
    from comfy_execution.utils import CurrentNodeContext

    node = pack("ComfyUI-LTXVideo", "looping_sampler").LTXVLoopingSampler()
    positive, negative, latent = ltx.inputs("silent", ltx.spec(length=length), length=121)
    model = ltx.patch(mode="planned")
    guider = ltx.one("CFGGuider", model=model, positive=positive, negative=negative, cfg=1.0)
    tiles = {"temporal_tile_size": tile, "temporal_overlap": 16, "temporal_overlap_cond_strength": 0.5}
    tiles |= {"horizontal_tiles": 1, "vertical_tiles": 1, "spatial_overlap": 1}
    given = {
        "model": model,
        "vae": ltx.vae,
        "guider": guider,
        "latents": latent,
        "sigmas": torch.tensor(SIGMAS),
    }
    given |= {"noise": ltx.one("RandomNoise", noise_seed=1), "guiding_strength": 1.0, "adain_factor": 0.0}
    given |= {"sampler": ltx.one("KSamplerSelect", sampler_name="euler")}
    reset_progress_state("job", DynamicPrompt({"1": {"class_type": "LTXVLoopingSampler", "inputs": tiles}}))
    with CurrentNodeContext("job", "1"):
        if refused:
            with pytest.raises(ValueError, match="LTXVLoopingSampler makes the video in tiles"):
                node.sample(**given, **tiles)
        else:
            assert node.sample(**given, **tiles)[0]["samples"].shape[2] == 16


def assert_refused_before_any_pass(sample, model, message):
    model.add_wrapper_with_key("diffusion_model", "none", lambda *a, **k: pytest.fail("a pass ran"))
    with pytest.raises(ValueError, match=message):
        sample(model)


def test_kjnodes_memory_efficient_sage_patches_are_refused_by_name(minimax, pack, monkeypatch):
    nodes = pack("ComfyUI-KJNodes", "nodes.ltxv_nodes")
    monkeypatch.setattr(nodes, "_cuda_archs", ["sm89"])  # Its nodes ask for a card before they patch.
    (model,) = nodes.MiniMaxH3MemoryEfficientSageAttentionPatch.execute(minimax.patch(mode="planned"))
    assert_refused_before_any_pass(minimax.sample, model, "H3 Mem Eff Sage.*Patch Sage Attention KJ")
    rig = Rig(minimax.comfy)
    (model,) = nodes.WanVideoMemoryEfficientSageAttentionPatch.execute(rig.patch(mode="planned"))
    assert_refused_before_any_pass(rig.sample, model, "WanVideo Mem Eff Sage.*Patch Sage Attention KJ")


def test_prompt_relay_is_refused_by_name(ltx, pack):
    rig = Rig(ltx.comfy)
    for kind, each in (("ltx", ltx), ("wan", rig)):
        model = each.patch(mode="planned")
        pack("ComfyUI-PromptRelay", "patches").apply_patches(model, kind, lambda *_: None)
        assert_refused_before_any_pass(each.sample, model, "^Prompt Relay replaces")


def with_sparse_attention(model, sigma_start, min_tokens=0):
    """Model Sparse Attention as newer ComfyUIs apply it, with dense attention for its kernel."""
    model, patch = model.clone(), types.SimpleNamespace(sigma_start=sigma_start, min_tokens=min_tokens)
    model.add_callback_with_key("on_prepare_state", "block_sparse_attention", lambda *_: patch)

    def block(inputs, extra):
        sparse = (
            inputs["transformer_options"]["sigmas"][0] <= sigma_start and len(inputs["img"]) >= min_tokens
        )
        attention = blocks[extra["index"]].attn
        with (
            shadowed(attention, "forward", functools.partial(type(attention).forward, attention))
            if sparse
            else nullcontext()
        ):
            return extra["original_block"](inputs)

    blocks = model.model.diffusion_model.blocks
    for index in range(len(blocks)):
        patched = functools.partial(lambda i, inputs, extra: block(inputs, extra | {"index": i}), index)
        model.set_model_patch_replace(patched, "dit", "double_block", index)
    return model


@pytest.mark.parametrize("mode", ["planned", "cfg+tsg"])
def test_minimax_is_steered_until_sparse_attention_takes_over(minimax, mode):
    (expected, _) = minimax.sample(minimax.patch(mode=mode, n_tsg=2), cfg=2.0)
    (found, _) = minimax.sample(with_sparse_attention(minimax.patch(mode=mode, n_tsg=3), 0.8), cfg=2.0)
    record = minimax.record(found)
    assert close(found, expected, 1e-5) and record.steered_steps == 2
    assert record.warn and "Model Sparse Attention took over after 2 of 3 steps" in record.summary


def test_sparse_attention_from_the_first_step_is_refused_unless_the_clip_is_too_small_for_it(minimax):
    model = minimax.patch(mode="planned")
    assert_refused_before_any_pass(minimax.sample, with_sparse_attention(model, 1.0), "start_percent to 0.2")
    record = minimax.record(minimax.sample(with_sparse_attention(model, 1.0, min_tokens=12288))[0])
    assert record.steered_steps == 3 and not record.warn
