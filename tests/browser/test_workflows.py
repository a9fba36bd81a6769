"""Every shipped workflow, as the front end opens it."""

import itertools

import pytest
from PIL import Image
from support.browser import CONFIGURATIONS, EVERYWHERE
from support.browser_spec import TITLE_HEIGHT, expect
from support.comfy_server import inputs_of, workflow

from tsg_bench.comfyui.checkout import REPO

WORKFLOWS = sorted((REPO / "workflows").glob("*.json"))
OPENINGS = [
    (configuration, path)
    for index, configuration in enumerate(CONFIGURATIONS)
    for path in (WORKFLOWS if EVERYWHERE else WORKFLOWS[index :: len(CONFIGURATIONS)])
]
each_workflow = pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.stem)

# Left, top, right and bottom of what is really drawn, in the graph's units.
LAYOUT = """title => ({
    nodes: app.graph.nodes.map(({ id, type, pos: [x, y], size: open, flags }) => {
        const size = flags.collapsed ? [open[0], 0] : open;
        const element = document.querySelector(`.lg-node[data-node-id="${id}"]`);
        const [width, height] = element ? [element.offsetWidth, element.offsetHeight - title] : size;
        const known = type in LiteGraph.registered_node_types;
        return { name: `${type} ${id}`, known, box: [x, y - title, x + width, y + height] };
    }),
    groups: app.graph.groups.map(({ pos: [x, y], size }) => [x, y, x + size[0], y + size[1]]),
})"""

# The zoom, the nodes that are wholly on screen, and whether a saved copy would open there again.
OPENING = """() => ({
    zoom: app.canvas.ds.scale,
    whole: app.graph.nodes.filter(({ pos: [x, y], size }) => {
        const [left, top] = app.canvasPosToClientPos([x, y]);
        const [right, bottom] = app.canvasPosToClientPos([x + size[0], y + size[1]]);
        return left > 60 && top > 90 && right < innerWidth && bottom < innerHeight;
    }).map(({ type }) => type),
    again: "tsg_opening_view" in app.graph.serialize().extra,
})"""


def _overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _inside(inner, outer):
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]


def _default(kind, options=None):
    options = options or {}
    choices = kind if isinstance(kind, list) else options.get("options") or [None]
    return options.get("default", choices[0])


def _calls(graph, server):
    """Each node's class and inputs. A twin may leave out an optional input that has its default."""
    calls = {}
    for key, node in graph.items():
        kind = node["class_type"]
        optional = server.get(f"/object_info/{kind}")[kind]["input"].get("optional", {})
        inputs = {name: _default(*spec) for name, spec in optional.items()} | node["inputs"]
        inputs.pop("video-preview", None)  # Load Video's player, which the front end exports
        calls[key] = (kind, inputs)
    return calls


@pytest.mark.browser
@pytest.mark.comfyui
@pytest.mark.parametrize(
    ("tab", "path"), OPENINGS, indirect=["tab"], ids=lambda value: getattr(value, "stem", value)
)
def test_it_opens_tidily_and_exports_to_its_twin(front_end, path):
    front_end.page.set_viewport_size({"width": 1440, "height": 900})
    front_end.open(path, as_template=True)
    opening = front_end.page.evaluate(OPENING)
    assert opening["zoom"] >= 0.8 and not opening["again"]
    whole = {*opening["whole"]}
    assert ("TSGTemporalSpec" in whole and whole & {"SaveVideo", "TSGTakes"}) or "TSGVideoQuestion" in whole

    front_end.look_at(0, 0, 0.3)
    specs = inputs_of(workflow(path.stem), "TSGTemporalSpec")
    expect(front_end.page.locator(".tsg-timeline")).to_have_count(len(specs))
    expect(front_end.page.locator(".tsg-note-error")).to_have_count(0)
    assert _calls(front_end.exported(), front_end.server) == _calls(workflow(path.stem), front_end.server)

    layout = front_end.page.evaluate(LAYOUT, TITLE_HEIGHT)
    nodes, groups = layout["nodes"], layout["groups"]
    assert [node["name"] for node in nodes if not node["known"]] == []
    pairs = itertools.combinations(nodes, 2)
    assert [(a, b) for a, b in pairs if _overlap(a["box"], b["box"])] == []
    members = [(node, group) for node in nodes for group in groups if _overlap(node["box"], group)]
    assert [(node, group) for node, group in members if not _inside(node["box"], group)] == []


@each_workflow
def test_it_has_a_small_thumbnail(path):
    thumbnail = path.with_suffix(".jpg")
    assert thumbnail.exists(), f"run: python workflows/tools/make_pictures.py {path.stem}"
    with Image.open(thumbnail) as image:
        assert (image.format, image.width) == ("JPEG", image.height)
    assert thumbnail.stat().st_size < 60_000
