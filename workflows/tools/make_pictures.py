"""Take each workflow's thumbnail, and the README's screenshot, in a real ComfyUI.

    python workflows/tools/make_pictures.py [NAME ...]

A NAME is a workflow, or `readme`. It needs a ComfyUI checkout, Playwright, and chromium on PATH.
"""

import argparse
import io
import json
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from support.browser import FrontEnd, find_browser, launch_browser  # noqa: E402
from support.browser_spec import SpecNode, expect, spec_graph  # noqa: E402
from support.comfy_server import inputs_of, start_server, workflow  # noqa: E402

from tsg_bench.comfyui.checkout import find_checkout  # noqa: E402
from tsg_core.media.fonts import draw_text, wrap  # noqa: E402

SIDE, MARGIN, TITLE_BAND, TITLE_SIZE = 480, 24, 116, 36
BADGE_BAND = 76  # ComfyUI draws a badge over the top left corner.


def _node_picture(front_end: FrontEnd) -> Image.Image:
    x, y, width, height = front_end.page.evaluate(
        """() => app.graph.nodes
            .filter((node) => node.type.startsWith("TSG"))
            .filter((node) => node.widgets?.some((w) => w.type === "customtext"))
            .map((node) => [...node.pos, ...node.size])[0]"""
    )
    front_end.look_at(x, y, 1)
    box = {"x": 110, "y": 120, "width": width, "height": min(height + 30, 300)}
    return Image.open(io.BytesIO(front_end.page.screenshot(clip=box)))


def _timeline_picture(front_end: FrontEnd, inputs: dict[str, object]) -> Image.Image:
    graph = spec_graph(inputs["text"], inputs["length"], inputs["fps"], size=(480, 800))
    graph["nodes"][0]["widgets_values"] += [inputs.get("model", "wan"), inputs["prompt"]]
    front_end.load(graph)
    front_end.look_at(0, 0, 1)
    spec = SpecNode(front_end)
    expect(spec.find(".tsg-status")).to_have_attribute("data-kind", "ok")
    return Image.open(io.BytesIO(spec.find(".tsg-timeline").screenshot()))


def thumbnail(front_end: FrontEnd, name: str) -> Path:
    """The workflow's title under its timeline or, without a typed one, under a TSG node with a text box."""
    path = ROOT / "workflows" / f"{name}.json"
    note = next(
        node
        for node in json.loads(path.read_text(encoding="utf-8"))["nodes"]
        if node["type"] == "MarkdownNote"
    )
    title = note["widgets_values"][0].splitlines()[0].lstrip("# ").removesuffix(" with TSG")
    specs = inputs_of(workflow(name), "TSGTemporalSpec")
    typed = [spec for spec in specs if not any(isinstance(value, list) for value in spec.values())]
    if typed:
        picture = _timeline_picture(front_end, typed[0])
    else:
        front_end.open(path)
        picture = _node_picture(front_end)

    card = Image.new("RGB", (SIDE, SIDE), "#14161a")
    width = SIDE - 2 * MARGIN
    size = next(size for size in range(TITLE_SIZE, 0, -2) if len(wrap(title, size, width)) <= 2)
    lines = wrap(title, size, width)
    for row, line in enumerate(lines):
        middle = SIDE - TITLE_BAND / 2 + 42 * (row - (len(lines) - 1) / 2)
        draw_text(ImageDraw.Draw(card), MARGIN, middle, line, size, "#ffffff")
    room = SIDE - BADGE_BAND - TITLE_BAND
    fitted = ImageOps.contain(picture, (width, room), Image.Resampling.LANCZOS)
    card.paste(fitted, ((SIDE - fitted.width) // 2, BADGE_BAND + (room - fitted.height) // 2))
    card.save(path.with_suffix(".jpg"), quality=84, optimize=True)
    return path.with_suffix(".jpg")


def readme_picture(front_end: FrontEnd) -> Path:
    """The README's prompt and the timeline that it becomes."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    graph = spec_graph("", size=(900, 560))
    graph["nodes"][0]["widgets_values"] += ["wan", readme.split("```prompt\n")[1].split("\n```")[0]]
    front_end.load(graph)
    spec = SpecNode(front_end)
    front_end.page.evaluate("app.graph.remove(app.graph.nodes[1])")
    expect(spec.find(".tsg-status")).to_have_attribute("data-kind", "ok")
    front_end.page.add_style_tag(
        content=".actionbar-container, .p-toast, [role=status]:not(output) { display: none }"
    )
    front_end.look_at(0, 0, 1)
    shot = front_end.page.screenshot(clip={"x": 94, "y": 112, "width": 932, "height": 614})
    path = ROOT / "docs" / "images" / "editor.png"
    path.parent.mkdir(exist_ok=True)
    Image.open(io.BytesIO(shot)).save(path, optimize=True)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    known = [*sorted(path.stem for path in (ROOT / "workflows").glob("*.json")), "readme"]
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no such picture: {', '.join(sorted(unknown))}. Choose from {', '.join(known)}")
    if (checkout := find_checkout()) is None or find_browser() is None:
        raise SystemExit("This needs a ComfyUI checkout (set COMFYUI_PATH) and chromium on PATH.")
    with (
        tempfile.TemporaryDirectory() as base,
        start_server(checkout, Path(base)) as server,
        launch_browser() as browser,
    ):
        front_end = FrontEnd(browser, server, size=(1500, 1100), pixel_ratio=1.5)
        for name in sorted(names, key=known.index):
            path = readme_picture(front_end) if name == "readme" else thumbnail(front_end, name)
            print(path.relative_to(ROOT))


if __name__ == "__main__":
    main()
