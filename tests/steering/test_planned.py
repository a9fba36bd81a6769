"""Planned mode's attention against a full matrix in float64, and its bookkeeping."""

import math
from dataclasses import replace

import pytest
import torch
from support.steering import attend, error, tensors

from tsg_bench.baselines import published_bias, settings_of
from tsg_core import Spec
from tsg_core.errors import TSGError
from tsg_core.logic.plan import Plan
from tsg_core.steering.binding import Binding
from tsg_core.steering.fusion import guidance
from tsg_core.steering.modes import steering_for
from tsg_core.steering.phrases import Cover
from tsg_core.steering.planned_bias import MOST_BOOST, boost_for, gain_at
from tsg_core.steering.presets import TESTBED_TUNED, unused_preset, with_preset
from tsg_core.steering.settings import Settings
from tsg_core.steering.sound import Soundtrack

SPEC = "dog only before 1.5s\ncat after 2s"
GAIN = 1.45
DOG, CAT = [1] * 3 + [-1] * 4, [0] * 4 + [1] * 3  # wanted, free or forbidden
BINDING = Binding(
    {"dog": (2,), "cat": (5, 6)},
    {"dog": ("dog",), "cat": ("cat",)},
    phrases={"dog": Cover((1, 2, 3), ("a dog runs",))},
)
EITHER = "G[1/2, 1] (dog & !cat) | G[1/2, 1] (cat & !dog)"


def planned(spec=SPEC, binding=BINDING, earlier=None, plan=None, cfg=1.0, **settings):
    grid = Spec.parse(spec).on_grid(frames=7, seconds=3)
    settings = settings_of(**{"mode": "planned"} | settings)
    return steering_for(grid, binding, settings, 1, earlier=earlier, plan=plan, cfg=cfg)


@pytest.fixture
def copies(monkeypatch):
    """Fixes the number of copies that the share of attention would decide."""

    def fix(count):
        def boost(share, tokens, cfg, copying):
            return math.log(gain_at(cfg) * (count if copying else 1))

        monkeypatch.setattr("tsg_core.steering.planned.boost_for", boost)

    return fix


def reference(q, k, v, frames=range(7), first=0, copies=1, gain=GAIN, heads=slice(None), soft=()):
    """The output, and each key's weight in it, with the bias written out on a full matrix.

    In the `soft` places, a wanted phrase is quieter beside a forbidden frame, and plain beside a free one.
    """
    logits = q.double() @ k.double().mT * q.shape[-1] ** -0.5
    gains = torch.ones_like(logits)
    size = (q.shape[2] - first) // len(frames)
    for place, frame in enumerate(frames):
        rows = slice(first + place * size, first + (place + 1) * size)
        for wishes, phrase, words in ((DOG, [1, 2, 3], [2]), (CAT, [5, 6], [5, 6])) * (frame is not None):
            if wishes[frame] > 0 and place in soft:
                gains[:, heads, rows, phrase] = math.exp(min(wishes[frame - 1 : frame + 2]))
            elif wishes[frame] > 0:
                logits[:, heads, rows, words] += math.log(copies)
                gains[:, heads, rows, words] = gain
            elif wishes[frame] < 0:
                logits[:, heads, rows, phrase] = -math.inf
    weights = logits.softmax(-1) * gains
    return weights @ v.double(), weights


@pytest.mark.parametrize(("layout", "count"), [("cross", 1), ("cross", 5), ("joint", 1)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 1e-2)])
@pytest.mark.parametrize("clips", [1, 2])
def test_attention_and_traces_match_the_full_matrix(layout, count, dtype, tolerance, clips, copies):
    copies(count)
    q, k, v = tensors(layout, clips=clips, dtype=dtype)
    first, run = 24 * (layout == "joint"), planned()
    expected, weights = reference(q, k, v, first=first, copies=count)
    assert error(attend(run, layout, q, k, v), expected) < tolerance
    assert error(torch.nn.functional.scaled_dot_product_attention(q, k, v), expected) > 5 * tolerance
    cat = weights[:, :, first:, 5:7].sum(-1).unflatten(2, (7, -1)).mean(dim=(1, 3))
    assert error(run.traces().after[:, 1], cat) < tolerance
    assert run.traces().bias[0].sign().tolist() == [DOG, CAT]
    assert run.traces().after[:, 0, 3:].max() < 1e-9 < 1e-3 < run.traces().before[:, 0, 3:].min()


def test_long_joint_attention_copies_no_keys_and_leaves_them_as_they_were():
    q, k, v = tensors("joint", clips=1, heads=1, positions=150)
    before, stores = (k.clone(), v.clone()), set()

    def kernel(queries, keys, values):
        stores.add(keys.untyped_storage().data_ptr())
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values)

    found = attend(planned(), "joint", q, k, v, kernel=kernel)
    assert stores == {k.untyped_storage().data_ptr()}
    assert torch.equal(k, before[0]) and torch.equal(v, before[1])
    assert error(found, reference(q, k, v, first=24)[0]) < 1e-5


def test_a_kernel_may_centre_the_keys_in_place():
    q, k, v = tensors("joint", clips=1, heads=1, positions=150)
    k += 1
    run = planned()
    attend(run, "joint", q, k, v)  # The first step measures attention on all the keys at once.
    expected = reference(q, k, v, first=24)[0]

    def kernel(queries, keys, values):
        keys -= keys.mean(dim=2, keepdim=True)
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values)

    assert error(attend(run, "joint", q, k, v, kernel=kernel), expected) < 1e-5


def test_the_kernel_is_called_once_for_each_distinct_row_of_the_plan():
    run, calls = planned("dog twice", Binding({"dog": (2,)})), []
    q, k, v = tensors("cross", clips=1)

    def kernel(queries, keys, values):
        calls.append(queries.shape[2])
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values)

    for _ in range(3):
        calls.clear()
        attend(run, "cross", q, k, v, kernel=kernel)
    assert len(run.plans[0].cuts) == 2 == len(calls) and sum(calls) == 70


@pytest.mark.parametrize("frames", [[4, 5, 6], [None, *range(7)], [6, 0, 2, None], [0, 1, 1, 4, 4]])
def test_a_pass_may_see_any_frames(frames, copies):
    copies(2)
    q, k, v = tensors("cross", frames=len(frames))
    run = planned()
    with run.steered_pass(frames=frames):
        assert error(run.cross(0, q, k, v), reference(q, k, v, frames, copies=2)[0]) < 1e-5


# 25 tokens at 8 a second. The dog's last frame is at 1 s, and is the nearest until 1.25 s.
SOUND = Soundtrack(8, tuple(range(25)))
HEARD, SOFT = [(token + 2) // 4 for token in range(25)], [9, 14]


def test_sound_hears_a_phrase_quietly_at_its_edges(copies):
    copies(1)
    q, k, v = tensors("cross", frames=25, positions=1)
    assert error(planned().sound(0, q, k, v, SOUND), reference(q, k, v, HEARD, soft=SOFT)[0]) < 1e-5
    assert error(reference(q, k, v, HEARD)[0], reference(q, k, v, HEARD, soft=SOFT)[0]) > 1e-3


def test_joint_attention_steers_both_channels_of_the_sound_before_the_video():
    q, k, v = tensors("joint", text=24 + 50, positions=1)
    found = attend(planned(), "joint", q, k, v, text=74, sound=Soundtrack(8, SOUND.tokens * 2))
    frames, soft = [*HEARD, *HEARD, *range(7)], [*SOFT, *(25 + token for token in SOFT)]
    assert error(found, reference(q, k, v, frames, first=24, soft=soft)[0]) < 1e-5


def test_cfg_takes_the_place_of_the_gain_and_heads_can_be_chosen(copies):
    copies(1)
    q, k, v = tensors("cross")
    for cfg, gain in ((1.5, 1.3), (4.5, 1.1)):
        expected = reference(q, k, v, gain=gain, heads=slice(1, None))[0]
        assert error(attend(planned(heads="1-", cfg=cfg), "cross", q, k, v), expected) < 1e-5


@pytest.mark.parametrize("cfg", [1.0, 3.5, 7.0])
def test_the_boost_grows_as_the_share_shrinks_and_stays_within_two_logits(cfg):
    boosts = [boost_for(share, 1, cfg, copying=True) for share in (0.9, 0.1, 0.01, 0.001, 1e-9, 0.0)]
    assert boosts == sorted(boosts) and boosts[0] == pytest.approx(math.log(gain_at(cfg)))
    assert 1.8 < boosts[3] == boosts[-1] <= MOST_BOOST == 2
    for copying in (True, False):
        assert 0 < boost_for(0.001, 30, cfg, copying) < boost_for(0.001, 2, cfg, copying) / 5


def test_each_clip_is_boosted_by_its_own_share():
    q, k, v = tensors("cross")
    q[0] += 4 * k[0, :, 2, None]
    q[1] -= 4 * k[1, :, 2, None]
    run = planned()
    together = attend(run, "cross", q, k, v)
    assert run.traces().bias[:, 0, 0].exp().tolist() == pytest.approx([GAIN, 5 * GAIN])
    assert torch.allclose(together[1:], attend(planned(), "cross", q[1:], k[1:], v[1:]), atol=1e-6)


def test_more_concepts_than_a_head_has_channels():
    names = [f"thing{letter}" for letter in "abcdef"]
    binding = Binding({name: (key,) for key, name in enumerate(names)})
    run, (q, k, v) = planned("\n".join(f"G {name}" for name in names), binding), tensors("cross", dim=4)
    attend(run, "cross", q, k, v)
    weights = (q @ k.mT / 2).softmax(-1)[..., :6].unflatten(2, (7, -1)).mean(dim=(1, 3))
    assert error(run.traces().before, weights.mT) < 1e-5


def test_a_prompt_of_nothing_but_hidden_words_is_left_alone():
    q, k, v = tensors("cross", text=2, real=2)
    found = attend(planned("G !dog", Binding({"dog": (0, 1)})), "cross", q, k, v)
    assert torch.equal(found, torch.nn.functional.scaled_dot_product_attention(q, k, v))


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


def test_eta_scales_the_bias_and_a_ramp_spreads_the_change(copies):
    copies(1)
    up = math.log(GAIN)
    assert levels(planned(eta=0.5)) == pytest.approx([up / 2] * 3 + [-12] * 4)
    fade = [(2 * up - 4) / 3, (up - 8) / 3]
    assert levels(planned(ramp=1.5)) == pytest.approx([up, up, *fade, -24, -24, -24], abs=1e-5)


def test_a_word_that_another_concept_needs_is_not_lowered_and_the_user_is_told():
    run = planned("no dog throughout\nF G cat", Binding({"dog": (2,), "cat": (2, 3)}), eta=1e-9)
    assert "not hidden while cat needs the same words" in run.summary()
    q, k, v = tensors("cross")
    both, alone = (planned(text, run.binding) for text in ("G !dog & G cat", "G cat"))
    assert torch.equal(attend(both, "cross", q, k, v), attend(alone, "cross", q, k, v))


def test_an_or_is_hidden_with_either_of_its_concepts():
    binding = Binding({"dog": (1,), "cat": (3,)}, ors={2: frozenset(["dog", "cat"])})
    q, k, v = tensors("cross")

    def hears_it(spec):
        other = v.index_fill(2, torch.tensor([2]), 9.0)
        return not torch.equal(*(attend(planned(spec, binding), "cross", q, k, each) for each in (v, other)))

    assert hears_it("G dog & G cat") and not hears_it("G dog & G !cat") and not hears_it("G !dog & G cat")


def test_a_plan_that_asks_for_nothing_is_reported():
    run = planned("G (dog | true)", plan=Plan({"dog": (None,) * 7}))
    attend(run, "cross", *tensors("cross"))
    assert "every bias was zero" in run.summary()


def test_a_concept_beyond_the_keys_is_refused():
    with pytest.raises(TSGError, match="attends to only 24"):
        attend(
            planned(binding=replace(BINDING, tokens={"dog": (2,), "cat": (30,)})), "cross", *tensors("cross")
        )


def test_after_the_first_steps_a_layer_reads_nothing_back_from_the_device():
    run = planned(EITHER)
    for _ in range(2):
        attend(run, "cross", *tensors("cross"))
    q, k, v = tensors("cross", device="meta")
    assert attend(run, "cross", q, k, v).shape == q.shape


def test_planned_settings():
    settings = Settings(mode="planned")
    assert (settings.guided_steps(20), settings.guided_steps(4)) == (20, 4)
    assert not replace(settings, rho=0).active
    assert with_preset(settings, TESTBED_TUNED) == settings
    for name in ("ramp", "cap"):
        with pytest.raises(TSGError, match=f"{name} must be 0 or more"):
            Settings(**{name: -1})


def test_values_that_a_mode_ignores_are_named():
    assert (
        Settings(mode="planned", rho=3, tau=2).unused().startswith("The mode planned ignores rho 3, tau 2.")
    )
    assert Settings(ramp=1).unused() == "The mode cfg+tsg ignores ramp 1."
    assert (
        Settings(mode="planned", eta=2, ramp=1).unused() is Settings(mode="planned", rho=0).unused() is None
    )
    assert "ignores the preset" in unused_preset(Settings(mode="planned"), TESTBED_TUNED)
    assert unused_preset(Settings(), TESTBED_TUNED) is None


def test_the_signed_baseline_is_two_logits_either_way_on_the_words():
    q, k, v = tensors("cross")
    bias = torch.zeros(7, 24)
    bias[:, 2], bias[:, 5:7] = 2 * torch.tensor(DOG), 2 * torch.tensor(CAT)[:, None]
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, bias.repeat_interleave(10, 0))
    assert error(attend(planned(mode="signed"), "cross", q, k, v), expected) < 1e-5
    assert settings_of("signed").guided_steps(20) == 20


def test_prompt_relay_by_its_formula_and_as_a_mask():
    cost = 23.8585
    assert published_bias([True] * 7 + [False]) == pytest.approx(
        [-4 * cost, -cost, 0, 0, 0, -cost, -4 * cost, -9 * cost], rel=1e-4
    )
    assert levels(planned(mode="relay")) == pytest.approx([-cost * n**2 for n in range(-1, 6)], rel=1e-4)
    assert levels(planned(mode="relay-hard")) == [0] * 3 + [-24] * 4
    assert settings_of("relay").guided_steps(20) == 20


def test_the_cap_limits_only_a_small_residual():
    cond, uncond = torch.ones(2, 4), torch.zeros(2, 4)
    steered = cond + torch.tensor([[0.01], [1.0]])
    assert guidance(cond, uncond, steered, 5, 1)[:, 0].tolist() == pytest.approx([5, 5])
    assert guidance(cond, uncond, steered, 5, 1, cap=2)[:, 0].tolist() == pytest.approx([0.1, 5], rel=1e-4)
