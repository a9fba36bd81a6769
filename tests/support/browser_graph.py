"""Whole graphs in the browser: their nodes, panels and subgraphs."""

import contextlib
import uuid

from support.browser_spec import expect
from support.comfy_server import JobFailed

_NODE_AT = """id => id.split(":").reduce(
    (node, step) => (node?.subgraph ?? app.rootGraph).getNodeById(step), null)"""


class Graph:
    """Nodes are named as the server names them: `12:7` is node 7 in subgraph node 12."""

    def __init__(self, front_end):
        self.front_end = front_end
        self.page = front_end.page

    @classmethod
    def show(cls, front_end, graph, places, zoom=0.8):
        """Opens a graph in API format as a workflow of its own, with only the nodes of `places` in sight."""
        workflow = front_end.page.evaluate(
            """async ([graph, places]) => {
                await app.loadApiJson(graph, "api");
                for (const node of app.rootGraph.nodes) {
                    node.pos = places[node.id] ?? [4000, 0];
                    for (const w of node.widgets ?? []) if (w.value === "randomize") w.value = "fixed";
                }
                return JSON.parse(JSON.stringify(app.rootGraph.serialize()));
            }""",
            [graph, places],
        )
        front_end.load({**workflow, "id": str(uuid.uuid4())})
        front_end.look_at(0, 0, zoom)
        return cls(front_end)

    def on(self, node_id, body, value=None):
        """Runs JavaScript that has `node` and `value`."""
        script = f"([id, value]) => {{ const node = ({_NODE_AT})(id); {body} }}"
        return self.page.evaluate(script, [str(node_id), value])

    def set(self, node_id, name, value):
        self.on(node_id, "node.widgets.find((w) => w.name === value[0]).value = value[1]", [name, value])

    def dock(self, node_id):
        return self.page.locator(f'[data-dock="{node_id}"]')

    def text_box(self, node_id):
        """The only text box of a subgraph node."""
        if self.front_end.vue:
            return self.page.locator(f'.lg-node[data-node-id="{node_id}"] textarea')
        return self.page.locator("textarea:visible")

    def run(self, refused=False):
        with contextlib.suppress(*[JobFailed] * refused):
            return self.front_end.queue()

    def inputs_of(self, kind):
        exported = self.front_end.exported()
        return {key: node["inputs"] for key, node in exported.items() if node["class_type"] == kind}

    def wrap(self, *node_ids):
        """Converts nodes of the graph on screen to a subgraph, and returns the id of its node."""
        wrapper = self.page.evaluate(
            """ids => {
                const { graph } = app.canvas;
                const { node } = graph.convertToSubgraph(new Set(ids.map((id) => graph.getNodeById(id))));
                node.pos = [0, 0];
                return String(node.id);
            }""",
            node_ids,
        )
        self.front_end.next_frames()
        return wrapper

    def promote(self, node_id, name):
        """What ComfyUI's own "promote widget" does."""
        body = """const input = node.inputs.find(({ name }) => name === value);
            node.graph.addInput(value, input.type).connect(input, node);"""
        self.on(node_id, body, name)
        self.front_end.next_frames()

    def enter(self, node_id, look_at):
        self.on(node_id, "app.canvas.openSubgraph(node.subgraph, node)")
        self.front_end.next_frames()
        self.page.wait_for_timeout(300)  # ComfyUI moves the view itself after it has gone in.
        self.front_end.look_at(*self.on(look_at, "return [...node.pos]"), 0.8)

    def leave(self):
        self.page.evaluate("app.canvas.setGraph(app.rootGraph)")
        self.front_end.next_frames()
        self.front_end.look_at(0, 0, 0.8)

    def add_timing(self):
        self.page.evaluate("app.extensionManager.command.execute('TSG.AddTiming')")
        self.front_end.next_frames()

    def expect_export(self, graph):
        """Waits for an undo or a redo, which rebuild the graph."""
        for _ in range(200):
            if self.front_end.exported() == graph:
                break
            self.page.wait_for_timeout(100)
        assert self.front_end.exported() == graph
        self.front_end.next_frames()


def expect_readable(locator):
    """It is on screen whole, in letters at least 10 pixels high."""
    expect(locator).to_be_in_viewport(ratio=0.99)
    size = """element => parseFloat(getComputedStyle(element).fontSize)
        * element.getBoundingClientRect().width / element.offsetWidth"""
    assert locator.evaluate(size) >= 10
