"""No tensor of ours breaks the rules of the memory compiler that ComfyUI has had since about 0.35."""

import copy

import pytest
import torch
from support.comfy_graphs import Rig
from support.lifetimes import under_lifetime_check

pytestmark = pytest.mark.comfyui
SETTINGS = pytest.mark.parametrize(
    "settings",
    [{"mode": "planned"}, {"mode": "direct"}, {"mode": "cfg+tsg"}, {"mode": "cfg+tsg", "layers": "2-"}],
    ids=lambda settings: " ".join(settings.values()),
)
CHOICE = "(G dog & G !door) | (G door & G !dog)"


@pytest.fixture
def deep(family):
    """Its model with a third block, so that a shared prefix skips one block and replays another."""
    network = family.model.model.diffusion_model
    blocks = getattr(network, "blocks", None) or network.transformer_blocks
    blocks.append(copy.deepcopy(blocks[0]))
    yield family
    del blocks[-1]


def sample_checked(rig, model, **settings):
    model, lifetimes = under_lifetime_check(rig.patch(model, n_tsg=3, **settings))
    video, _ = rig.sample(model, rig.inputs(spec=rig.spec(CHOICE)), cfg=2.0)
    assert lifetimes.blocks_seen and rig.record(video).steered_steps == 3
    return video


@SETTINGS
def test_memory_compiler_on_ltx_and_minimax(deep, settings):
    sample_checked(deep, deep.model, **settings)


@SETTINGS
def test_memory_compiler_on_wan(comfy, settings):
    rig = Rig(comfy)
    model, lifetimes = under_lifetime_check(rig.patch(**settings))
    assert rig.record(rig.sample(model)).steered_steps >= 2 and lifetimes.blocks_seen


@pytest.mark.parametrize("mode", ["planned", "direct", "cfg+tsg"])
def test_memory_compiler_on_minimax_with_head_groups_of_unequal_size(minimax, mode, monkeypatch):
    from comfy.ldm.minimax import model as h3

    whole = h3.optimized_attention

    def in_groups(q, k, v, heads, **keywords):
        qkv = [x if torch.is_tensor(x) else x.take() for x in (q, k, v)]
        first, both = (whole(*(x[:, :n] for x in qkv), n, **keywords) for n in (1, heads))
        return torch.cat([first, both[..., first.shape[-1] :]], dim=-1)

    monkeypatch.setattr(h3, "optimized_attention", in_groups)
    assert minimax.record(sample_checked(minimax, minimax.model, mode=mode)).traces.before.isfinite().all()


def test_the_check_catches_a_tensor_kept_into_the_next_block(ltx):
    kept = []

    def override(kernel, q, k, *args, **keywords):
        kept[:] = [k]
        return kernel(q, k, *args, **keywords)

    model = ltx.model.clone()
    model.model_options["transformer_options"]["optimized_attention_override"] = override
    with pytest.raises(RuntimeError, match="of block 0 was freed in block 1"):
        ltx.sample(under_lifetime_check(model)[0])


def test_the_check_catches_a_block_that_frees_the_stream(minimax):
    def replace_stream(inputs, extra):
        return {"img": extra["original_block"](inputs)["img"].clone()}

    model = minimax.model.clone()
    model.set_model_patch_replace(replace_stream, "dit", "double_block", 0)
    with pytest.raises(RuntimeError, match="of block None was freed in block 0"):
        minimax.sample(under_lifetime_check(model)[0])
