"""The editor in and around subgraphs, and the command that adds timing to a stock graph."""

import pytest
from support.browser import ONE_DIAGONAL
from support.browser_graph import Graph
from support.browser_spec import SpecNode, expect
from support.result_graphs import checked, stock

pytestmark = [
    pytest.mark.browser,
    pytest.mark.comfyui,
    pytest.mark.parametrize("tab", ONE_DIAGONAL, indirect=True),
]


def compose(page, keys, text):
    """Types as an input method does: the keys show as a composition, which the text then replaces."""
    session = page.context.new_cdp_session(page)
    for end in range(1, len(keys) + 1):
        session.send(
            "Input.imeSetComposition", {"text": keys[:end], "selectionStart": end, "selectionEnd": end}
        )
    session.send("Input.insertText", {"text": text})
    session.detach()


def test_a_spec_promoted_through_two_subgraphs_has_one_text(front_end):
    page, keys = front_end.page, front_end.page.keyboard
    api = checked()
    api["2"]["inputs"].update(text="red at 1s", fps=["30", 0])
    api["30"] = {"class_type": "PrimitiveFloat", "inputs": {"value": 24.0}}
    graph = Graph.show(front_end, api, {})
    inner = graph.wrap(2)
    outer = graph.wrap(inner)
    spec_id = f"{outer}:{inner}:2"
    for node_id in (spec_id, f"{outer}:{inner}"):
        for name in ("text", "length"):
            graph.promote(node_id, name)
    graph.set(outer, "length", 97)

    def expect_queued(text):
        assert graph.inputs_of("TSGTemporalSpec")[spec_id].items() >= {"text": text, "length": 97}.items()

    box = graph.text_box(outer)
    expect(box).to_have_value("red at 1s")
    box.fill("red at 2s")
    graph.enter(outer, f"{outer}:{inner}")
    graph.enter(f"{outer}:{inner}", spec_id)
    spec = SpecNode(front_end, 2)
    spec.expect_text("red at 2s")
    expect(spec.find(".tsg-clip")).to_contain_text("4 s")
    expect(spec.find(".tsg-banner")).to_have_count(0)
    spec.type_at_end(" # ")
    compose(page, "hong", "红")
    spec.expect_text("red at 2s # 红")
    expect_queued("red at 2s # 红")

    graph.leave()
    expect(box).to_have_value("red at 2s # 红")
    graph.dock(outer).get_by_role("button", name="Timeline").click()
    graph.dock(outer).locator(".cm-line").click()
    keys.press("Control+End")
    keys.type("\nblue at 3s")
    final = "red at 2s # 红\nblue at 3s"
    expect(box).to_have_value(final)
    expect_queued(final)
    front_end.load(page.evaluate("JSON.parse(JSON.stringify(app.rootGraph.serialize()))"))
    front_end.look_at(0, 0, 0.8)
    expect(box).to_have_value(final)
    expect_queued(final)


def test_each_use_of_a_subgraph_keeps_its_own_spec(front_end):
    graph = Graph.show(front_end, checked(), {})
    first = graph.wrap(2)
    graph.promote(f"{first}:2", "text")
    graph.on(first, "app.canvas.selectItems([node])")
    front_end.next_frames()
    front_end.page.evaluate("app.extensionManager.command.execute('Comfy.Graph.EditSubgraphWidgets')")
    offered = front_end.page.get_by_test_id("subgraph-editor-hidden-section")
    expect(offered).to_contain_text("length")
    expect(offered).not_to_contain_text("tsg_view")
    front_end.page.evaluate("app.extensionManager.setting.set('Comfy.RightSidePanel.IsOpen', false)")
    second = graph.on(
        first, "const twin = LiteGraph.createNode(node.type); node.graph.add(twin); return String(twin.id)"
    )
    graph.set(second, "text", "blue at 1s")
    graph.enter(second, f"{second}:2")
    spec = SpecNode(front_end, 2)
    spec.expect_text("blue at 1s")
    spec.type_at_end(" # second")
    texts = {key: inputs["text"] for key, inputs in graph.inputs_of("TSGTemporalSpec").items()}
    assert texts == {f"{first}:2": "red then green then blue", f"{second}:2": "blue at 1s # second"}


def test_timing_joins_a_stock_graph_and_leaves_in_one_undo(front_end):
    page = front_end.page
    graph = Graph.show(front_end, stock(), {"3": [0, 0], "7": [500, 0]})
    before = front_end.exported()
    page.mouse.click(900, 850, button="right")
    page.get_by_text("Add timing (TSG)").click()
    ((spec_id, inputs),) = graph.inputs_of("TSGTemporalSpec").items()
    assert inputs == {
        "text": "",
        "length": 49,
        "fps": 12,
        "model": "wan",
        "prompt": stock()["3"]["inputs"]["text"],
        "duration": 0,
    }
    after = front_end.exported()
    assert (after["5"]["inputs"]["length"], after["9"]["inputs"]["fps"]) == ([spec_id, 1], [spec_id, 2])
    graph.add_timing()
    expect(page.get_by_text("already has timing").last).to_be_visible()
    assert front_end.exported() == after

    page.keyboard.press("Control", delay=100)  # ComfyUI then records whatever else has changed
    page.keyboard.press("Control+z")
    graph.expect_export(before)
    page.keyboard.press("Control+y")
    graph.expect_export(after)
    SpecNode(front_end, int(spec_id)).type_at_end("red then blue")
    graph.on(*graph.inputs_of("TSGRetake"), "node.mode = 4")  # It would download its VLM.
    assert "planned" in graph.run().log


@pytest.mark.parametrize(
    ("blueprint", "model", "patches", "seconds"),
    [("Image to Video (Wan 2.2)", "wan", 2, "5 s"), ("Text to Video (LTX-2.3)", "ltx", 1, "4.8 s")],
    ids=["wan", "ltx"],
)
def test_timing_joins_an_official_subgraph(front_end, comfy_checkout, blueprint, model, patches, seconds):
    if not (path := comfy_checkout / "blueprints" / f"{blueprint}.json").exists():
        pytest.skip(f"this ComfyUI has no blueprint {blueprint}")
    page, graph = front_end.page, Graph(front_end)
    front_end.open(path)
    host = page.evaluate("app.rootGraph.nodes[0].id")
    # With this, front end 1.48.7 resets an older blueprint's values at any undo.
    graph.on(host, "delete node.properties.proxyWidgetErrorQuarantine")
    graph.on(host, "node.widgets.find((w) => w.type === 'customtext').value = value", "my own 猫")
    before = front_end.exported()
    graph.add_timing()
    after = front_end.exported()

    (spec,) = graph.inputs_of("TSGTemporalSpec").values()
    assert spec["model"] == model and "my own 猫" in str(after)
    patched = graph.inputs_of("TSGModelPatch")
    assert [inputs["mode"] for inputs in patched.values()] == ["planned"] * patches
    guides = [node["inputs"] for node in after.values() if {"model", "positive"} <= node["inputs"].keys()]
    assert len(guides) == 2 and all(guide["model"][0] in patched for guide in guides)
    expect(graph.dock(host).locator(".tsg-clip")).to_contain_text(seconds)
    page.keyboard.press("Control+z")
    graph.expect_export(before)
    if model == "wan":  # LTX's prompt is rewritten as the graph runs.
        expect(graph.dock(host)).to_have_count(0)
        page.keyboard.press("Control+y")
        graph.expect_export(after)
        expect(graph.dock(host).locator(".tsg-clip")).to_be_visible()
        graph.dock(host).get_by_label("Spec text").fill("unicorn at 1s")
        expect(graph.dock(host).locator(".tsg-status")).to_contain_text("Not in the prompt: unicorn")
