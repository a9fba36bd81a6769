import pytest
from support.comfy_graphs import Rig


@pytest.fixture(scope="session")
def rig(comfy):
    comfy.load_extras("slg", "cfg", "apg", "context_windows")
    return Rig(comfy)
