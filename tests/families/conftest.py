import importlib.util

import pytest


def _host(comfy, module, *extras):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"this ComfyUI has no {module}")
    comfy.load_extras(*extras)
    return comfy


@pytest.fixture(scope="session")
def ltx_host(comfy):
    """ComfyUI with its LTX nodes. The tiny encoder needs sizes that older versions fix."""
    return _host(comfy, "comfy.ldm.lightricks.duration_head", "lt")


@pytest.fixture(scope="session")
def minimax_host(comfy):
    return _host(comfy, "comfy.ldm.minimax", "minimax_h3")
