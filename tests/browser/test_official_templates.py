"""Add timing, on the templates that come with ComfyUI."""

import importlib.util
import json
from pathlib import Path

import pytest
from support.browser_graph import Graph

pytestmark = [pytest.mark.browser, pytest.mark.comfyui]

_PACKAGE = importlib.util.find_spec("comfyui_workflow_templates_json")
if _PACKAGE is None:
    pytest.skip("comfyui-workflow-templates-json is not installed", allow_module_level=True)
FOLDER = Path(_PACKAGE.submodule_search_locations[0], "templates")
FAMILIES = {"*wan*": "wan", "*ltx2*": "ltx", "video_minimax_h3*": "minimax-h3"}
TEMPLATES = [
    pytest.param(path, model, id=path.stem)
    for pattern, model in FAMILIES.items()
    for path in sorted(FOLDER.glob(f"{pattern}.json"))
    if not path.name.startswith("api_")
]
PASSED_ON = {
    "TSGModelPatch": ["model"],
    "TSGAttachSpec": ["clip"],
    "TSGTemporalSpec": [None, "length", "fps"],
}


def without_timing(graph):
    """What each output node computes once the pack's nodes are seen through, whatever the ids."""
    digests = {}

    def value(given):
        if not isinstance(given, list):
            return str(given)
        key, slot = given
        if passed_on := PASSED_ON.get(graph[key]["class_type"]):
            return value(graph[key]["inputs"][passed_on[slot]])
        return digest(key), slot

    def digest(key):
        if key not in digests:
            kind, inputs = graph[key]["class_type"], graph[key]["inputs"]
            if kind == "TSGTextEncode":
                kind, inputs = "CLIPTextEncode", {"clip": inputs["clip"], "text": inputs["prompt"]}
            digests[key] = hash((kind, *sorted((name, value(given)) for name, given in inputs.items())))
        return digests[key]

    return {key: digest(key) for key, node in graph.items() if node["class_type"].startswith("Save")}


@pytest.mark.parametrize(("path", "model"), TEMPLATES)
def test_timing_changes_nothing_else_and_undo_takes_it_out(front_end, path, model):
    graph = Graph(front_end)
    front_end.load(json.loads(path.read_text(encoding="utf-8")))
    before = front_end.exported()
    if None in (node.get("class_type") for node in before.values()):
        pytest.skip("it needs nodes that this ComfyUI lacks")
    graph.add_timing()
    after = front_end.exported()

    assert {spec["model"] for spec in graph.inputs_of("TSGTemporalSpec").values()} == {model}
    assert {patch["mode"] for patch in graph.inputs_of("TSGModelPatch").values()} == {"planned"}
    assert without_timing(after) == without_timing(before) != {}
    front_end.page.evaluate("app.extensionManager.command.execute('Comfy.Undo')")
    graph.expect_export(before)
