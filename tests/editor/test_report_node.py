"""The Steering Report node over the API, with no browser."""

import pytest
from PIL import Image
from support.comfy_server import inputs_of, workflow
from support.editor import report_only

pytestmark = pytest.mark.comfyui


def _demo():
    """The demo's sampler and report, with the report's outputs saved as nodes 90 and 91."""
    graph = report_only(workflow("demo"))
    report = next(key for key, node in graph.items() if node["class_type"] == "TSGSteeringReport")
    graph["90"] = {"class_type": "PreviewImage", "inputs": {"images": [report, 0]}}
    graph["91"] = {"class_type": "PreviewAny", "inputs": {"source": [report, 1]}}
    inputs_of(graph, "KSampler")[0]["steps"] = 4
    return graph, report


def test_each_clip_of_a_batch_gets_its_own_traces_and_picture(comfy_server):
    graph, report = _demo()
    inputs_of(graph, "EmptyHunyuanLatentVideo")[0]["batch_size"] = 2
    job = comfy_server.run(graph)
    (shown,) = job.outputs[report]["tsg_steering"]
    assert shown["headline"] == "Steered 4 of 4 steps"
    assert shown["traces"][0] != shown["traces"][1]
    assert len({Image.open(path).tobytes() for path in job.files}) == 2
    assert "clip 2, red: attention" in job.outputs["91"]["text"][0]


def test_an_unsteered_latent_is_said_to_be_so(comfy_server):
    graph, report = _demo()
    sampler = inputs_of(graph, "KSampler")[0]
    sampler.update(model=inputs_of(graph, "TSGModelPatch")[0]["model"], positive=sampler["negative"], seed=77)
    job = comfy_server.run(graph)
    (shown,) = job.outputs[report]["tsg_steering"]
    assert shown["view"] is None
    assert shown["summary"] == job.outputs["91"]["text"][0]
    assert shown["summary"].startswith("No steering to report")
