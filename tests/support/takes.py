"""The three main templates at a tiny size, and the takes that a job hands on."""

from types import SimpleNamespace

import pytest
from safetensors.torch import load_file
from support import av_graphs, comfy_graphs
from support.comfy_server import inputs_of, node, workflow

# Each template, with the node that an older ComfyUI lacks.
TEMPLATES = {
    "wan22_a14b_i2v_4step": "WanImageToVideo",
    "ltx23": "LTXVDualCFGGuider",
    "minimax_h3": "MiniMaxH3ImageToVideo",
}


def key_of(graph, class_type):
    return next(key for key, each in graph.items() if each["class_type"] == class_type)


def require(server, class_type):
    if not server.get(f"/object_info/{class_type}"):
        pytest.skip(f"this ComfyUI has no {class_type}")


def tiny_template(server, name):
    require(server, TEMPLATES[name.removesuffix("_takes")])
    graph = (comfy_graphs if name.startswith("wan") else av_graphs).shrink(workflow(name))
    for inputs in inputs_of(graph, "BasicScheduler"):
        inputs["steps"] = 2
    for inputs in inputs_of(graph, "ManualSigmas"):
        inputs["sigmas"] = f"{inputs['sigmas'].split(',')[0]}, 0.5, 0"
    return graph


def saver_of(inputs):
    return node("SaveTake", **{name: inputs[name] for name in ("images", "audio") if name in inputs})


def saved(job, key):
    tensors = load_file(job.outputs[key]["path"][0])
    return SimpleNamespace(
        images=tensors["images"], audio=tensors.get("audio"), rate=job.outputs[key]["rate"][0]
    )
