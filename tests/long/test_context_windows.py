"""Planned mode in ComfyUI's context windows."""

import importlib.util

import pytest
import torch
from support.av_graphs import LTXRig, MiniMaxRig
from support.kernels import planned_attention
from support.long_videos import ALL, SPEC, assert_planned_as_the_twin, key_bias, sound_bias, windowed

pytestmark = [pytest.mark.comfyui, pytest.mark.usefixtures("even_boost")]


@pytest.fixture(scope="module")
def inputs(rig):
    return {"positive": rig.encode(text=SPEC)}


def needs_anchors(rig):
    if not hasattr(rig.comfy.nodes.comfy.context_windows, "WindowingState"):
        pytest.skip("this ComfyUI's windows have no anchor frame")


@pytest.mark.parametrize(
    "windows",
    [
        {},
        {"schedule": "batched"},
        {"schedule": "standard_uniform", "fuse_method": "flat"},
        {"schedule": "standard_uniform", "context_stride": 2, "frames": 3},
        {"schedule": "looped_uniform", "closed_loop": True, "context_stride": 3},
        {"causal_window_fix": False, "fuse_method": "relative"},
        {"latent_retain_index_list": "0"},
    ],
    ids=str,
)
def test_each_window_gets_its_slice_of_the_planned_bias(rig, inputs, windows):
    if windows.keys() & {"causal_window_fix", "latent_retain_index_list"}:
        needs_anchors(rig)
    assert_planned_as_the_twin(rig, windowed(rig.comfy, rig.model(), **windows), inputs)


def test_the_windows_node_may_come_after_the_patch(rig, inputs):
    after = windowed(rig.comfy, rig.patch(mode="planned"), freenoise=True)
    before = rig.patch(windowed(rig.comfy, rig.model(), freenoise=True), mode="planned")
    assert torch.equal(rig.sample(after, **inputs), rig.sample(before, **inputs))


def test_skip_layer_guidances_own_sweep_is_steered_too(rig, inputs):
    skipping = {"double_layers": "1", "single_layers": "", "scale": 1.0}
    model = rig.comfy.one(
        "SkipLayerGuidanceDiT", model=rig.model(), start_percent=0, end_percent=1, **skipping
    )
    model, passes = rig.watch(rig.patch(windowed(rig.comfy, model), mode="planned"))
    rig.sample(model, steps=1, **inputs)
    # Three windows with the negative and the positive prompt, then its three.
    assert [each.steered for each in passes] == [False, True] * 3 + [True] * 3


def test_two_experts_follow_one_plan(rig):
    high, low = (
        rig.patch(windowed(rig.comfy, rig.model(kind)), mode="planned", n_tsg=ALL)
        for kind in ("t2v", "t2v_low")
    )
    record = rig.record(rig.two_experts(high, low, 2, positive=rig.encode(text="G cat | G dog")))
    (plan,) = record.carried
    assert record.steered_steps == 4
    assert sorted(set(row) == {True} for row in plan.rows.values()) == [False, True]


@pytest.mark.parametrize(
    ("mode", "windows", "message"),
    [
        ("cfg+tsg", {}, "Set the mode to planned"),
        ("direct", {}, "Set the mode to planned"),
        ("planned", {"dim": 3, "frames": 2}, "Set dim to 2"),
    ],
)
def test_refused_before_sampling(rig, mode, windows, message):
    model, passes = rig.watch(rig.patch(windowed(rig.comfy, rig.model(), **windows), mode=mode))
    with pytest.raises(ValueError, match=message):
        rig.sample(model)
    assert not passes


def family_rig(comfy, kind, module, extras):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"this ComfyUI has no {module}")
    comfy.load_extras("context_windows", extras)
    return kind(comfy)


def test_minimax_in_windows_is_refused(comfy):
    minimax = family_rig(comfy, MiniMaxRig, "comfy.ldm.minimax", "minimax_h3")
    with pytest.raises(ValueError, match="TSG Long Video"):
        minimax.sample(windowed(comfy, minimax.patch(mode="planned")))


@pytest.mark.parametrize("kind", ["text", "guides"])
def test_ltx_video_and_sound_in_windows(comfy, kind):
    ltx = family_rig(comfy, LTXRig, "comfy.ldm.lightricks.duration_head", "lt")
    inputs = ltx.inputs(kind, spec=ltx.spec("dog only 0-0.7s\ndoor only 1.3-1.7s"))
    model = windowed(comfy, ltx.model, schedule="standard_uniform")
    found = ltx.sample(ltx.patch(model, mode="planned", n_tsg=ALL), inputs, cfg=3.0)
    bias = key_bias(ltx.record(found[0]), 1024)
    heard = sound_bias(bias, torch.arange(7) / 3, 25, 52)
    now = {}

    def one_prompt_at_a_time(executor, model, conds, *args):
        outputs = []
        for now["place"] in range(2):
            alone = [cond if place == now["place"] else None for place, cond in enumerate(conds)]
            outputs.append(executor(model, alone, *args)[now["place"]])
        return outputs

    def override(kernel, q, k, v, heads, **keywords):
        if k.shape[1] != 1024 or now["place"]:
            return kernel(q, k, v, heads, **keywords)
        window = keywords["transformer_options"]["context_window"]
        if q.shape[2] == 32:  # video, with 4 tokens a frame and any guides after them
            rows = window.get_tensor(bias[None, None])[0, 0].repeat_interleave(4, 0)
        else:
            rows = window.modality_windows[1].get_tensor(heard[None, None])[0, 0]
        mask = torch.nn.functional.pad(rows, (0, 0, 0, q.shape[1] - len(rows)))
        return planned_attention(q, k, v, heads, mask[None], cfg=3.0)

    twin = model.clone()
    twin.add_wrapper_with_key("calc_cond_batch", "twin", one_prompt_at_a_time)
    twin.model_options["transformer_options"]["optimized_attention_override"] = override
    streams = zip(found, ltx.sample(twin, inputs, cfg=3.0), ltx.sample(model, inputs, cfg=3.0), strict=True)
    for ours, expected, stock in streams:
        assert torch.dist(ours, expected) < 0.02 * torch.dist(stock, expected)
