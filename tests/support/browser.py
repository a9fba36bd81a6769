"""ComfyUI's front end in headless Chromium, driven as a user drives it."""

import contextlib
import json
import os
import shutil
import sys
from pathlib import Path
from urllib.parse import quote

PATIENCE_MS = int(
    os.environ.get("TSG_PATIENCE_MS", 120_000)
)  # only a page that is stuck should ever reach it
CONFIGURATIONS = ("oldest-canvas", "oldest-vue", "newest-canvas", "newest-vue")
# Every test on every configuration takes half an hour of one core, so by default each file takes a share.
EVERYWHERE = bool(os.environ.get("TSG_ALL_FRONT_ENDS"))
ONE_DIAGONAL = CONFIGURATIONS if EVERYWHERE else ("oldest-canvas", "newest-vue")
OTHER_DIAGONAL = CONFIGURATIONS if EVERYWHERE else ("oldest-vue", "newest-canvas")
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
SETTINGS = {
    "Comfy.TutorialCompleted": True,
    "Comfy.ColorPalette": "dark",
    "Comfy.NodeBadge.NodeSourceBadgeMode": "None",
    "Comfy.Minimap.Visible": False,
    "Comfy.RightSidePanel.IsOpen": False,
    "Comfy.Workflow.ShowMissingModelsWarning": False,
    "Comfy.Window.UnloadConfirmation": False,
    "LiteGraph.Canvas.MaximumFps": 20,
    "LiteGraph.Canvas.MinFontSizeForLOD": 0,
    "Comfy.VersionCompatibility.DisableWarnings": True,
}


def find_browser():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def find_front_end(version):
    """The files of the `oldest` or the `newest` front end, where tests/run.py installs them."""
    folder = os.environ.get(f"TSG_{version.upper()}_FRONTEND") or Path(sys.prefix, f"{version}-frontend")
    root = Path(folder).expanduser() / "comfyui_frontend_package" / "static"
    return root if root.is_dir() else None


@contextlib.contextmanager
def launch_browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Without a GPU, drawing in software is far cheaper than emulating one.
        browser = playwright.chromium.launch(executable_path=find_browser(), args=["--disable-gpu"])
        yield browser
        browser.close()


class FrontEnd:
    """One browser tab on a ComfyUI server. `version` names a front end to use in place of its own."""

    def __init__(self, browser, server, vue=False, size=(1400, 1000), pixel_ratio=1, version=None):
        self.server = server
        self.vue = vue
        self.name = f"{version} {'vue' if vue else 'canvas'}"
        self.errors = []  # uncaught exceptions and console errors that involve the pack
        server.post("/settings", {**SETTINGS, "Comfy.VueNodes.Enabled": vue})
        self.context = browser.new_context(
            viewport=dict(zip(("width", "height"), size, strict=True)),
            device_scale_factor=pixel_ratio,
            permissions=["clipboard-read", "clipboard-write"],
            reduced_motion="reduce",
        )
        self.context.set_default_timeout(PATIENCE_MS)
        if version:
            self.context.add_cookies([{"name": "front_end", "value": version, "url": server.url}])
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self._note(f"{error}\n{error.stack}"))
        self.page.on("console", self._on_console)
        self.page.goto(server.url)
        self.wait_until_ready()

    def _on_console(self, message):
        # The browser logs each refused request, which is the route's way to answer bad input.
        if message.type == "error" and "/tsg/editor/" not in message.location["url"]:
            self._note(f"{message.text} at {message.location['url']}")

    def _note(self, text):
        if "tsg" in text.lower():
            self.errors.append(text)

    def wait_until_ready(self):
        self.page.wait_for_function(
            """() => window.app?.extensionManager?.workflow?.activeWorkflow?.changeTracker
                && !window.app.extensionManager.spinner
                && window.LiteGraph.registered_node_types.TSGTemporalSpec"""
        )

    def close(self):
        self.context.close()

    def _set_theme(self, name):
        ink = "getComputedStyle(document.body).getPropertyValue('--input-text')"
        before = self.page.evaluate(ink)
        self.page.evaluate("name => app.extensionManager.setting.set('Comfy.ColorPalette', name)", name)
        self.page.wait_for_function(f"before => {ink} !== before", arg=before)

    @contextlib.contextmanager
    def light_theme(self):
        self._set_theme("light")
        try:
            yield
        finally:
            self._set_theme("dark")

    def clear_toasts(self):
        """One that is left over would cover the next test's buttons, or pass for its message."""
        self.page.evaluate(
            """() => {
                const { toast } = app.extensionManager;
                (toast.dismissAll ?? toast.removeAll)();  // The newest front end has renamed it.
            }"""
        )

    def switch_tab(self, index):
        self.page.locator(".workflow-tab").nth(index).click()
        self.next_frames()

    def save_and_reload(self, name):
        """Saves with Ctrl+S, then opens the saved file in a new page that has no draft of it."""
        self.page.keyboard.press("Control+s")
        self.page.get_by_role("dialog").get_by_role("textbox").fill(name)
        with self.page.expect_response(
            lambda r: "/userdata/workflows" in r.url and r.request.method == "POST"
        ):
            self.page.keyboard.press("Enter")
        self.page.add_init_script("localStorage.clear(); sessionStorage.clear()")
        self.page.reload()
        self.wait_until_ready()
        self.load(self.server.get("/userdata/" + quote(f"workflows/{name}.json", safe="")))

    def load(self, workflow):
        """Replaces the graph in the current tab."""
        self.page.evaluate(
            "data => app.loadGraphData(data, true, true, app.extensionManager.workflow.activeWorkflow)",
            workflow,
        )
        self.next_frames()

    def open(self, path, as_template=False):
        """Opens a workflow file in a tab of its own."""
        data = json.loads(path.read_text(encoding="utf-8"))
        self.page.evaluate(
            "([data, name, options]) => app.loadGraphData(data, true, true, name, options)",
            [data, path.stem, {"openSource": "template"} if as_template else {}],
        )
        self.next_frames()

    def look_at(self, x, y, zoom):
        """Puts a point of the graph near the top left corner."""
        self.page.evaluate(
            """([x, y, zoom]) => {
                app.canvas.ds.scale = zoom;
                app.canvas.ds.offset[0] = 110 / zoom - x;
                app.canvas.ds.offset[1] = 150 / zoom - y;
                app.canvas.setDirty(true, true);
            }""",
            [x, y, zoom],
        )
        self.next_frames()

    def next_frames(self):
        """Waits until the canvas has been drawn twice, and Vue has placed what follows it.

        Until then the page shows the text boxes and panels of nodes that are gone or inside a subgraph.
        """
        self.page.evaluate(
            """async () => {
                for (const drawn = app.canvas.frame; app.canvas.frame < drawn + 2; ) {
                    app.canvas.setDirty(true);
                    await new Promise(requestAnimationFrame);
                }
            }"""
        )

    def exported(self):
        return self.page.evaluate("async () => (await app.graphToPrompt()).output")

    def queue(self, gated=False, button=None):
        """Presses Ctrl+Enter or `button`, and returns the ended job. `gated` lets a GatedText node go on."""
        with self.page.expect_response(
            lambda r: r.url.endswith("/prompt") and r.request.method == "POST"
        ) as reply:
            if button:
                button.click()
            else:
                self.page.keyboard.press("Control+Enter")
        assert reply.value.ok, reply.value.text()
        if gated:
            reply.value.finished()
            self.next_frames()
            (self.server.base / "input" / "gate").touch()
        return self.server.wait(reply.value.json()["prompt_id"])
