"""Fixtures for a real ComfyUI. Imports are late, so that tests/cuda needs only torch and pytest."""

import os
import shlex

import pytest


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow, browser and vlm tests")


def pytest_configure(config):
    if config.getoption("--quick"):
        chosen = config.option.markexpr
        config.option.markexpr = "not (slow or browser or vlm)" + (f" and ({chosen})" if chosen else "")


@pytest.fixture(scope="session")
def comfy_checkout():
    from tsg_bench.comfyui.checkout import find_checkout

    checkout = find_checkout()
    if checkout is None:
        pytest.skip("no ComfyUI checkout: set COMFYUI_PATH to one")
    return checkout


@pytest.fixture(scope="session")
def comfy(comfy_checkout, tmp_path_factory):
    """ComfyUI and the pack, imported into this process. It uses the CPU unless COMFYUI_CUDA is set."""
    from support.packs import TEST_NODES

    from tsg_bench.comfyui.process import InProcess

    base = tmp_path_factory.mktemp("comfy_process")
    return InProcess(comfy_checkout, base, TEST_NODES, cpu=not os.environ.get("COMFYUI_CUDA"))


@pytest.fixture(scope="session")
def comfy_server(comfy_checkout, tmp_path_factory):
    """The one server that all tests share. COMFYUI_ARGS adds to its command line."""
    from support.comfy_server import start_server

    extra = shlex.split(os.environ.get("COMFYUI_ARGS", ""))
    with start_server(comfy_checkout, tmp_path_factory.mktemp("comfy_server"), extra) as server:
        yield server


@pytest.fixture
def even_boost(comfy, monkeypatch):
    """Planned mode raises words all it may in every layer, so that one mask can stand for all of them."""
    planned = comfy.module("tsg_core.steering.planned")
    boost_for = planned.boost_for
    monkeypatch.setattr(
        planned, "boost_for", lambda share, *args, **keywords: boost_for(0, *args, **keywords)
    )
