"""What depends on the front end, on each version and with each kind of node."""

import pytest
from support.browser import OTHER_DIAGONAL
from support.browser_spec import SpecNode, expect, spec_graph
from support.comfy_server import inputs_of, workflow
from support.editor import report_only

pytestmark = [
    pytest.mark.browser,
    pytest.mark.comfyui,
    pytest.mark.parametrize("tab", OTHER_DIAGONAL, indirect=True),
]

START = "cat  appears at 2s  # {not|a} wildcard"
TYPED = f"{START}\ndog from 1s to 3s"
DRAGGED = f"{START}\ndog from 1.5s to 3.5s"
RETYPED = f"{DRAGGED} # 猫"


def test_the_executed_text_is_the_visible_text(front_end):
    page, keys = front_end.page, front_end.page.keyboard
    spec = SpecNode.show(front_end, START, zoom=0.7)
    spec.type_at_end("\ndog from 1s to 3s")
    spec.expect_run(TYPED)

    spec.drag(1, 8, 10)
    spec.expect_run(DRAGGED)

    # With the focus on the timeline these are ComfyUI's undo and redo, which rebuild the node.
    keys.press("Control+z")
    spec.expect_run(TYPED)
    keys.press("Control+Shift+z")
    spec.expect_run(DRAGGED)

    # With the focus in the text they are the editor's own, and the graph stays as it is.
    spec.type_at_end("")
    keys.insert_text(" # 猫")
    spec.expect_text(RETYPED)
    keys.press("Control+z")
    spec.expect_run(DRAGGED)
    expect(spec.find(".cm-content")).to_be_focused()
    keys.press("Control+y")
    spec.expect_run(RETYPED)

    spec.select()
    keys.press("Control+c")
    page.mouse.move(700, 330)
    keys.press("Control+v")
    copy = SpecNode(front_end, 3)
    copy.expect_text(RETYPED)
    copy.type_at_end("\nbird at 1s")
    page.evaluate("() => void app.graph.getNodeById(3).connect(1, app.graph.getNodeById(2), 0)")
    copied = f"{RETYPED}\nbird at 1s"
    copy.expect_run(copied)
    spec.expect_text(RETYPED)

    page.evaluate("data => app.loadGraphData(data, true, true, 'other')", spec_graph("owl throughout"))
    front_end.look_at(0, 0, 0.7)
    spec.type_at_end(" # other tab")
    spec.expect_run("owl throughout # other tab")
    front_end.switch_tab(-2)
    spec.expect_text(RETYPED)
    copy.expect_run(copied)

    front_end.save_and_reload(f"journey {front_end.name}")
    front_end.look_at(0, 0, 0.7)
    spec.expect_text(RETYPED)
    copy.expect_run(copied)
    assert front_end.exported()["3"]["inputs"] == {
        "text": copied,
        "length": 81,
        "fps": 16,
        "model": "wan",
        "prompt": "",
        "duration": 0,
    }


def test_keys_and_the_clipboard_stay_in_the_editor(front_end):
    keys = front_end.page.keyboard
    spec = SpecNode.show(front_end, "cat at 1s\ndog at 2s")
    spec.select()
    keys.press("Control+c")
    spec.type_at_end("")
    for key in ("Shift+Home", "Control+x", "Control+v", "Enter", "Control+v"):
        keys.press(key)
    spec.expect_text("cat at 1s\ndog at 2s\ndog at 2s")
    spec.drag(0, 4, 4)
    keys.press("Delete")
    spec.expect_text("dog at 2s\ndog at 2s")
    keys.press("Delete")
    assert sorted(front_end.exported()) == ["1", "2"]


def test_copying_on_the_timeline_copies_the_node_as_it_is_now(front_end):
    keys = front_end.page.keyboard
    spec = SpecNode.show(front_end, "cat at 1s")
    spec.select()
    keys.press("Control+c")
    spec.type_at_end(" # newer")
    spec.expect_text("cat at 1s # newer")
    spec.drag(0, 4, 4)
    keys.press("Control+c")
    keys.press("Control+v")
    SpecNode(front_end, 3).expect_text("cat at 1s # newer")


def test_a_pending_rename_is_queued(front_end):
    spec = SpecNode.show(front_end, "cat at 1s")
    spec.find('[data-lane="0"] input').fill("dog")
    assert front_end.queue().outputs["1"]["tsg_spec"][0]["text"] == "dog at 1s"


def test_linked_inputs_are_shown_and_never_written(front_end):
    page = front_end.page
    spec = SpecNode.show(front_end, "own throughout")
    link = """([type, value, input]) => {
        const source = app.graph.add(LiteGraph.createNode(type));
        const spec = app.graph.getNodeById(1);
        source.pos = [720, 250 * (Number(source.id) - 2)];
        source.widgets[0].value = value;
        if (input) source.connect(0, spec, spec.findInputSlot(input));
    }"""
    page.evaluate(link, ["PrimitiveStringMultiline", "cat from 1s to 3s", None])
    spec.wire_from(3)
    page.evaluate(link, ["PrimitiveInt", 121, "length"])
    page.evaluate(link, ["PrimitiveFloat", 24, "fps"])
    spec.expect_text("cat from 1s to 3s")
    expect(spec.find(".tsg-clip")).to_have_text("5 s")
    spec.type_at_end("typed")
    spec.drag(0, 12, 16, frames=31)
    spec.expect_run("cat from 1s to 3s")

    page.evaluate(link, ["GatedText", "dog at 2s", "text"])
    expect(spec.find(".tsg-banner")).to_contain_text("run")
    front_end.queue(gated=True)
    spec.expect_text("dog at 2s")
    assert spec.stored() == "own throughout"
    spec.button("Unlink").click()
    spec.expect_text("own throughout")
    page.evaluate(link, ["PrimitiveStringMultiline", "owl at 1s", "text"])
    spec.button("Edit a copy").click()
    expect(spec.find(".tsg-banner")).to_have_count(0)
    spec.type_at_end(" # mine")
    spec.expect_run("owl at 1s # mine")


def test_a_new_node_and_one_inside_a_subgraph_have_their_editor(front_end):
    page = front_end.page
    SpecNode.show(front_end, "cat at 1s")
    page.evaluate(
        "() => void app.graph.add(Object.assign(LiteGraph.createNode('TSGTemporalSpec'), { pos: [0, 40] }))"
    )
    added = SpecNode(front_end, 3)
    added.expect_text(added.stored())
    inner = page.evaluate(
        """() => {
            const { subgraph } = app.graph.convertToSubgraph(new Set([app.graph.getNodeById(1)]));
            app.canvas.setGraph(subgraph);
            const { id, pos } = subgraph.nodes[0];
            return { id, pos: [...pos] };
        }"""
    )
    front_end.look_at(*inner["pos"], 1)
    spec = SpecNode(front_end, inner["id"])
    spec.expect_text("cat at 1s")
    spec.drag(0, 4, 8)
    spec.expect_text("cat at 2s")
    outputs = front_end.queue().outputs
    assert [output["tsg_spec"][0]["text"] for output in outputs.values() if "tsg_spec" in output] == [
        "cat at 2s"
    ]


def test_the_panel_follows_the_theme_and_the_size_of_the_node(front_end):
    spec = SpecNode.show(front_end, "cat appears at 2s\n" + "dog sometime\n" * 12 + "# end")
    box = spec.find(".tsg-frame-box")
    brightness = """element => ["backgroundColor", "color"].map((name) => {
        const context = new OffscreenCanvas(1, 1).getContext("2d");
        context.fillStyle = getComputedStyle(element)[name];
        context.fillRect(0, 0, 1, 1);
        return context.getImageData(0, 0, 1, 1).data[1];
    })"""
    background, text = box.evaluate(brightness)
    assert background < 80 and text > 170
    with front_end.light_theme():
        background, text = box.evaluate(brightness)
        assert background > 170 and text < 80

    before = box.bounding_box()
    front_end.page.evaluate(
        "() => { app.graph.getNodeById(1).setSize([460, 560]); app.canvas.setDirty(true, true) }"
    )
    front_end.page.wait_for_function(
        """([element, { width, height }]) => Math.abs(width - element.offsetWidth - 200) < 4
            && Math.abs(height - element.offsetHeight - 160) < 4""",
        arg=[box.element_handle(), before],
    )


def test_the_report_draws_a_real_run(front_end):
    graph = report_only(workflow("demo"))
    graph["99"] = graph.pop(next(iter(graph)))
    inputs_of(graph, "KSampler")[0]["steps"] = 4
    graph["98"] = {"class_type": "GatedText", "inputs": {"text": "red then green"}}
    inputs_of(graph, "TSGTemporalSpec")[0]["text"] = ["98", 0]
    front_end.page.evaluate("graph => app.loadApiJson(graph, 'report')", graph)
    # Old front ends give every such graph the same id, and with it the last one's results.
    front_end.page.evaluate("() => { app.rootGraph.id = crypto.randomUUID() }")
    front_end.look_at(*front_end.page.evaluate("() => [...app.graph.getNodeById(99).pos]"), 1)
    expect(front_end.page.locator(".tsg-waiting")).to_be_visible()
    (report,) = front_end.queue(gated=True).outputs["99"]["tsg_steering"]

    expect(front_end.page.locator(".tsg-trace .tsg-head b")).to_have_text(["red", "green"])
    red = report["traces"][0][0]
    gain = [after / before for before, after in zip(red["before"], red["after"], strict=True)]
    assert sum(gain[:6]) / 6 > 1 > sum(gain[6:]) / 7
    points = front_end.page.locator(".tsg-after").first.get_attribute("points").split()
    heights = [1 - float(point.split(",")[1]) for point in points]
    assert [height / max(heights) for height in heights] == pytest.approx(
        [y / max(red["after"]) for y in red["after"]]
    )
