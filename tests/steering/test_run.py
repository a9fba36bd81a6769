import types

import pytest
import torch
from support.steering import attend, error, steering, tensors
from torch.utils._python_dispatch import TorchDispatchMode

from tsg_core import TSGError
from tsg_core.logic.templates import TEMPLATES
from tsg_core.steering.fusion import guidance
from tsg_core.steering.prefix import Prefix
from tsg_core.steering.settings import Settings
from tsg_core.steering.traces import Traces


def test_a_missed_layer_fails_the_pass_and_the_next_pass_starts_afresh():
    run, qkv = steering(layers=6, settings=Settings(layers="1-5")), tensors("cross")
    assert [run.selects(layer) for layer in (0, 1)] == [False, True]
    with (
        pytest.raises(TSGError, match=r"2 of 5 .*layers 2-3, 5\. Remove NAG"),
        run.steered_pass(hint="Remove NAG"),
    ):
        run.cross(1, *qkv), run.cross(4, *qkv)
    with pytest.raises(TSGError, match="layers 1, 4"), run.steered_pass():
        [run.cross(layer, *qkv) for layer in (2, 3, 5)]
    assert run.passes == 0


def test_the_summary_counts_steps_and_not_evaluations():
    run, qkv = steering("G[0, 1/2) !dog & F[1/2, 1] dog"), tensors("cross")
    assert run.traces() is None
    assert run.summary().endswith("steered 0 steps x 0 layers")
    for sigma in (0.9, 0.8, 0.8):
        with run.steered_pass(step=sigma):
            run.cross(0, *qkv)
    assert (run.steps, run.passes) == (2, 3)
    assert run.summary() == (
        "dog = tokens [1, 2] (absent 0-1s, present sometime in 1.5-3s); steered 2 steps x 1 layer"
    )


def test_the_summary_says_when_there_was_no_bias():
    run = steering(rule=lambda traces: 0 * traces)
    attend(run, "cross", *tensors("cross"))
    assert "the video is unsteered" in run.summary()


def test_a_binding_from_another_spec_is_refused():
    with pytest.raises(TSGError, match="bound to horse"):
        steering("G horse")


def test_traces_are_means_and_merge_by_passes():
    q, k, v = tensors("cross")
    first, second, both = steering(), steering(), steering()
    for run, queries in ((first, q), (second, -q), (second, 2 * q)):
        attend(run, "cross", queries, k, v)
        attend(both, "cross", queries, k, v)
    merged = Traces.merge([first.traces(), None, second.traces()])
    assert (merged.concepts, merged.passes, merged.before.shape) == (("dog", "cat"), 3, (2, 2, 7))
    torch.testing.assert_close(merged.after, both.traces().after)
    quiet = steering(record=False)
    assert torch.equal(attend(quiet, "cross", q, k, v), attend(first, "cross", q, k, v))
    assert quiet.traces() is None


class Watch(TorchDispatchMode):
    """Notes the size of every tensor that an operation allocates."""

    def __init__(self):
        super().__init__()
        self.sizes = []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **(keywords or {}))
        if isinstance(result, torch.Tensor) and not any(
            item.alias_info for item in operation._schema.returns
        ):
            self.sizes.append(result.numel())
        return result


@pytest.mark.parametrize("layout", ["cross", "joint"])
@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.id)
def test_a_layer_makes_no_host_sync(layout, template):
    # A meta tensor has no values, so any read by the host raises.
    run = steering(template.text(["dog", "cat", "bird"][: len(template.roles)]), frames=13)
    run.collapse_padding(tensors("cross")[1])
    out = attend(run, layout, *tensors(layout, heads=1, frames=13, device="meta", dtype=torch.bfloat16))
    assert run.fuse(out, out, out, out, 5.0).is_meta


@pytest.mark.parametrize(("frames", "positions"), [(31, 880), (210, 1560)])
def test_scratch_is_bounded_at_720p_and_at_ten_times_the_frames(frames, positions):
    run = steering(frames=frames)
    run.collapse_padding(torch.arange(512).clamp(max=90).view(1, 512, 1))
    q, k = (torch.empty(1, n, 2, 128, device="meta").transpose(1, 2) for n in (4 * frames * positions, 512))
    with Watch() as watch:
        attend(run, "cross", q, k, k)
    assert [size for size in watch.sizes if size > 2**24] == [q.numel()]


def test_joint_attention_builds_no_video_by_video_matrix():
    qkv = tensors("joint", clips=1, heads=1, positions=200)
    with Watch() as watch:
        attend(steering(), "joint", *qkv)
    assert max(watch.sizes) <= 1400 * 25


def predictions(dtype=torch.float32, residual=0.1):
    cond, uncond, noise = torch.randn(3, 2, 4, 5, 16, 16, generator=torch.Generator().manual_seed(0))
    return cond.to(dtype), uncond.to(dtype), (cond + residual * noise).to(dtype)


def test_eq_1_matches_cfg_times_rho_for_each_clip():
    cond, uncond, steered = predictions()
    uncond[1] *= 50
    guided = uncond + 5 * (cond - uncond)
    fused = steering(settings=Settings(rho=0.7)).fuse(guided, cond, uncond, steered, 5.0)
    for clip in range(2):
        residual = steered[clip] - cond[clip]
        weight = 0.7 * (5 * (cond[clip] - uncond[clip])).norm() / residual.norm()
        assert error(fused[clip], guided[clip] + weight * residual) < 1e-6
    assert torch.equal(steering(settings=Settings(rho=0.0)).fuse(guided, cond, uncond, steered, 5.0), guided)


@pytest.mark.parametrize("size", [1e-4, 1.0, 1e4])
@pytest.mark.parametrize("residual", [0.0, 2e-6])
def test_rounding_noise_is_not_blown_up(size, residual):
    assert not guidance(*(size * x for x in predictions(residual=residual)), 5.0, 1.0).any()


@pytest.mark.parametrize(
    ("dtype", "residual"), [(torch.bfloat16, 1e-3), (torch.float16, 2e-4), (torch.float32, 1e-4)]
)
def test_a_small_real_residual_survives(dtype, residual):
    cond, uncond, steered = (256 * x for x in predictions(dtype, residual))
    term = guidance(cond, uncond, steered, 5.0, 1.0)
    assert error(term.norm(), 5 * (cond.float() - uncond.float()).norm()) < 1e-4


def test_a_nan_in_the_steered_pass_is_not_hidden():
    cond, uncond, steered = predictions()
    steered[0, 0, 0, 0, 0] = torch.nan
    assert guidance(cond, uncond, steered, 5.0, 1.0).flatten(1).isnan().any(dim=1).tolist() == [True, False]


def test_a_clip_with_no_bias_keeps_cfg_even_with_bf16_noise():
    run = steering(rule=lambda traces: torch.tensor([0.0, 1.0]).view(2, 1, 1, 1))
    attend(run, "cross", *tensors("cross"))
    cond, uncond, steered = predictions(torch.bfloat16, residual=0.01)
    fused = run.fuse(cond, cond, uncond, steered, 5.0)
    assert [torch.equal(*pair) for pair in zip(fused, cond, strict=True)] == [True, False]


def forward(prefix, x, calls):
    def block(index, x):
        calls.append(index)
        return x.add_(attention.forward(x) if index == prefix.first else 1)

    attention = types.SimpleNamespace(forward=lambda x: calls.append("attention") or 2 * x)
    with prefix.once(attention):
        for index in range(4):
            x = prefix.block(index, lambda index=index, x=x: {"img": block(index, x)}, {"img": x})["img"]
    return x


@pytest.mark.parametrize(("first", "expected"), [(0, [0, "attention", 1, 2, 3]), (1, [1, 2, 3]), (3, [3])])
def test_the_steered_pass_skips_what_the_conditional_pass_computed(first, expected):
    prefix, calls = Prefix(first), []
    with prefix.recording():
        cond = forward(prefix, torch.tensor([5.0]), [])
    with prefix.replaying():
        assert forward(prefix, torch.tensor([5.0]), calls) == cond
    assert calls == expected
    with prefix.replaying():
        assert forward(prefix, torch.tensor([1.0]), []) != cond


@pytest.mark.parametrize(("layout", "before", "after"), [("cross", 1, 2), ("cross", 0, 1), ("joint", 2, 0)])
def test_frames_outside_the_spec_are_left_alone(layout, before, after):
    q, k, v = tensors(layout, frames=7 + before + after)
    run, text = steering(), 24 if layout == "joint" else 0
    with run.steered_pass(frames=[None] * before + list(range(7)) + [None] * after):
        out = run.cross(0, q, k, v) if layout == "cross" else run.joint(0, q, k, v, text)
    change = (out - torch.nn.functional.scaled_dot_product_attention(q, k, v))[:, :, text:]
    moved = change.unflatten(2, (-1, 10)).abs().amax(dim=(0, 1, 3, 4)) > 1e-4
    assert moved.tolist() == [False] * before + [True] * 7 + [False] * after


def test_the_papers_method_refuses_part_of_a_clip():
    run = steering()
    with (
        pytest.raises(TSGError, match=r"sees 3 of the spec's 7.*planned"),
        run.steered_pass(frames=[2, 3, 4]),
    ):
        run.cross(0, *tensors("cross", frames=3))


def test_the_papers_class_does_not_pass_for_planned_mode():
    with pytest.raises(TSGError, match="steering_for"):
        steering(settings=Settings(mode="planned"))
