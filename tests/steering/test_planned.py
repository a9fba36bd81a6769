"""Planned mode's attention against a full matrix in float64, and its bookkeeping."""

from dataclasses import replace

import pytest
import torch
from support.steering import attend, error, tensors

from tsg_core import Spec
from tsg_core.errors import TSGError
from tsg_core.logic.plan import Plan
from tsg_core.steering.binding import Binding
from tsg_core.steering.fusion import guidance
from tsg_core.steering.kernels import framewise, logsumexp
from tsg_core.steering.modes import steering_for
from tsg_core.steering.phrases import Cover
from tsg_core.steering.presets import TESTBED_TUNED, with_preset
from tsg_core.steering.relay import published_bias
from tsg_core.steering.settings import Settings

SPEC = "dog only before 1.5s\ncat after 2s"
DOG, CAT = [0.5] * 3 + [-24] * 4, [0] * 4 + [0.5] * 3
BINDING = Binding(
    {"dog": (2,), "cat": (5, 6)},
    {"dog": ("dog",), "cat": ("cat",)},
    phrases={"dog": Cover((1, 2, 3), ("a dog runs",))},
)
EITHER = "G[1/2, 1] (dog & !cat) | G[1/2, 1] (cat & !dog)"


def planned(spec=SPEC, binding=BINDING, earlier=None, plan=None, **settings):
    grid = Spec.parse(spec).on_grid(frames=7, seconds=3)
    return steering_for(
        grid, binding, Settings(**{"mode": "planned"} | settings), 1, earlier=earlier, plan=plan
    )


def reference(q, k, v, frames=range(7), first=0, gain=3, heads=slice(None), shift=0):
    """The output, and the weights, with the bias written out."""
    logits = q.double() @ k.double().mT * q.shape[-1] ** -0.5
    gains = torch.ones_like(logits)
    size = (q.shape[2] - first) // len(frames)
    for place, frame in enumerate(frames):
        rows = slice(first + place * size, first + (place + 1) * size)
        for levels, phrase, words in ((DOG, [1, 2, 3], [2]), (CAT, [5, 6], [5, 6])) * (frame is not None):
            logits[:, heads, rows, [key + shift for key in phrase]] += levels[frame]
            gains[:, heads, rows, [key + shift for key in words]] = gain if levels[frame] > 0 else 1
    weights = logits.softmax(-1)
    return (weights * gains) @ v.double(), weights


@pytest.mark.parametrize("layout", ["cross", "joint"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 1e-2)])
@pytest.mark.parametrize("clips", [1, 2])
def test_attention_and_traces_match_the_full_matrix(layout, dtype, tolerance, clips):
    q, k, v = tensors(layout, clips=clips, dtype=dtype)
    first, run = 24 * (layout == "joint"), planned()
    expected, weights = reference(q, k, v, first=first)
    assert error(attend(run, layout, q, k, v), expected) < tolerance
    assert error(torch.nn.functional.scaled_dot_product_attention(q, k, v), expected) > 5 * tolerance
    cat = weights[:, :, first:, 5:7].amax(-1).unflatten(2, (7, -1)).mean(dim=(1, 3))
    assert error(run.traces().after[:, 1], cat) < tolerance
    assert run.traces().bias[0].tolist() == [DOG, CAT]
    assert run.traces().after[:, 0, 3:].max() < 1e-9 < 1e-3 < run.traces().before[:, 0, 3:].min()


def test_joint_attention_with_image_rows_first_and_no_fused_kernel(monkeypatch):
    monkeypatch.setattr(logsumexp, "fused", lambda *args: None)
    binding = Binding({"dog": (302,), "cat": (305, 306)}, phrases={"dog": Cover((301, 302, 303), ())})
    q, k, v = tensors("joint", text=320)
    found = attend(planned(binding=binding), "joint", q, k, v, text=320)
    assert error(found, reference(q, k, v, first=320, shift=300)[0]) < 1e-5


@pytest.mark.parametrize("frames", [[4, 5, 6], [None, *range(7)], [6, 0, 2, None]])
def test_a_pass_may_see_any_frames(frames):
    q, k, v = tensors("cross", frames=len(frames))
    run = planned()
    with run.steered_pass(frames=frames):
        assert error(run.cross(0, q, k, v), reference(q, k, v, frames)[0]) < 1e-5


def test_queries_that_are_not_whole_frames():
    heard = [0, 0, 1, None, 4, 6, 6, 6]
    q, k, v = tensors("cross", frames=8, positions=1)
    assert error(planned().sound(q, k, v, heard), reference(q, k, v, heard, gain=1)[0]) < 1e-5


def test_cfg_takes_the_place_of_the_gain_and_heads_can_be_chosen():
    q, k, v = tensors("cross")
    for cfg, gain in ((2.0, 1.5), (5.0, 1.0)):
        run = planned(heads="1-")
        with run.steered_pass(cfg=cfg):
            assert error(run.cross(0, q, k, v), reference(q, k, v, gain=gain, heads=slice(1, None))[0]) < 1e-5


def test_collapsed_padding_keeps_its_weight_in_half_precision():
    for distinct in (20, 90, 300, 500, 512):
        offsets = framewise.collapsed(512, distinct, torch.bfloat16).bfloat16().double()
        assert offsets.exp().sum().item() == pytest.approx(512, rel=1e-3)
        assert not offsets[:distinct].any()


def leaning_to(*keys):
    """A clip for each key, whose later frames attend to it."""
    q, k, v = tensors("cross")
    for clip, key in enumerate(keys):
        q[clip, :, 30:] += k[clip, :, key, None]
    return q, k, v


def test_each_clip_takes_the_side_that_it_leans_to_and_a_second_sampler_keeps_it():
    run = planned(EITHER)
    for _ in range(2):
        attend(run, "cross", *leaning_to(2, 5))
    assert [plan.hidden for plan in run.plans] == [["cat"], ["dog"]]
    assert "(clip 1: shown 1.5-3s / clip 2: hidden 0-3s)" in run.summary()
    assert run.traces().after[1, 0].max() < 1e-9
    second = planned(EITHER, earlier=run.carry())
    attend(second, "cross", *leaning_to(5, 2))
    assert second.plans == run.plans


def test_the_choice_waits_for_every_window_of_the_first_step():
    run, (q, k, v) = planned(EITHER), leaning_to(5, 5)
    for frames, rows in (([0, 1, 2], slice(30)), ([3, 4, 5, 6], slice(30, 70))):
        with run.steered_pass(step=0, frames=frames):
            run.cross(0, q[:, :, rows], k, v)
    assert [plan.hidden for plan in run.plans] == [["dog"], ["dog"]]


def test_a_ready_made_plan_is_followed_and_checked():
    plan = Plan({"dog": (False,) * 7, "cat": (None,) * 7})
    assert (
        'dog = "dog" in "a dog runs" (hidden 0-3s); cat = "cat" (left free)' in planned(plan=plan).summary()
    )
    with pytest.raises(TSGError, match="does not cover 'cat'"):
        planned(plan=Plan({"dog": plan.rows["dog"]}))


def levels(run):
    attend(run, "cross", *tensors("cross"))
    return run.traces().bias[0, 0].tolist()


def test_eta_scales_the_bias_and_a_ramp_spreads_the_change():
    assert levels(planned(eta=0.5)) == [level / 2 for level in DOG]
    assert levels(planned(ramp=1.5)) == pytest.approx([0.5, 0.5, -1, -2.5, -24, -24, -24])


def test_a_word_that_another_concept_needs_is_not_lowered_and_the_user_is_told():
    run = planned("no dog throughout\nF G cat", Binding({"dog": (2,), "cat": (2, 3)}), eta=1e-9)
    assert "not hidden while cat needs the same words" in run.summary()
    q, k, v = tensors("cross")
    both, alone = (planned(text, run.binding) for text in ("G !dog & G cat", "G cat"))
    assert torch.equal(attend(both, "cross", q, k, v), attend(alone, "cross", q, k, v))


def test_a_plan_that_asks_for_nothing_is_reported():
    run = planned("G (dog | true)", plan=Plan({"dog": (None,) * 7}))
    attend(run, "cross", *tensors("cross"))
    assert "every bias was zero" in run.summary()


def test_a_concept_beyond_the_keys_is_refused():
    with pytest.raises(TSGError, match="attends to only 24"):
        attend(
            planned(binding=replace(BINDING, tokens={"dog": (2,), "cat": (30,)})), "cross", *tensors("cross")
        )


def test_a_layer_reads_nothing_back_from_the_device():
    run = planned(EITHER)
    run.collapse_padding(torch.zeros(1, 24, 4))
    q, k, v = tensors("cross", positions=40, device="meta")
    with run.steered_pass():
        assert run.cross(0, q, k, v).shape == q.shape


def test_planned_settings():
    settings = Settings(mode="planned")
    assert (settings.guided_steps(20), settings.guided_steps(4)) == (15, 3)
    assert not replace(settings, rho=0).active
    assert with_preset(settings, TESTBED_TUNED) == settings
    for name in ("ramp", "cap"):
        with pytest.raises(TSGError, match=f"{name} must be 0 or more"):
            Settings(**{name: -1})


def test_prompt_relay_by_its_formula_and_as_a_mask():
    cost = 23.8585
    assert published_bias([True] * 7 + [False]) == pytest.approx(
        [-4 * cost, -cost, 0, 0, 0, -cost, -4 * cost, -9 * cost], rel=1e-4
    )
    assert levels(planned(mode="relay")) == pytest.approx([-cost * n**2 for n in range(-1, 6)], rel=1e-4)
    assert levels(planned(mode="relay-hard")) == [0] * 3 + [-24] * 4
    assert Settings(mode="relay").guided_steps(20) == 20


def test_the_cap_limits_only_a_small_residual():
    cond, uncond = torch.ones(2, 4), torch.zeros(2, 4)
    steered = cond + torch.tensor([[0.01], [1.0]])
    assert guidance(cond, uncond, steered, 5, 1)[:, 0].tolist() == pytest.approx([5, 5])
    assert guidance(cond, uncond, steered, 5, 1, cap=2)[:, 0].tolist() == pytest.approx([0.1, 5], rel=1e-4)
