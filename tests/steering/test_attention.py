import json
from pathlib import Path

import pytest
import torch
from support.steering import attend, check_against_reference, error, steering, tensors
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as plain

from tsg_bench.explicit import ExplicitSteering
from tsg_core import Spec, TSGError
from tsg_core.logic.templates import TEMPLATES
from tsg_core.steering.bias import GradientRule, key_bias
from tsg_core.steering.binding import Binding
from tsg_core.steering.kernels import chunked, logsumexp
from tsg_core.steering.kernels.keys import TextKeys, distinct_keys
from tsg_core.steering.run import Steering
from tsg_core.steering.settings import Settings

LINES = (Path(__file__).parents[1] / "vectors" / "steering.jsonl").read_text(encoding="utf-8").splitlines()
layouts = pytest.mark.parametrize("layout", ["cross", "joint"])


@pytest.mark.parametrize("kind", [Steering, ExplicitSteering])
@pytest.mark.parametrize(
    "case", [*map(json.loads, LINES)], ids=lambda case: f"{case['layout']}-{case['eta']}"
)
def test_vectors(case, kind):
    grid = Spec.parse(case["spec"]).on_grid(frames=case["frames"], seconds=case["seconds"])
    settings, text = Settings(eta=case["eta"]), case["text_keys"]
    q, k, v, output, bias = (
        torch.tensor(case[name], dtype=torch.float64)[None] for name in ("q", "k", "v", "output", "bias")
    )
    run = kind(grid, Binding(case["tokens"]), settings, 1)
    torch.testing.assert_close(attend(run, case["layout"], q, k, v, text), output, atol=1e-8, rtol=0)

    seen = []
    spy = kind(grid, run.binding, settings, 1, rule=lambda traces: seen.append(traces) or traces)
    attend(spy, case["layout"], q, k, v, text)
    traces = torch.tensor([case["traces"][name] for name in grid.concepts], dtype=torch.float64)
    torch.testing.assert_close(seen[0][0], traces.transpose(0, 1), atol=1e-8, rtol=0)
    keys = TextKeys.build([case["tokens"][name] for name in grid.concepts], text, text, q)
    found = key_bias(run.rule(seen[0]), keys.centred_members, settings)
    torch.testing.assert_close(found, bias[..., keys.order], atol=1e-8, rtol=0)


@layouts
@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float64, 1e-10), (torch.float32, 1e-5), (torch.float16, 1e-3), (torch.bfloat16, 6e-3)],
)
def test_each_precision_matches_the_reference(layout, dtype, tolerance):
    check_against_reference(steering(), layout, *tensors(layout, dtype=dtype), tolerance)


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.id)
def test_each_template_matches_autograd(template):
    run = steering(template.text(["dog", "cat", "bird"][: len(template.roles)]), frames=13)
    check_against_reference(run, "cross", *tensors("cross", frames=13), 1e-5)


@layouts
@pytest.mark.parametrize(
    "settings",
    [
        Settings(tau=0.3),
        Settings(eta=8, clip_min=-8, clip_max=8),
        Settings(clip_min=0),
        Settings(heads="0, 2"),
    ],
)
def test_settings_match_the_reference(layout, settings):
    check_against_reference(steering(settings=settings), layout, *tensors(layout), 1e-5)


@layouts
@pytest.mark.parametrize("elements", [1, 500, 3000])
def test_chunk_size_changes_nothing(layout, elements, monkeypatch):
    monkeypatch.setattr(chunked, "scratch_elements", lambda like: elements)
    check_against_reference(steering(), layout, *tensors(layout), 1e-5)


@pytest.mark.parametrize(("real", "distinct"), [(24, 24), (23, 24), (11, 12), (3, 4), (0, 1)])
def test_any_amount_of_padding(real, distinct):
    q, k, v = tensors("cross", real=real)
    assert distinct_keys(k, v) == distinct
    if real > 8:
        check_against_reference(steering(), "cross", q, k, v, 1e-5)


def test_a_concept_inside_the_identical_keys_keeps_its_own_bias():
    check_against_reference(steering(), "cross", *tensors("cross", real=3), 1e-5)


@layouts
def test_concepts_that_cover_the_whole_prompt(layout):
    run = steering(tokens={"dog": range(12), "cat": range(12, 24)})
    check_against_reference(run, layout, *tensors(layout, real=24), 1e-5)


@pytest.mark.parametrize("which", [1, 2])
def test_padding_that_differs_in_one_value_is_not_collapsed(which):
    qkv = tensors("cross")
    qkv[which][1, 2, 20, 5] += 3
    check_against_reference(steering(), "cross", *qkv, 1e-5)


def test_joint_attention_without_a_fused_kernel(monkeypatch):
    monkeypatch.setattr(logsumexp, "scratch_elements", lambda like: 500)
    qkv = tensors("joint")
    with sdpa_kernel(SDPBackend.MATH):
        assert logsumexp.fused(*qkv, 1.0) is None
        check_against_reference(steering(), "joint", *qkv, 1e-5)


def test_joint_attention_when_the_fused_kernel_fails(monkeypatch, caplog):
    def changed(*arguments):
        raise RuntimeError("no such operator")

    monkeypatch.setattr(logsumexp, "fused", changed)
    check_against_reference(steering(), "joint", *tensors("joint"), 1e-5)
    assert "no such operator" in caplog.text


@layouts
def test_a_clip_does_not_depend_on_its_neighbours(layout):
    qkv = tensors(layout, clips=3)
    together = attend(steering(), layout, *qkv)
    assert error(attend(steering(), layout, *(x[1:2] for x in qkv)), together[1:2]) < 1e-6


@layouts
def test_other_heads_and_text_queries_are_left_alone(layout):
    qkv = tensors(layout)
    out, expected = (
        attend(steering(settings=Settings(heads="1")), layout, *qkv, scale=0.4),
        plain(*qkv, scale=0.4),
    )
    assert error(out[:, ::2], expected[:, ::2]) < 1e-6
    assert error(out[:, 1], expected[:, 1]) > 0.01
    if layout == "joint":
        assert error(out[:, :, :24], expected[:, :, :24]) < 1e-6


@layouts
def test_inputs_stay_as_they_were_and_autocast_changes_nothing(layout):
    qkv = tensors(layout)
    expected = attend(steering(), layout, *qkv)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(attend(steering(), layout, *qkv), expected)
    assert all(map(torch.equal, qkv, tensors(layout)))


def test_huge_logits_and_flat_traces_stay_finite():
    q, k, v = tensors("cross", dtype=torch.float16)
    for queries in (q * 1000, q * 0):
        assert attend(steering(), "cross", queries, k, v).isfinite().all()


def test_steering_moves_attention_toward_the_spec_and_a_negated_rule_away():
    def gain(sign):
        run = steering("G[0, 1/2) !dog & G[1/2, 1] dog")
        base = GradientRule(run.grid, run.settings)
        run.rule = lambda traces: sign * base(traces)
        attend(run, "cross", *tensors("cross"))
        return (run.traces().after - run.traces().before)[:, 0].sign()

    wanted = torch.tensor([-1.0] * 3 + [1.0] * 4).expand(2, -1)
    assert torch.equal(gain(1), wanted)
    assert torch.equal(gain(-1), -wanted)


def test_a_rule_may_return_a_fixed_schedule():
    schedule = torch.linspace(-1, 1, 14).view(2, 7)
    run = steering(rule=lambda traces: schedule)
    check_against_reference(run, "cross", *tensors("cross"), 1e-5)
    torch.testing.assert_close(run.traces().bias[0], schedule)


def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(TSGError, match=r"80 video tokens.*7 latent frames"):
        attend(steering(), "cross", *tensors("cross", frames=8))
    with pytest.raises(TSGError, match=r"token 8 of the prompt.*only 6"):
        attend(steering(), "cross", *tensors("cross", text=6))
    with pytest.raises(TSGError, match="3 heads"):
        attend(steering(settings=Settings(heads="3")), "cross", *tensors("cross"))


@pytest.mark.parametrize(("tokens", "stride"), [(99_864, 21_504), (110_000, 128)])
def test_keys_too_far_apart_for_32_bits_are_packed_for_the_efficient_kernel(tokens, stride):
    keys = torch.empty(1, tokens, 3, 56, 128, device="meta")[:, :, 1].transpose(
        1, 2
    )  # as MiniMax H3 has them
    assert logsumexp.within_int32(keys).stride(2) == stride
