"""Browser fixtures last for a module: Playwright runs an event loop that other tests must not inherit."""

import contextlib
import os
from pathlib import Path

import pytest
from support.browser import FrontEnd, find_browser, launch_browser
from support.comfy_server import start_server


@pytest.fixture(scope="session")
def chromium():
    pytest.importorskip("playwright")
    if find_browser() is None:
        pytest.skip("no chromium on PATH")


@pytest.fixture(scope="session")
def newest_server(chromium, comfy_checkout, tmp_path_factory):
    """A server for the front end that `pip install --target $TSG_NEWEST_FRONTEND` put there."""
    if not (folder := os.environ.get("TSG_NEWEST_FRONTEND")):
        pytest.skip("set TSG_NEWEST_FRONTEND to a pip --target folder with comfyui-frontend-package")
    root = Path(folder).expanduser().resolve() / "comfyui_frontend_package" / "static"
    assert root.is_dir(), f"TSG_NEWEST_FRONTEND holds no front end: {root} is missing"
    base = tmp_path_factory.mktemp("newest_front_end")
    with start_server(comfy_checkout, base, ["--front-end-root", str(root)]) as server:
        yield server


@pytest.fixture(scope="module")
def browser(chromium, comfy_checkout):
    with launch_browser() as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(request, browser):
    """One page for each of the parameters, which read like `pinned-canvas` and `newest-vue`."""
    version, nodes = getattr(request, "param", "pinned-canvas").split("-")
    server = request.getfixturevalue("newest_server" if version == "newest" else "comfy_server")
    with contextlib.closing(FrontEnd(browser, server, vue=nodes == "vue")) as opened:
        yield opened


@pytest.fixture
def front_end(tab):
    """The module's page. A test fails if the pack logs an error on it."""
    yield tab
    tab.page.unroute_all(behavior="ignoreErrors")
    errors, tab.errors = tab.errors, []
    assert not errors
