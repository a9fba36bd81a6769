"""Add timing on graphs as the community wires them. Other packs' nodes are stand-ins with their sockets."""

import pytest
from support.browser_graph import Graph
from support.browser_spec import expect
from support.result_graphs import stock

pytestmark = [pytest.mark.browser, pytest.mark.comfyui]

# `add` makes a node from its sockets, and `wire` joins two by their sockets' names.
TOOLS = """const graph = app.rootGraph, at = (id) => graph.getNodeById(id);
    const add = (type, inputs, outputs, values = {}) => {
        const made = Object.assign(new LiteGraph.LGraphNode(type), { type, comfyClass: type });
        for (const [name, kind] of Object.entries(inputs)) made.addInput(name, kind);
        for (const [name, kind] of Object.entries(outputs)) made.addOutput(name, kind);
        for (const [name, value] of Object.entries(values)) {
            made.addWidget("number", name, value, () => {});
            made.addInput(name, "INT", { widget: { name } });
        }
        return graph.add(made);
    };
    const wire = (from, output, to, input) => from.connect(output, to, to.findInputSlot(input));"""
WIRINGS = {
    "a wildcard on the latent and the prompt": """
        for (const [id, input] of [[5, "latent_image"], [3, "positive"]]) {
            const any = add("Any Switch", { any_01: "*" }, { "*": "*" });
            wire(at(id), 0, any, "any_01"); wire(any, 0, at(7), input);
        }""",
    "another pack's latent": """
        const painter = add("PainterLatent", {}, { latent: "LATENT" }, { num_frames: 49 });
        wire(painter, 0, at(7), "latent_image");""",
    "a broadcast model": """
        at(7).disconnectInput(at(7).findInputSlot("model"));
        wire(at(1), 0, add("Anything Everywhere", { anything: "*" }, {}), "anything");""",
    "both prompts in one bundle": """
        const prompts = { positive: "CONDITIONING", negative: "CONDITIONING" };
        const outputs = { CONTEXT: "RGTHREE_CONTEXT", POSITIVE: "CONDITIONING", NEGATIVE: "CONDITIONING" };
        const inputs = { base_ctx: "RGTHREE_CONTEXT", ...prompts };
        const first = add("Context", inputs, outputs), second = add("Context", inputs, outputs);
        wire(at(3), 0, first, "positive"); wire(at(4), 0, first, "negative");
        wire(first, 0, second, "base_ctx");
        wire(second, 1, at(7), "positive"); wire(second, 2, at(7), "negative");""",
}


def timed(front_end, script):
    """The stock demo, rewired and then given timing."""
    graph = Graph.show(front_end, stock(), {})
    front_end.page.evaluate(f"() => {{ {TOOLS} {script} }}")
    graph.add_timing()
    return graph, front_end.exported()


@pytest.mark.parametrize("wiring", WIRINGS)
def test_only_the_positive_prompt_is_timed_with_the_video_s_own_length(front_end, wiring):
    graph, after = timed(front_end, WIRINGS[wiring])
    ((key, spec),) = graph.inputs_of("TSGTemporalSpec").items()
    assert (spec["length"], spec["fps"], spec["prompt"]) == (49, 12, stock()["3"]["inputs"]["text"])
    assert list(graph.inputs_of("CLIPTextEncode")) == ["4"]
    assert after[after["7"]["inputs"]["model"][0]]["inputs"]["model"] == ["1", 0]
    assert any([key, 1] in node["inputs"].values() for node in after.values())


def test_no_rate_is_taken_from_after_an_interpolator(front_end):
    script = """const more = add("Smoother", { frames: "IMAGE" }, { IMAGE: "IMAGE" }, { multiplier: 2 });
        wire(at(8), 0, more, "frames"); wire(more, 0, at(9), "images");"""
    graph, after = timed(front_end, script)
    assert [spec["fps"] for spec in graph.inputs_of("TSGTemporalSpec").values()] == [16]
    assert after["9"]["inputs"]["fps"] == 12
    expect(front_end.page.get_by_text("fps is the model's own, 16").last).to_be_visible()


def test_a_length_that_is_computed_in_another_subgraph_is_wired_and_not_copied(front_end):
    script = """const sum = graph.add(LiteGraph.createNode("StringLength"));
        wire(sum, 0, at(5), "length");
        graph.convertToSubgraph(new Set([sum, at(5)]));"""
    graph, _ = timed(front_end, script)
    (spec,), (latent,) = (
        graph.inputs_of(kind).values() for kind in ("TSGTemporalSpec", "EmptyHunyuanLatentVideo")
    )
    assert spec["length"] == latent["length"] == [*graph.inputs_of("StringLength"), 0]


def test_a_latent_that_states_no_length_gives_it_at_run_time(front_end):
    graph, _ = timed(front_end, 'wire(add("Preset", {}, { latent: "LATENT" }), 0, at(7), "latent_image");')
    (spec,), (sampler,) = (graph.inputs_of(kind).values() for kind in ("TSGTemporalSpec", "KSampler"))
    assert spec["latent"] == sampler["latent_image"]

    api = {"5": stock()["5"], "2": {"class_type": "TSGTemporalSpec", "inputs": {**spec, "latent": ["5", 0]}}}
    api["3"] = {"class_type": "PreviewAny", "inputs": {"source": ["2", 1]}}
    assert spec["length"] != 49 and front_end.server.run(api).outputs["3"]["text"] == ["49"]


def test_a_graph_that_sampling_would_refuse_is_left_as_it_is(front_end):
    script = """const cache = add("TeaCache", { model: "MODEL" }, { model: "MODEL" });
        wire(at(1), 0, cache, "model"); wire(cache, 0, at(7), "model");"""
    graph, _ = timed(front_end, script)
    expect(front_end.page.get_by_text("Use EasyCache in its place").last).to_be_visible()
    assert not graph.inputs_of("TSGTemporalSpec")
