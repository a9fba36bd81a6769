"""Add timing, on the templates that come with ComfyUI."""

import importlib.util
import json
import re
from pathlib import Path

import pytest
from support import av_graphs, comfy_graphs
from support.browser_graph import Graph
from support.browser_spec import expect
from support.comfy_server import inputs_of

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
    "TSGRetake": ["images", "audio"],
    "TSGLongVideo": ["images", "audio"],
    "TSGTemporalSpec": [None, "length", "fps", "prompt"],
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
    if re.search("s2v|animate|infinitetalk|scail|dancer|humo", path.stem, re.IGNORECASE):
        expect(front_end.page.get_by_text("cannot be timed").last).to_be_visible()
        assert after == before
        return

    assert {spec["model"] for spec in graph.inputs_of("TSGTemporalSpec").values()} == {model}
    assert {patch["mode"] for patch in graph.inputs_of("TSGModelPatch").values()} == {"planned"}
    assert without_timing(after) == without_timing(before) != {}
    front_end.page.evaluate("app.extensionManager.command.execute('Comfy.Undo')")
    graph.expect_export(before)


SAMPLED = {
    **{f"video_minimax_h3_{kind}": 1 for kind in ("i2v", "r2v", "t2v")},
    **{f"video_{model}_{kind}": 2 for model in ("ltx2_3", "ltx2_5", "wan2_2_14B") for kind in ("i2v", "t2v")},
}


def on_a_users_host(graph):
    """With EasyCache, a kernel that takes no mask, and the memory compiler's rules on each patched model."""
    for key, patch in [(key, node) for key, node in graph.items() if node["class_type"] == "TSGModelPatch"]:
        cache = {"reuse_threshold": 0.2, "start_percent": 0.15, "end_percent": 0.95, "verbose": False}
        graph[f"{key}c"] = {"class_type": "EasyCache", "inputs": {"model": patch["inputs"]["model"], **cache}}
        graph[f"{key}h"] = {"class_type": "UsersHost", "inputs": {"model": [f"{key}c", 0]}}
        patch["inputs"]["model"] = [f"{key}h", 0]


def with_timing_added(front_end, name):
    front_end.load(json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8")))
    if None in (node.get("class_type") for node in front_end.exported().values()):
        pytest.skip("it needs nodes that this ComfyUI lacks")
    Graph(front_end).add_timing()


def steered(comfy_server, name, graph):
    """Runs it on tiny models, and returns the log."""
    graph = (comfy_graphs if "wan" in name else av_graphs).shrink(graph)
    graph = {
        key: node for key, node in graph.items() if node["class_type"] not in ("TSGRetake", "TSGLongVideo")
    }
    on_a_users_host(graph)
    for switch in inputs_of(graph, "ComfySwitchNode"):  # A random language model cannot enhance a prompt.
        switch["switch"] = "wan" in name  # Wan's turn on its 4-step LoRAs.
    # The report takes the place of decoding, which is slow and is not ours.
    (saver,) = [node for node in graph.values() if node["class_type"] == "SaveVideo"]
    source = inputs_of(graph, "VAEDecodeTiled") or inputs_of(graph, "VAEDecode")
    saver.update(class_type="TSGSteeringReport", inputs={"latent": source[0]["samples"]})
    job = comfy_server.run(graph)
    (report,) = [output["tsg_steering"][0] for output in job.outputs.values() if "tsg_steering" in output]
    assert re.fullmatch(r"Steered (\d+) of \1 steps", report["headline"])
    for sign in ("; planned, strength 1\n", "EasyCache - skipped", "kernel both ran"):
        assert job.log.count(sign) == SAMPLED[name], job.log
    return job.log


@pytest.mark.parametrize("name", SAMPLED)
def test_a_template_with_timing_added_runs_steered(front_end, comfy_server, name):
    with_timing_added(front_end, name)
    graph = front_end.exported()
    inputs_of(graph, "TSGTemporalSpec")[0]["text"] = "3-4s: a door slams"
    assert steered(comfy_server, name, graph).count('a door slams" (hidden 0-') == SAMPLED[name]


@pytest.mark.parametrize(("kind", "shots"), [("i2v", 3), ("r2v", 2), ("t2v", 4)])
def test_an_h3_template_shows_the_beats_of_its_own_prompt_and_is_steered_by_them(
    front_end, comfy_server, kind, shots
):
    with_timing_added(front_end, name := f"video_minimax_h3_{kind}")
    expect(front_end.page.locator(".tsg-story .tsg-bar:visible")).to_have_count(shots)
    expect(front_end.page.locator(".tsg-status:visible")).to_have_attribute("data-kind", "ok")
    assert steered(comfy_server, name, front_end.exported()).count("hidden ") >= shots


@pytest.mark.parametrize("name", ["video_ltx2_3_t2v", "video_ltx2_5_i2v"])
def test_an_ltx_template_s_prose_is_timed_in_one_click(front_end, comfy_server, name):
    with_timing_added(front_end, name)
    for key, switch in Graph(front_end).inputs_of("ComfySwitchNode").items():
        if "on_true" in switch and front_end.exported()[switch["on_true"][0]]["class_type"].startswith(
            "Text"
        ):
            host, *_ = key.split(":")
            turn_off = "for (const w of node.widgets) if (/enhance/.test(w.label ?? w.name)) w.value = false"
            Graph(front_end).on(host, turn_off)
    front_end.page.get_by_role("button", name="Time its sentences").click()
    expect(front_end.page.locator(".tsg-story .tsg-bar:visible").nth(1)).to_be_visible()
    assert "hidden " in steered(comfy_server, name, front_end.exported())
