import importlib.util

import pytest
from support.av_graphs import LTXRig, MiniMaxRig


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


@pytest.fixture(scope="session")
def ltx(ltx_host):
    return LTXRig(ltx_host)


@pytest.fixture(scope="session")
def minimax(minimax_host):
    return MiniMaxRig(minimax_host)


@pytest.fixture(params=["ltx", "minimax"])
def family(request):
    return request.getfixturevalue(request.param)
