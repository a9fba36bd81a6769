"""LTX-2 and MiniMax H3 under KJNodes' patches, in their real code."""

import pytest
import torch
from support.comfy_graphs import close, differs
from support.packs import pack_module

pytestmark = pytest.mark.comfyui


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
