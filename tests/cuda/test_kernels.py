"""Half precision on a CUDA card against the float64 reference. Needs only torch and pytest."""

import importlib.util
from functools import partial

import pytest
import torch
from support.steering import attend, check_against_reference, error, steering, tensors
from torch.nn.attention import SDPBackend, sdpa_kernel

from tsg_core.logic.templates import TEMPLATES
from tsg_core.steering.fusion import guidance
from tsg_core.steering.kernels import logsumexp
from tsg_core.steering.run import Steering
from tsg_core.steering.settings import Settings

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")]

TOLERANCE = {torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 6e-3}
halves = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=["bf16", "fp16"])
layouts = pytest.mark.parametrize("layout", ["cross", "joint"])
on_card = partial(tensors, device="cuda", dtype=torch.float16, dim=64)


@pytest.fixture(params=[True, False], ids=["triton", "pytorch"])
def triton(request):
    if request.param and not (
        importlib.util.find_spec("triton") and torch.cuda.get_device_capability() >= (8, 0)
    ):
        pytest.skip("needs Triton and a card from Ampere on")
    return request.param


def check(triton, layout, qkv, text=24, **keywords):
    run = steering(kind=partial(Steering, triton=triton), **keywords)
    check_against_reference(run, layout, *qkv, TOLERANCE[qkv[0].dtype], text)
    assert run.used_triton == triton


@halves
def test_cross_attention_at_wan_s_sizes(triton, dtype):
    qkv = on_card("cross", frames=21, positions=1560, heads=2, text=512, real=90, dim=128, dtype=dtype)
    settings = Settings(eta=3, clip_min=-3, clip_max=3)
    check(triton, "cross", qkv, frames=21, settings=settings)


@halves
def test_joint_attention_with_cogvideox_s_text(triton, dtype):
    qkv = on_card("joint", frames=13, positions=150, heads=2, text=226, dtype=dtype)
    check(triton, "joint", qkv, 226, frames=13, settings=Settings(eta=4, clip_min=-4, clip_max=4))


@layouts
def test_float32(layout):
    check(False, layout, on_card(layout, dtype=torch.float32))


def test_a_long_prompt_with_no_padding(triton):
    check(triton, "cross", on_card("cross", text=600, real=600))


@halves
@layouts
def test_a_strong_lopsided_bias(triton, layout, dtype):
    check(triton, layout, on_card(layout, dtype=dtype), settings=Settings(eta=8, clip_min=-4, clip_max=0.5))


def test_concepts_of_many_tokens(triton):
    tokens = {"dog": tuple(range(1, 40)), "cat": (2, 45)}
    check(triton, "cross", on_card("cross", text=200, real=150, dim=128), tokens=tokens)


def test_settings_and_heads(triton):
    check(triton, "cross", on_card("cross"), settings=Settings(tau=0.3, eta=2, clip_min=-0.5, heads="0, 2"))


@pytest.mark.parametrize(
    "spec",
    [
        *(template.text(["dog", "cat", "bird"][: len(template.roles)]) for template in TEMPLATES),
        "cat appears between 1s and 2s",
        "G (dog -> F (cat | bird))",
    ],
    ids=[*(template.id for template in TEMPLATES), "until", "nested"],
)
def test_specs(triton, spec):
    check(triton, "cross", on_card("cross", frames=13), spec=spec, frames=13)


@halves
@pytest.mark.parametrize("name", ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION", "MATH"])
def test_each_attention_back_end(triton, name, dtype, caplog):
    qkv = on_card("joint", dtype=dtype)
    with sdpa_kernel(getattr(SDPBackend, name)):
        try:
            torch.nn.functional.scaled_dot_product_attention(*qkv)
        except RuntimeError:
            pytest.skip(f"this card has no {name}")
        assert (logsumexp.fused(*qkv, 1.0) is None) == (name == "MATH")
        check(triton, "joint", qkv)
    assert "TSG" not in caplog.text


@layouts
def test_a_layer_and_eq_1_make_no_host_sync(triton, layout):
    run, qkv = steering(kind=partial(Steering, triton=triton)), on_card(layout)
    first = attend(run, layout, *qkv)
    torch.cuda.set_sync_debug_mode("error")
    try:
        second = attend(run, layout, *qkv)
        run.fuse(second, first, -first, second, 5.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.equal(first, second)
    assert run.used_triton == triton


@halves
def test_eq_1(dtype):
    cond, uncond, noise = torch.randn(3, 2, 16, 21, 60, 104, device="cuda")
    predictions = [x.to(dtype) for x in (cond, uncond, cond + 0.01 * noise)]
    expected = guidance(*(x.double() for x in predictions), 5.0, 1.0)
    assert error(guidance(*predictions, 5.0, 1.0), expected) < 1e-5
