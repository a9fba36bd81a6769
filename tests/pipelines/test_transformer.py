"""One steered pass through a bare diffusers transformer."""

from collections import Counter

import pytest
import torch
from support.checkpoints import LAYERS, TEXT_WIDTH, cogvideox_transformer, wan_transformer

from tsg_bench.explicit import ExplicitSteering
from tsg_core import Spec
from tsg_core.errors import TSGError
from tsg_core.pipelines.transformer import HINT, layer_count, prepared
from tsg_core.steering.binding import bind
from tsg_core.steering.modes import steering_for
from tsg_core.steering.run import Steering
from tsg_core.steering.settings import Settings
from tsg_core.steering.step import GuidedStep

FRAMES = 5
SPEC = Spec.parse("cat appears between 0.4 and 0.6")
CAT = 1
KINDS = ["wan", "wan-i2v", "cogvideox"]


@pytest.fixture(autouse=True)
def _seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def model_and_inputs(kind):
    inputs = {"timestep": torch.tensor([900, 900]), "return_dict": False}
    if kind == "cogvideox":
        inputs["hidden_states"] = torch.randn(2, FRAMES, 16, 4, 4)
        inputs["encoder_hidden_states"] = torch.randn(2, 226, TEXT_WIDTH)
        return cogvideox_transformer(rotary=False), inputs
    inputs["hidden_states"] = torch.randn(2, 16, FRAMES, 4, 4)
    inputs["encoder_hidden_states"] = torch.randn(2, 512, TEXT_WIDTH)
    if kind == "wan":
        return wan_transformer(), inputs
    # As many image keys as text keys, so that a call cannot be told by its shape.
    inputs["encoder_hidden_states_image"] = torch.randn(2, 512, 8)
    return wan_transformer(image_dim=8, added_kv_proj_dim=48), inputs


def steering(kind=Steering, rule=None, **settings):
    binding = bind(SPEC, ["▁a", "▁cat", "</s>"])
    return kind(SPEC.on_grid(frames=FRAMES, seconds=1), binding, Settings(**settings), LAYERS, rule=rule)


def steered_output(model, inputs, run):
    outputs = []

    def forward(how):
        with prepared(model, run, how):
            outputs.append(model(**inputs)[0])
        return outputs[-1]

    GuidedStep(run, 0, HINT).conditional(forward)
    return outputs[-1]


@pytest.mark.parametrize("kind", KINDS)
def test_the_fast_pass_equals_the_papers_and_leaves_nothing_behind(kind):
    model, inputs = model_and_inputs(kind)
    plain = model(**inputs)[0]
    fast = steered_output(model, inputs, steering())
    explicit = steered_output(model, inputs, steering(ExplicitSteering))
    assert (fast - explicit).norm() < 0.01 * (fast - plain).norm()
    assert torch.equal(model(**inputs)[0], plain)


@pytest.mark.parametrize("kind", ["wan", "wan-i2v"])
def test_a_known_bias_equals_an_attention_mask_on_the_text_call(kind):
    model, inputs = model_and_inputs(kind)
    schedule = torch.linspace(-0.9, 0.9, FRAMES)
    ours = steered_output(model, inputs, steering(rule=lambda _: schedule[None]))
    mask = torch.zeros(1, 1, FRAMES * 4, 512)
    mask[..., CAT] = schedule.repeat_interleave(4)
    for block in model.blocks:
        block.attn2.register_forward_pre_hook(lambda _, args: (*args[:2], mask, None))
    torch.testing.assert_close(ours, model(**inputs)[0], atol=5e-6, rtol=0)


@pytest.mark.parametrize(("kind", "again"), [("wan", {"2.attn2.to_q"}), ("cogvideox", {"2.attn1.to_q"})])
def test_nothing_before_the_first_bias_is_computed_twice(kind, again):
    model, inputs = model_and_inputs(kind)
    expected = steered_output(model, inputs, steering(layers="2", mode="direct"))
    calls = Counter()
    for name, module in (model.blocks if kind == "wan" else model.transformer_blocks).named_modules():
        if name.endswith("to_q"):
            module.register_forward_hook(lambda *_, name=name: calls.update([name]))
    assert torch.equal(steered_output(model, inputs, steering(layers="2")), expected)
    assert {name for name, count in calls.items() if count > 1} == again


@pytest.mark.parametrize("kind", ["wan", "cogvideox"])
def test_fused_projections_are_steered_alike(kind):
    model, inputs = model_and_inputs(kind)
    expected = steered_output(model, inputs, steering())
    model.fuse_qkv_projections()
    torch.testing.assert_close(steered_output(model, inputs, steering()), expected, atol=1e-5, rtol=0)


def test_other_back_ends_are_set_aside_for_the_text_call_and_where_they_quantise():
    model, inputs = model_and_inputs("wan")
    expected = steered_output(model, inputs, steering())
    for block in model.blocks:
        block.attn2.processor._attention_backend = "flash"  # not installed, so it would fail if called
        block.attn1.processor._attention_backend = "sage"
    assert torch.equal(steered_output(model, inputs, steering()), expected)
    assert {block.attn2.processor._attention_backend for block in model.blocks} == {"flash"}


def test_planned_mode_gives_the_text_call_to_the_chosen_back_end(monkeypatch):
    from diffusers.models import attention_dispatch

    (model, inputs), paper, backends = model_and_inputs("wan"), steering(), []
    dispatch = attention_dispatch.dispatch_attention_fn
    monkeypatch.setattr(
        attention_dispatch,
        "dispatch_attention_fn",
        lambda *qkv, backend: backends.append(backend) or dispatch(*qkv),
    )
    for block in model.blocks:
        block.attn2.processor._attention_backend = "flash"
    steered_output(
        model, inputs, steering_for(paper.grid, paper.binding, Settings(mode="planned"), len(model.blocks))
    )
    assert set(backends) == {"flash"}


def test_a_layer_that_escapes_steering_is_an_error():
    model, inputs = model_and_inputs("wan")
    model.blocks[1].attn2.set_processor(lambda attention, hidden_states, *_: hidden_states)
    with pytest.raises(TSGError, match="attention processor"):
        steered_output(model, inputs, steering())


def test_another_architecture_is_refused():
    with pytest.raises(TSGError, match="cannot steer a Linear"):
        layer_count(torch.nn.Linear(1, 1))
