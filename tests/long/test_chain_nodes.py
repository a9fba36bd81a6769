"""Chained clips through ComfyUI's nodes."""

import json

import pytest
import torch
from support.comfy_graphs import shrink
from support.comfy_server import JobFailed, inputs_of, workflow
from support.long_videos import assert_planned_as_the_twin, key_bias

from tsg_core.media.read import read_clip
from tsg_core.testbed.world import Scene, decode

pytestmark = pytest.mark.comfyui


def split(comfy, text, length=97, clip_length=33, overlap=1):
    spec = comfy.one("TSGTemporalSpec", text=text, length=length, fps=16.0)
    return comfy.one("TSGChain", spec=spec, clip_length=clip_length, overlap=overlap, choice=0)


def encoded(rig, whole, clip, prompt):
    part = rig.comfy.one("TSGChainClip", spec=whole, clip=clip)
    return {"positive": rig.comfy.one("TSGTextEncode", clip=rig.clip, prompt=prompt, spec=part)}


@pytest.mark.usefixtures("even_boost")
def test_a_clip_is_planned_by_its_own_seconds(rig):
    inputs = encoded(rig, split(rig.comfy, "dog only 0-1s\ncat only 2.5-3s"), 2, "a cat on a lawn")
    assert_planned_as_the_twin(rig, rig.model(), inputs)
    record = rig.record(rig.sample(rig.patch(mode="planned"), **inputs))
    shown = key_bias(record, 512)[:, record.binding.tokens["cat"][0]] >= 0
    assert shown.nonzero().flatten().tolist() == [2, 3, 4]


def test_a_concept_that_a_clip_needs_must_be_in_its_prompt(rig):
    with pytest.raises(ValueError, match="cat is not in the prompt"):
        encoded(rig, split(rig.comfy, "cat appears at 3s"), 2, "a lawn")


@pytest.mark.parametrize("mode", ["planned", "cfg+tsg"])
def test_a_clip_with_nothing_to_steer_is_stock_and_says_so(rig, mode):
    inputs = encoded(rig, split(rig.comfy, "cat appears at 3s"), 1, "a lawn")
    samples = rig.sample(rig.patch(mode=mode), **inputs)
    assert "asks nothing of this clip" in rig.record(samples).summary
    assert torch.equal(samples, rig.sample(rig.model(), positive=rig.plain("a lawn")))


@pytest.mark.parametrize(("length", "overlap"), [(97, 1), (81, 8), (90, 0)])
def test_joining_gives_back_the_finished_video(comfy, length, overlap):
    whole = split(comfy, "cat throughout", length, overlap=overlap)
    frames = torch.arange(200.0).view(-1, 1, 1, 1).expand(-1, 2, 2, 3)
    video = frames[:33]
    for clip in (2, 3):
        _, count, start = comfy.call("TSGChainClip", spec=whole, clip=clip, previous=video)
        first = int(start[0, 0, 0, 0]) if overlap else len(video)
        video = comfy.one("TSGJoinClips", spec=whole, previous=video, images=frames[first : first + count])
    assert torch.equal(video, frames[:length])


def test_wrong_wires_are_refused(comfy):
    whole, images = split(comfy, "cat throughout"), torch.zeros(33, 2, 2, 3)
    with pytest.raises(ValueError, match="previous has 20"):
        comfy.call("TSGChainClip", spec=whole, clip=2, previous=images[:20])
    with pytest.raises(ValueError, match="one size"):
        comfy.call("TSGJoinClips", spec=whole, previous=images, images=images[:, :1])
    with pytest.raises(ValueError, match="Connect the spec output of TSG Split into Clips"):
        comfy.call("TSGChainClip", spec=comfy.one("TSGChainClip", spec=whole, clip=1), clip=1)


@pytest.mark.parametrize(("length", "overlap"), [(97, 1), (83, 8)])
@pytest.mark.parametrize(("first", "redo"), [(12, None), (3, 1), (15, 2)])
def test_the_checker_names_the_clip_to_redo(comfy, length, overlap, first, redo):
    whole = split(comfy, "cyan appears between 2.5s and 3.2s", length, overlap=overlap)
    scene = Scene("", tuple(frozenset(["cyan"] if frame >= first else []) for frame in range(25)))
    inputs = {"labeller": comfy.one("TSGPixelLabeller"), "frames": 0, "unclear": "absent"}
    node = comfy.nodes.NODE_CLASS_MAPPINGS["TSGSpecChecker"].PREPARE_CLASS_CLONE(None)
    report = json.loads(node.execute(spec=whole, images=decode(scene.render(), 2)[:length], **inputs)[2])
    assert (report["satisfied"], report["redo_clip"]) == (redo is None, redo)
    assert [text[:11] for text in report["warnings"]] == [f"Redo clip {redo}"] * bool(redo)


def test_the_template_runs_steered(comfy_server):
    graph = shrink(workflow("v2/wan22_a14b_i2v_chain"))
    del graph["54"], graph["55"]
    job = comfy_server.run(graph)
    assert [read_clip(file).length for file in job.files if file.suffix == ".mp4"] == [241]
    assert job.outputs["13"]["tsg_chain"][0]["joins"] == [5.0, 10.0]
    prompts = [line.partition("is still. ")[2] for line in job.log.splitlines() if "Encoded: " in line]
    assert sorted(prompt.count(".") for prompt in prompts) == [1, 2, 2]
    assert job.log.count("x 3 layers") == 6 and "not be steered" not in job.log

    inputs_of(graph, "KSamplerAdvanced")[4]["noise_seed"] += 1
    assert comfy_server.run(graph).log.count("x 3 layers") == 2  # Only the last clip is made again.


@pytest.mark.parametrize("spare", [-400, 0, 400])
def test_the_sound_of_ten_clips_is_joined_in_step_and_without_a_click(comfy, spare):
    whole, rate = split(comfy, "cat throughout", 321), 44_100
    images = torch.zeros(33, 2, 2, 3)

    def sound(clip):
        """A level of its own. Models make a little more or less sound than picture."""
        return {"waveform": torch.full((1, 2, 33 * rate // 16 + spare), clip / 10), "sample_rate": rate}

    video, audio = images, sound(1)
    for clip in range(2, 11):
        inputs = {"previous": video, "images": images, "previous_audio": audio, "audio": sound(clip)}
        video, audio = comfy.call("TSGJoinClips", spec=whole, **inputs)
    wave = audio["waveform"][0, 0]
    assert len(wave) == pytest.approx(321 * rate / 16 + min(spare, 0), abs=1)
    assert (wave[round(288 * rate / 16)], wave[round(289 * rate / 16) + 1]) == pytest.approx((0.9, 1.0))
    assert wave.diff().abs().max() < 0.005


@pytest.mark.parametrize(("length", "clips"), [(321, 4), (161, 2)])
def test_a_graph_with_other_clips_than_its_length_takes_is_refused_before_sampling(
    comfy_server, length, clips
):
    graph = shrink(workflow("v2/wan22_a14b_i2v_chain"))
    graph = {key: node for key, node in graph.items() if node["class_type"] != "TSGSpecChecker"}
    inputs_of(graph, "TSGTemporalSpec")[0].update(text="cat throughout", length=length)
    inputs_of(graph, "TSGChain")[0]["clip_length"] = 81
    with pytest.raises(JobFailed, match=f"take {clips} clips, and this graph makes 3.*length to 241"):
        comfy_server.run(graph)
