"""The prompt on Temporal Spec, in the browser."""

import json
from pathlib import Path

import pytest
from support.browser_graph import Graph
from support.browser_spec import SpecNode, expect

pytestmark = [
    pytest.mark.browser,
    pytest.mark.comfyui,
    pytest.mark.parametrize("tab", ["newest-canvas", "newest-vue"], indirect=True),
]

PARK = "A park.\n[00:00-00:02] a boy runs\n[00:02-00:05] he jumps\nAudio: wind"


def executed(spec):
    return spec.front_end.queue().outputs["1"]["tsg_spec"][0]["prompt"]


def test_a_typed_prompt_s_beats_are_dragged_in_its_own_notation(front_end):
    spec = SpecNode.show(front_end, "")
    spec.button("Prompt").click()
    spec.panel.get_by_label("Prompt", exact=True).click()
    front_end.page.keyboard.insert_text(PARK)
    expect(spec.find(".tsg-token-beat")).to_have_text(["a boy runs", "he jumps"])
    spec.drag("story", 7.9, 12)
    expect(spec.find(".tsg-story .tsg-time")).to_have_text(["0–3 s", "3–5 s"])
    assert executed(spec) == PARK.replace("00:02", "00:03")
    front_end.page.evaluate("app.extensionManager.command.execute('Comfy.Undo')")
    expect(spec.find(".tsg-story .tsg-time")).to_have_text(["0–2 s", "2–5 s"])


def test_a_wildcard_varies_in_the_prompt_and_in_a_sentence(front_end):
    spec = SpecNode.show(front_end, "1-2s: he {waves|nods}")
    Graph(front_end).set(1, "prompt", "A {red|blue} car.")
    used = front_end.queue().outputs["1"]["tsg_spec"][0]
    assert used["text"] in ("1-2s: he waves", "1-2s: he nods")
    assert used["prompt"] in ("A red car.", "A blue car.")
    assert spec.stored() == "1-2s: he {waves|nods}"


def test_a_prompt_that_is_made_as_the_graph_runs_is_read_then(front_end):
    spec = SpecNode.show(front_end, "")
    add = """const node = LiteGraph.createNode("StringConcatenate");
        app.graph.add(Object.assign(node, { pos: [720, 260] }));
        node.widgets[0].value = value;
        return node.id;"""
    maker = front_end.page.evaluate(f"value => {{ {add} }}", PARK)
    front_end.next_frames()
    spec.wire_from(maker, to=spec.button("Prompt"))
    expect(spec.find(".tsg-banner")).to_contain_text("The prompt is made as the graph runs")
    assert Graph(front_end).inputs_of("TSGTemporalSpec")["1"]["text"] == ""
    assert executed(spec) == PARK
    expect(spec.find(".tsg-story .tsg-bar[data-editable=false]")).to_have_count(2)


def test_add_timing_passes_a_stock_encoder_s_prompt_through_the_spec(front_end):
    stock = json.loads((Path(__file__).parents[2] / "workflows/api/wan21_1_3b.json").read_text())
    graph = {key: node for key, node in stock.items() if not node["class_type"].startswith("TSG")}
    (model,), (clip,) = (
        [key for key in graph if graph[key]["class_type"] == kind] for kind in ("UNETLoader", "CLIPLoader")
    )
    graph["90"] = {"class_type": "CLIPTextEncode", "inputs": {"clip": [clip, 0], "text": PARK}}
    for node in graph.values():
        plain = {"model": [model, 0], "positive": ["90", 0], "length": 81, "fps": 16}
        node["inputs"] |= {name: value for name, value in plain.items() if name in node["inputs"]}
    shown = Graph.show(front_end, graph, {})
    shown.add_timing()
    ((key, spec),), (encoder,) = (
        shown.inputs_of("TSGTemporalSpec").items(),
        shown.inputs_of("TSGTextEncode").values(),
    )
    assert (spec["prompt"], encoder["prompt"]) == (PARK, [key, 3])
    expect(front_end.page.locator(".tsg-story .tsg-bar")).to_have_count(2)
