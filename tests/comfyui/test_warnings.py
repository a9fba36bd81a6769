"""A run that is not steered as asked says so, every time."""

import logging

import pytest
from support.comfy_graphs import differs

pytestmark = pytest.mark.comfyui


def graph(saver="CreateVideo", rate=("fps", 16), model="patch", between="VAEDecode"):
    nodes = {
        "spec": ("TSGTemporalSpec", {"fps": 16}),
        "text": ("TSGTextEncode", {"spec": ["spec", 0]}),
        "load": ("UNETLoader", {}),
        "patch": ("TSGModelPatch", {"model": ["load", 0]}),
        "number": ("PrimitiveFloat", {"value": 30.0}),
        "sample": ("KSampler", {"model": [model, 0], "positive": ["text", 0], "latent_image": None}),
        "frames": (between, {"samples": ["sample", 0]}),
        "save": (saver, {"images": ["frames", 0], rate[0]: rate[1]}),
    }
    return {key: {"class_type": kind, "inputs": inputs} for key, (kind, inputs) in nodes.items()}


@pytest.mark.parametrize(
    ("changes", "played"),
    [
        ({}, None),
        ({"rate": ("fps", ["spec", 2])}, None),
        ({"rate": ("fps", 32), "between": "RIFE VFI"}, None),
        ({"rate": ("fps", 24)}, 24),
        ({"rate": ("fps", ["number", 0])}, 30),
        ({"saver": "VHS_VideoCombine", "rate": ("frame_rate", 8)}, 8),
    ],
)
def test_a_video_saved_at_another_rate(comfy, changes, played):
    found = list(comfy.module("nodes.host.sampling.wiring").other_frame_rates(graph(**changes)))
    assert [(node, f"plays at {played}," in text) for node, _, text in found] == [("spec", True)] * bool(
        played
    )


def test_a_later_clip_is_not_covered_by_an_earlier_clips_patch(comfy):
    nodes = graph()
    nodes["text 2"] = nodes["text"]
    inputs = {"model": ["load", 0], "positive": ["text 2", 0], "latent_image": ["frames", 0]}
    nodes["sample 2"] = {"class_type": "KSampler", "inputs": inputs}
    found = comfy.module("nodes.host.sampling.wiring").unsteered_samplers(nodes)
    assert [fault[:2] for fault in found] == [("text 2", "sample 2")]


def test_a_spec_whose_every_bias_is_zero(rig, caplog):
    with caplog.at_level(logging.WARNING):
        rig.sample(rig.patch(), positive=rig.encode(text="G (dog | !dog)"))
    assert "every bias was zero, so the video is unsteered" in caplog.text


def test_a_preset_says_which_shown_values_it_replaces(rig, caplog):
    with caplog.at_level(logging.INFO):
        rig.patch(preset="testbed-tuned", rho=1.0, eta=2.0)
    assert "uses rho 1.5, clip_min -4, clip_max 0.5 in place of the values shown" in caplog.text


@pytest.mark.parametrize("length", [36, 52])
def test_a_length_is_rounded_as_the_latent_is(rig, length):
    made = length - 3
    result = rig.sample(rig.patch(), positive=rig.encode(length=length), latent_image=rig.empty(length))
    assert rig.record(result).grid.seconds * 16 == made - 1
    exact = rig.sample(rig.patch(), positive=rig.encode(length=made), latent_image=rig.empty(made))
    assert not differs(result, exact)
