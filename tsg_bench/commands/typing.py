"""`tsg bench typing`: how long a keystroke takes to show in the editor, with many beats, in a browser."""

import argparse
import shutil
import statistics

from tsg_core.cli.result import Result
from tsg_core.errors import TSGError, require

_ADD_EDITOR = """([text, prompt, length]) => {
    app.graph.clear();
    const node = app.graph.add(LiteGraph.createNode("TSGTemporalSpec"));
    for (const widget of node.widgets) widget.value = { text, prompt, length }[widget.name] ?? widget.value;
    node.pos = [0, 0];
    Object.assign(app.canvas.ds, { scale: 1, offset: [100, 130] });
    app.canvas.setDirty(true, true);
    // From the key's own time stamp until the frame that shows it has been drawn.
    window.delays = [];
    const note = ({ timeStamp }) =>
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp)));
    window.onkeydown ??= addEventListener("keydown", note, true) ?? (() => {});
}"""
_TYPED = " and the light slowly turns to gold over the water"
_KEY_GAP_MS = 150


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", default="http://127.0.0.1:8188", help="a ComfyUI (default: %(default)s)")
    parser.add_argument("--beats", type=int, default=64, help="of one second each (default: 64)")


def run(args: argparse.Namespace) -> Result:
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        raise TSGError("This needs chromium or google-chrome on PATH.")
    beats = "\n".join(
        f"{n}-{n + 1}s: a boat with sail number {n} drifts past the pier" for n in range(args.beats)
    )
    data = {}
    with require("playwright.sync_api", "Timing a browser", "playwright").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=["--disable-gpu"]).new_page(
            viewport={"width": 1400, "height": 1000}
        )
        page.goto(args.url)
        page.wait_for_function(
            "window.app && LiteGraph.registered_node_types.TSGTemporalSpec && !app.extensionManager.spinner"
        )
        page.keyboard.press("Escape")  # a first visit opens the templates
        for label, texts in {"Prompt": ("", beats), "Spec text": (beats, "")}.items():
            page.evaluate(_ADD_EDITOR, [*texts, 16 * args.beats + 1])
            page.locator(f".tsg-bar >> nth={args.beats - 1}").wait_for(state="attached")
            page.get_by_label(label, exact=True).locator(".cm-line").first.click()
            page.keyboard.press("End")
            page.evaluate("delays.length = 0")
            page.keyboard.type(_TYPED, delay=_KEY_GAP_MS)
            delays = sorted(page.evaluate("delays"))
            data[label] = {"median_ms": statistics.median(delays), "p95_ms": delays[int(0.95 * len(delays))]}
    rows = (
        f"{label}: median {own['median_ms']:.0f} ms, 95% within {own['p95_ms']:.0f} ms"
        for label, own in data.items()
    )
    return Result("\n".join(rows), data)
