"""Saved LTX-2 and MiniMax H3 graphs on a real server. `tests/long` runs the shipped templates."""

import av
import pytest
from support.av_graphs import shrink
from support.comfy_server import JobFailed, inputs_of, workflow
from support.takes import key_of

pytestmark = pytest.mark.comfyui
NEEDS = {"ltx23": "LTXVDualCFGGuider", "minimax_h3": "MiniMaxH3ImageToVideo"}


def template(server, name):
    if not server.get(f"/object_info/{NEEDS[name]}"):
        pytest.skip(f"this ComfyUI has no {NEEDS[name]}")
    return shrink(workflow(f"v2/{name}"))


@pytest.mark.parametrize(
    ("name", "frames", "fps", "samplers"), [("ltx23", 121, 25, 2), ("minimax_h3", 124, 24, 1)]
)
def test_the_template_makes_a_steered_video_with_sound(comfy_server, name, frames, fps, samplers):
    graph = template(comfy_server, name)
    job = comfy_server.run(graph)
    (file,) = [file for file in job.files if file.suffix == ".mp4"]
    with av.open(file) as video:
        assert len(video.streams.audio) == 1 and video.streams.video[0].average_rate == fps
        assert sum(1 for _ in video.decode(video=0)) == frames
    assert job.log.count(" steps x 2 layers") == samplers
    assert "no step was steered" not in job.log and "will not be steered" not in job.log
    assert "Set its model" not in job.log
    (report,) = job.outputs[key_of(graph, "TSGSteeringReport")]["tsg_steering"]
    assert report["headline"].startswith("Steered")


@pytest.mark.parametrize("enhance", [True, False])
def test_ltx_says_when_the_prompt_enhancer_dropped_a_word(comfy_server, enhance):
    graph = template(comfy_server, "ltx23")
    inputs_of(graph, "TSGTemporalSpec")[0]["text"] = "dog then cat"
    typed = "a dog and a cat" if enhance else "a dog and a fox"
    rewrite = {"prompt": ["90", 0], "old": "cat", "new": "sleek feline"}
    graph["90"] = {"class_type": "PrimitiveStringMultiline", "inputs": {"value": typed}}
    graph["91"] = {"class_type": "TextGenerateScripted", "inputs": rewrite}
    switch = {"switch": enhance, "on_false": ["90", 0], "on_true": ["91", 0]}
    graph["92"] = {"class_type": "ComfySwitchNode", "inputs": switch}
    inputs_of(graph, "TSGTextEncode")[0]["prompt"] = ["92", 0]
    with pytest.raises(JobFailed, match="cat is not in the prompt") as failure:
        comfy_server.run(graph)
    blamed = "enhancer (node #91)" in str(failure.value) and "a dog and a sleek feline" in str(failure.value)
    assert blamed == enhance


def test_minimax_says_when_its_attached_spec_steers_nothing(comfy_server):
    graph = template(comfy_server, "minimax_h3")
    inputs_of(graph, "BasicGuider")[0]["model"] = inputs_of(graph, "TSGModelPatch")[0]["model"]
    inputs_of(graph, "BasicScheduler")[0]["steps"] = 1
    del graph[key_of(graph, "SaveVideo")]
    assert "will not be steered" in comfy_server.run(graph).log
