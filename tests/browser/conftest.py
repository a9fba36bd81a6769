"""Browser fixtures last for a module: Playwright runs an event loop that other tests must not inherit."""

import contextlib

import pytest
from support.browser import FrontEnd, find_browser, find_front_end, launch_browser


@pytest.fixture(scope="session")
def chromium():
    pytest.importorskip("playwright")
    if find_browser() is None:
        pytest.skip("no chromium on PATH")


@pytest.fixture(scope="module")
def browser(chromium, comfy_checkout):
    with launch_browser() as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(request, browser, comfy_server):
    """One page for each of the parameters, such as `oldest-vue`. `pinned` is ComfyUI's own front end."""
    version, nodes = getattr(request, "param", "pinned-canvas").split("-")
    if version != "pinned" and find_front_end(version) is None:
        pytest.skip(f"the {version} front end is not installed: tests/run.py does that")
    with contextlib.closing(FrontEnd(browser, comfy_server, vue=nodes == "vue", version=version)) as opened:
        yield opened


@pytest.fixture
def front_end(tab):
    """The module's page. A test fails if the pack logs an error on it."""
    yield tab
    tab.page.unroute_all(behavior="ignoreErrors")
    tab.clear_toasts()
    errors, tab.errors = tab.errors, []
    assert not errors
