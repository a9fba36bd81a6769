"""From a stock graph to a retaken beat, as a newcomer goes, on each front end and with each kind of node."""

import json
import os
import re
from urllib.parse import quote_plus

import pytest
from support.browser import CONFIGURATIONS
from support.browser_graph import Graph, expect_readable
from support.browser_spec import SpecNode, expect
from support.result_graphs import checked, stock

pytestmark = [
    pytest.mark.browser,
    pytest.mark.comfyui,
    pytest.mark.parametrize("tab", CONFIGURATIONS, indirect=True),
]

BEATS = "0-1s: red\n1-2s: green\n2-3s: blue"
USE_THE_PIXEL_RULE = """const rule = node.graph.add(LiteGraph.createNode("TSGPixelLabeller"));
    rule.pos = [4000, 4000];
    node.graph.remove(node.getInputNode(node.findInputSlot("labeller")));
    rule.connect(0, node, node.findInputSlot("labeller"));"""


def shoot(front_end, name):
    if folder := os.environ.get("TSG_SCREENSHOTS"):
        front_end.page.wait_for_timeout(600)
        front_end.page.screenshot(path=f"{folder}/{name} {front_end.name}.png")


def expect_last_take(front_end, video):
    """While a job runs, the page shows any take that the same inputs have given before."""
    workflow = front_end.page.evaluate("app.rootGraph.id")
    notices = front_end.server.get(f"/tsg/results?workflow={workflow}")["finished"]["notices"]
    (name,) = [notice["video"] for notice in notices if notice["kind"] == "take"]
    expect(video).to_have_attribute("src", re.compile(re.escape(quote_plus(name))))


def test_a_newcomer_adds_timing_sees_the_beat_that_failed_and_retakes_it(front_end):
    page, api = front_end.page, stock()
    api["3"]["inputs"]["text"], api["9"]["inputs"]["fps"] = BEATS, 16.0
    api["7"]["inputs"].update(steps=10, seed=3)
    graph = Graph.show(front_end, api, {key: [450 * int(key), 0] for key in api})
    graph.set(7, "control_after_generate", "increment")
    graph.add_timing()
    expect(page.get_by_text("Timing added", exact=True)).to_be_visible()
    (retake,), (patch,), (spec,) = (
        graph.inputs_of(kind) for kind in ("TSGRetake", "TSGModelPatch", "TSGTemporalSpec")
    )
    graph.on(retake, USE_THE_PIXEL_RULE)
    graph.set(patch, "rho", 0)  # unsteered, so that a beat fails
    assert not graph.run().outputs[retake]["satisfied"][0]

    editor = SpecNode(front_end, int(spec))
    marks, video = editor.find(".tsg-verdict-mark"), editor.find("video")
    expect_last_take(front_end, video)
    expect(marks).to_have_count(3)
    expect_readable(editor.find('.tsg-verdicts [data-outcome="not satisfied"] span').first)
    film = editor.find(".tsg-take-film").bounding_box()
    page.mouse.click(film["x"] + film["width"] / 2, film["y"] + 10)
    assert video.evaluate("video => video.currentTime") == pytest.approx(1.5, abs=0.1)
    shoot(front_end, "failed")
    page.keyboard.press("Space")
    page.wait_for_function("video => video.currentTime > 1.7 && video.videoWidth", arg=video.element_handle())
    assert "tsg/results" not in json.dumps(page.evaluate("app.rootGraph.serialize()"))

    button = editor.panel.get_by_role("button", name="Retake beat").first
    beat = button.get_attribute("aria-label").removeprefix("Retake ")
    (result,) = front_end.queue(button=button).outputs[retake]["tsg_result"]
    (sampler,) = graph.inputs_of("KSampler").values()
    assert sampler["seed"] == 3 and graph.inputs_of("TSGRetake")[retake]["span"].startswith(beat)
    assert len(result["attempts"]) > 1
    expect_last_take(front_end, video)
    expect(editor.find('.tsg-take[data-earlier="false"]')).to_be_visible()
    shoot(front_end, "retaken")

    editor.button("New take").click()
    assert graph.inputs_of("TSGRetake")[retake].items() >= {"span": "", "tries": 0}.items()
    assert graph.inputs_of("KSampler")["7"]["seed"] == 4


def test_a_take_outlasts_save_as_and_is_marked_as_earlier_once_the_text_changes(front_end):
    page, api = front_end.page, checked(seed=77)
    api["2"]["inputs"]["text"] = "red throughout\nblue throughout"
    api["3"]["inputs"]["prompt"] = "100% {red|red} light // a comment\nblue"
    graph = Graph.show(front_end, api, {"2": [0, 0], "13": [720, 0]})
    graph.run()
    current, name = page.locator('.tsg-take[data-earlier="false"]'), f"take {front_end.name}"
    expect(current).to_be_visible()
    for copy in (name, f"{name} again"):
        before = page.evaluate("app.rootGraph.id")
        page.evaluate("void app.extensionManager.command.execute('Comfy.SaveWorkflowAs')")
        page.get_by_role("dialog").get_by_role("textbox").fill(copy)
        with page.expect_response(lambda r: "/userdata/workflows" in r.url and r.request.method == "POST"):
            page.keyboard.press("Enter")
    page.wait_for_function("before => app.rootGraph.id !== before", arg=before)
    page.wait_for_timeout(500)
    expect(current).to_be_visible()
    expect(page.locator(".tsg-check h3")).to_contain_text("Not satisfied")

    # This graph has only a Spec Checker, so the retake brings its own node.
    job = front_end.queue(button=page.get_by_role("button", name="Retake line").first)
    (retake,) = graph.inputs_of("TSGRetake")
    assert graph.inputs_of("TSGSpecChecker")["13"]["images"] == [retake, 0]
    assert len(job.outputs[retake]["tsg_result"][0]["attempts"]) > 1
    expect(current).to_be_visible()

    graph.set(3, "prompt", "99% {red|red} light // a comment\nblue")
    expect(page.locator('.tsg-take[data-earlier="true"]')).to_be_visible()
    expect(page.locator(".tsg-verdict-mark")).to_have_count(0)
