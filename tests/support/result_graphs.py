"""Small graphs on the built-in model, for tests of what is shown on the graph."""

import json
import re

from support.comfy_server import workflow


def demo(*dropped, **sampler):
    """The demo in few steps, without some classes of node. The ids are the twin's."""
    graph = {key: node for key, node in workflow("demo").items() if node["class_type"] not in dropped}
    if "2" in graph:  # The encoder has a prompt of its own, as in graphs from before the spec took one.
        graph["3"]["inputs"]["prompt"] = graph["2"]["inputs"].pop("prompt")
    graph["7"]["inputs"].update({"steps": 4, **sampler})
    return graph


def checked(**sampler):
    """Spec 2, encoder 3, patch 6, sampler 7 and checker 13."""
    return demo("CreateVideo", "SaveVideo", "TSGSteeringReport", **sampler)


def retried(budget):
    """TSG Retry, as node 13, on a spec that no seed meets: the light has one colour at a time."""
    graph = checked(seed=["20", 0])
    graph["20"] = {"class_type": "PrimitiveInt", "inputs": {"value": 7}}
    graph["2"]["inputs"]["text"] = "red throughout\nblue throughout"
    graph["13"] = {
        "class_type": "TSGRetry",
        "inputs": {**graph["13"]["inputs"], "seed": ["20", 0], "budget": budget},
    }
    return graph


def stock():
    """The demo as it would be without the pack's steering nodes."""
    graph = demo(
        "TSGTemporalSpec", "TSGModelPatch", "TSGSteeringReport", "TSGPixelLabeller", "TSGSpecChecker"
    )
    graph["3"] = {
        "class_type": "CLIPTextEncode",
        "inputs": {"clip": ["1", 1], "text": workflow("demo")["2"]["inputs"]["prompt"]},
    }
    graph["5"]["inputs"]["length"] = 49
    graph["7"]["inputs"]["model"] = ["1", 0]
    graph["9"]["inputs"]["fps"] = 12.0
    return graph


def in_any_job(shown):
    """What a panel shows, without the folders of its pictures, of which each job has its own."""
    return re.sub(r"[0-9a-f]{32}/", "", json.dumps(shown))
