"""A Temporal Spec node in the browser."""

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

TITLE_HEIGHT = 30
# Looks the node up each time, since undo may replace it while a test waits.
_SHOWN_TEXT = """(id) => {
    const widgets = app.canvas.graph.getNodeById(id)?.widgets;
    const panel = widgets?.find((widget) => widget.name === "tsg_view").element;
    if (!panel?.checkVisibility() || !panel.querySelector(".tsg-frame-box[data-fresh=true]")) return null;
    if (panel.querySelector(".cm-placeholder")) return "";
    return [...panel.querySelectorAll(".cm-line")].map((line) => line.textContent).join("\\n");
}"""


def node(node_id, kind, pos, size, values=(), inputs=()):
    inputs = [{"name": name, "type": socket, "link": None} for name, socket in inputs]
    shape = {"pos": list(pos), "size": list(size), "flags": {}, "order": node_id, "mode": 0}
    return {
        "id": node_id,
        "type": kind,
        **shape,
        "inputs": inputs,
        "properties": {},
        "widgets_values": list(values),
    }


def spec_graph(text, length=81, fps=16, size=(660, 720)):
    """Node 1 is the spec. Node 2 shows its length, which is enough to make it run."""
    spec = node(1, "TSGTemporalSpec", (0, 0), size, (text, length, fps))
    spec["outputs"] = [
        {"name": "spec", "type": "TSG_SPEC", "links": []},
        {"name": "length", "type": "INT", "links": [1]},
        {"name": "fps", "type": "FLOAT", "links": []},
    ]
    preview = node(2, "PreviewAny", (720, 0), (240, 160), inputs=[("source", "*")])
    preview["inputs"][0]["link"] = 1
    links = [[1, 1, 1, 2, 0, "INT"]]
    return {"last_node_id": 2, "last_link_id": 1, "nodes": [spec, preview], "links": links, "version": 0.4}


class SpecNode:
    def __init__(self, front_end, node_id=1):
        self.front_end = front_end
        self.page = front_end.page
        self.id = node_id

    @classmethod
    def show(cls, front_end, text, zoom=1, **options):
        front_end.load(spec_graph(text, **options))
        front_end.look_at(0, 0, zoom)
        shown = cls(front_end)
        shown.expect_text(text)
        return shown

    @property
    def panel(self):
        """The element that this very node made, never a stale one left in the page."""
        self.page.wait_for_function(
            """id => {
                const node = app.canvas.graph.getNodeById(id);
                const panel = node?.widgets.find((widget) => widget.name === "tsg_view").element;
                document.querySelector(`[data-test-node="${id}"]`)?.removeAttribute("data-test-node");
                if (panel) panel.dataset.testNode = id;
                return panel?.isConnected;
            }""",
            arg=self.id,
        )
        return self.page.locator(f'[data-test-node="{self.id}"]')

    def find(self, selector):
        return self.panel.locator(selector)

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def expect_text(self, text):
        """Waits until the editor shows this text, and the timeline is that of this text."""
        try:
            self.page.wait_for_function(f"([id, text]) => ({_SHOWN_TEXT})(id) === text", arg=[self.id, text])
        except playwright.TimeoutError:
            assert self.page.evaluate(_SHOWN_TEXT, self.id) == text
            raise

    def expect_run(self, text):
        """The text is on screen, and queueing the graph executes it."""
        self.expect_text(text)
        assert self.front_end.queue().outputs[str(self.id)]["tsg_spec"][0]["text"] == text

    def stored(self):
        return self.page.evaluate("id => app.canvas.graph.getNodeById(id).widgets[0].value", self.id)

    def type_at_end(self, keys):
        self.panel.get_by_label("Spec text").locator(".cm-line").first.click()
        self.page.keyboard.press("Control+End")
        self.page.keyboard.type(keys)

    def point(self, lane, frame, frames=21, under=False):
        """Where a latent frame is on screen: on the lane's first row of bars, or in the strip under them."""
        track = self.find(".tsg-story .tsg-track" if lane == "story" else f'[data-lane="{lane}"] .tsg-track')
        box = track.bounding_box()
        zoom = box["width"] / track.evaluate("element => element.offsetWidth")
        y = box["y"] + (box["height"] - 3 * zoom if under else 17 * zoom)
        return box["x"] + box["width"] * frame / (frames - 1), y

    def drag(self, lane, start, end, release=True, **place):
        self.page.mouse.move(*self.point(lane, start, **place))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(lane, end, **place), steps=2)
        if release:
            self.page.mouse.up()

    def add_concept(self, name):
        self.panel.get_by_label("Add a concept").fill(name)
        self.page.keyboard.press("Enter")

    def compose(self, spelling, word):
        """Types as an input method does: letter by letter, and then the chosen word in their place."""
        session = self.page.context.new_cdp_session(self.page)
        for end in range(1, len(spelling) + 1):
            session.send(
                "Input.imeSetComposition",
                {"text": spelling[:end], "selectionStart": end, "selectionEnd": end},
            )
            self.page.wait_for_timeout(40 if end % 3 else 200)
        enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
        session.send("Input.dispatchKeyEvent", enter)
        session.send("Input.insertText", {"text": word})
        session.detach()

    def feed(self, kind, **values):
        """Adds a node that takes this spec. Returns a function that reads its widgets."""
        added = self.page.evaluate(
            """([id, kind, values]) => {
                const node = app.graph.add(Object.assign(LiteGraph.createNode(kind), { pos: [720, 260] }));
                for (const widget of node.widgets) widget.value = values[widget.name] ?? widget.value;
                app.graph.getNodeById(id).connect(0, node, node.findInputSlot("spec"));
                return node.id;
            }""",
            [self.id, kind, values],
        )
        read = "([id, name]) => app.graph.getNodeById(id).widgets.find((each) => each.name === name).value"
        return lambda name: self.page.evaluate(read, [added, name])

    def choose(self, words):
        self.panel.get_by_role("menuitem", name=words, exact=True).click()

    def title(self):
        """Where the node's title is on screen."""
        return self.page.evaluate(
            """([id, up]) => {
                const { pos } = app.canvas.graph.getNodeById(id);
                return app.canvasPosToClientPos([pos[0] + 300, pos[1] - up]);
            }""",
            [self.id, TITLE_HEIGHT / 2],
        )

    def select(self):
        self.page.mouse.click(*self.title())

    def wire_from(self, node_id, to=None):
        """Drags a wire from another node's first output to this node's title, or to a part of it."""
        self.front_end.next_frames()
        output = "id => app.canvasPosToClientPos(app.graph.getNodeById(id).getOutputPos(0))"
        self.page.mouse.move(*self.page.evaluate(output, node_id))
        self.page.mouse.down()
        box = to and to.bounding_box()
        self.page.mouse.move(*((box["x"] + 5, box["y"] + 5) if box else self.title()), steps=3)
        self.front_end.next_frames()
        self.page.mouse.up()
